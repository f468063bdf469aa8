import { writeFileSync } from 'node:fs';
import { type Answer, type Backend, SANDBOX_ROLES, type Spending, type Turn } from '../../backends/backend.ts';
import { openBackend } from '../../backends/index.ts';
import { noteThread } from '../../backends/threads.ts';
import { tokensOf } from '../../protocol/evidence.ts';
import { backendNamed, needsSandbox } from '../../protocol/settings.ts';
import { baseOf } from '../../protocol/state.ts';
import { nextMidnight, noteSpending, spentToday } from '../../store/queue/spending.ts';
import { readAttachment } from '../../store/tasks/attachments.ts';
import { Fault, QueueFault } from '../../system/errors.ts';
import { digest, plural } from '../../system/text.ts';
import { imagesFor } from '../prompts/parts.ts';
import { readRedactor, type TaskRun } from '../run.ts';
import { type Call, judgeFailure, noteAnswer } from './breaker.ts';
import { pauseBackend } from './paused.ts';

interface Asking extends Pick<
  Turn,
  'role' | 'prompt' | 'schema' | 'files' | 'thread' | 'timeoutSeconds' | 'workspace'
> {
  /** The backend's name. */
  by: string;
}

/** The backend that the config knows by this name. `field` is the task's option that named it. */
export function backendFor({ services: { config, sandbox } }: TaskRun, name: string, field: string): Promise<Backend> {
  return openBackend(backendNamed(name, config, field), sandbox);
}

/** One turn with a backend, within the day's budget, with its progress shown and its tokens counted. */
export async function askModel(run: TaskRun, backend: Backend, question: Asking): Promise<Answer> {
  const { home } = run.services;
  const call: Call = {
    task: run.state.task_id,
    provider: question.by,
    beganAt: Date.now(),
    isResumed: question.thread !== null,
    wasHeard: false,
  };
  requireBudget(run);
  for (const attachment of run.attachments) readAttachment(attachment);
  writeFileSync(`${question.files}prompt.md`, question.prompt);
  try {
    const answer = await backend.ask({
      ...question,
      attachments: run.attachments,
      images: imagesFor(question.prompt, run.attachments),
      settings: run.settings,
      signal: run.signal,
      taskId: run.state.task_id,
      base: baseOf(run.state),
      redact: readRedactor(run),
      onCommandFailed(output) {
        const paths = question.workspace.hiddenIn(SANDBOX_ROLES[question.role], output);
        if (paths.length > 0) run.record({ type: 'paths_hidden', paths });
      },
      onThread(thread) {
        noteThread(run.services.home, run.folder, thread);
        if (question.role === 'execute' && thread !== run.state.executor.thread_id) {
          run.record({ type: 'thread_started', thread });
        }
      },
      onActivity(words) {
        run.record({ type: 'activity', words });
        call.wasHeard = true;
        run.services.onModelHeard(question.by);
      },
    });
    if (answer.usage) countTokens(run, answer.usage);
    for (const spending of answer.subagents ?? []) countTokens(run, spending);
    noteAnswer(home, call);
    return answer;
  } catch (error) {
    await recallAnswer(run, backend, question.files);
    throw run.signal.aborted ? error : pauseBackend(run, question.by, judgeFailure(home, call, error));
  }
}

/** The answer to a turn that an earlier agent finished and did not live to use. Finished or not, its tokens count. */
export async function recallAnswer(run: TaskRun, backend: Backend, files: string): Promise<Answer | undefined> {
  const { answer, spent } = await backend.recall(files);
  for (const spending of spent) countTokens(run, spending);
  return answer;
}

/** Counts tokens against the task and the day. The same running total twice counts once. */
export function countTokens(run: TaskRun, { key, tokens }: Spending): void {
  const earlier = run.state.usage[key];
  const total = tokensOf([tokens]);
  noteSpending(run.services.home, digest([run.path, key, total]), {
    tokens: total - tokensOf(earlier ? [earlier] : []),
    cached: tokens.cached_input_tokens - (earlier?.cached_input_tokens ?? 0),
  });
  run.record({ type: 'tokens_used', key, tokens });
}

/** A task with full access ends alone without a sandbox, since others like it may need none and can go on. */
export async function requireSandbox({ settings, services: { config, sandbox } }: TaskRun): Promise<void> {
  if (!needsSandbox(settings, config)) return;
  await sandbox.ensureWorks().catch((error: unknown) => {
    if (!(error instanceof QueueFault) || settings.sandbox !== 'danger-full-access') throw error;
    const cure = `${error.cure} Or set "review" and "plan" to "none", "lead" or another backend.`;
    throw new Fault(error.code, `${error.message}. Codex plans and reviews only in it`, cure, { cause: error });
  });
}

export function requireBudget({ services: { home, config } }: TaskRun): void {
  const limit = config.daily_max_tokens;
  const spent = limit ? spentToday(home).tokens : 0;
  if (!limit || spent < limit) return;
  const cure = 'Wait for tomorrow, or raise daily_max_tokens and run `intray resume`.';
  throw new QueueFault('daily_budget', `${plural(spent, 'token')} used today, and daily_max_tokens is ${limit}`, cure, {
    until: nextMidnight(),
  });
}
