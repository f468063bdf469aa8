import type { Answer, Turn } from '../backends/backend.ts';
import { readUnfinishedSpending } from '../backends/codex/spending.ts';
import { ask, recall } from '../backends/index.ts';
import type { Backend } from '../protocol/config.ts';
import { needsSandbox } from '../protocol/settings.ts';
import { nextMidnight, spentToday } from '../store/queue/spending.ts';
import { Fault, QueueFault } from '../system/errors.ts';
import { plural } from '../system/text.ts';
import type { TaskRun } from './run.ts';

type Asking = Pick<Turn, 'role' | 'prompt' | 'schema' | 'files' | 'thread' | 'timeoutSeconds' | 'workspace'>;

const MOST_HIDDEN = 10;

/** One turn with a backend, within the day's budget, with its progress shown and its tokens counted. */
export async function askModel(run: TaskRun, backend: Backend, question: Asking): Promise<Answer> {
  requireBudget(run);
  let answer: Answer | undefined;
  try {
    answer = await ask(backend, {
      ...question,
      settings: run.settings,
      signal: run.signal,
      taskId: run.state.task_id,
      sandbox: run.services.sandbox,
      trusted: run.base.trusted,
      redact: run.redact,
      onCommandFailed(output) {
        const hidden = question.workspace.hiddenIn(question.role === 'execute' ? 'model' : 'reader', output);
        if (hidden.length > 0) {
          run.noteSoon({ hidden_paths: [...new Set([...run.state.hidden_paths, ...hidden])].slice(0, MOST_HIDDEN) });
        }
      },
      onThread(id) {
        if (question.role === 'execute' && id !== run.state.thread_id) run.noteSoon({ thread_id: id });
      },
      onActivity(words) {
        run.say(words);
        run.services.onModelHeard();
      },
    });
    return answer;
  } finally {
    await countTokens(run, question.files, answer);
  }
}

/** The answer to a turn that an earlier agent finished and did not live to use. Finished or not, its tokens count. */
export async function recallAnswer(run: TaskRun, files: string): Promise<Answer | undefined> {
  const answer = await recall(files);
  await countTokens(run, files, answer);
  return answer;
}

async function countTokens(run: TaskRun, files: string, answer: Answer | undefined): Promise<void> {
  if (answer?.usage) run.count(answer.usage);
  if (!answer) for (const spending of await readUnfinishedSpending(files)) run.count(spending);
}

/** A task with full access ends alone without a sandbox, since others like it may need none and can go on. */
export async function requireSandbox({ settings, services: { config, sandbox } }: TaskRun): Promise<void> {
  if (!needsSandbox(settings, config)) return;
  await sandbox.ensureWorks().catch((error: unknown) => {
    if (!(error instanceof QueueFault) || settings.sandbox !== 'danger-full-access') throw error;
    const cure = `${error.cure} Or set "review" and "plan" to "none", "lead" or another backend.`;
    throw new Fault(error.code, `${error.message}. Codex plans and reviews only in it`, cure);
  });
}

export function requireBudget({ services: { home, config } }: TaskRun): void {
  const limit = config.daily_max_tokens;
  const spent = limit ? spentToday(home) : 0;
  if (!limit || spent < limit) return;
  const cure = 'Wait for tomorrow, or raise daily_max_tokens and run `intray resume`.';
  throw new QueueFault(
    'daily_budget',
    `${plural(spent, 'token')} used today, and daily_max_tokens is ${limit}`,
    cure,
    nextMidnight(),
  );
}
