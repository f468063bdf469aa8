import { join } from 'node:path';
import type * as z from 'zod';
import type { Answer } from '../../backends/backend.ts';
import { Plan, Review } from '../../protocol/answers.ts';
import { strictSchema } from '../../protocol/json-schema.ts';
import { readAnswer } from '../../protocol/reading/model-text.ts';
import { baseOf, commitOf, headOf } from '../../protocol/state.ts';
import { archive } from '../../store/tasks/attempts.ts';
import { codeOf, Fault, messageOf } from '../../system/errors.ts';
import { oneLine, paragraphs } from '../../system/text.ts';
import { criteriaToJudge, flawIn, reviewerOf } from '../../task/contract.ts';
import type { TaskEvent } from '../../task/events.ts';
import { askModel, backendFor, recallAnswer } from '../ask-model.ts';
import { composeQuestion } from '../requests.ts';
import { attemptFolder, type TaskRun } from '../run.ts';

const REPLY_TIMEOUT_SECONDS = 600;
const TRIES = 2;

export async function plan(run: TaskRun): Promise<TaskEvent> {
  const by = run.settings.plan;
  const { answer } = await consult(run, 'plan', by, Plan, () => null);
  archive(attemptFolder(run), 'plan.json', { ...answer, by });
  return { type: 'planned', plan: { ...answer, by } };
}

export async function review(run: TaskRun): Promise<TaskEvent> {
  const by = reviewerOf(run.settings, run.state) ?? 'codex';
  const { answer, unseen } = await consult(run, 'review', by, Review, (given) =>
    flawIn(criteriaToJudge(run.settings, run.state), given),
  );
  archive(attemptFolder(run), 'review.json', { ...answer, by, unseen });
  return { type: 'reviewed', commit: headOf(run.state), review: { ...answer, by, unseen } };
}

/** Asks in a fresh read-only thread, and once more if the reply is not valid. */
async function consult<Schema extends z.ZodType>(
  run: TaskRun,
  role: 'plan' | 'review',
  by: string,
  schema: Schema,
  flawOf: (answer: z.output<Schema>) => string | null,
): Promise<{ answer: z.output<Schema>; unseen: string[] }> {
  const { prompt, unseen } = await composeQuestion(run, role);
  archive(attemptFolder(run), `${role}-request.json`, {
    request_id: run.state.request?.id,
    kind: role,
    to: by,
    commit: commitOf(run.state),
  });
  let flaw = '';
  for (let tries = 1; ; tries++) {
    // Named for the request, so that an answer to an earlier one is never recalled for this.
    const files = join(attemptFolder(run), `${role}-${run.state.lead.requests_made}.${tries}-`);
    const again = flaw && `An earlier reply to this was not valid: ${flaw}. Answer with one JSON object.`;
    let text: string;
    try {
      ({ text } = await askOnce(run, role, by, {
        prompt: paragraphs(prompt, again),
        schema: strictSchema(schema),
        files,
      }));
    } catch (error) {
      if (codeOf(error) === 'timed_out') {
        throw new Fault('reply_timeout', `No ${role} came from ${by}: ${messageOf(error)}`, undefined, {
          cause: error,
        });
      }
      // A program's second run, or a new thread, may not meet the same failure.
      if (tries === TRIES || (codeOf(error) !== 'backend_failed' && codeOf(error) !== 'thread_lost')) throw error;
      continue;
    }
    try {
      const answer = readAnswer(schema, text);
      flaw = flawOf(answer) ?? '';
      if (!flaw) return { answer, unseen };
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      flaw = error.message;
    }
    if (tries === TRIES) {
      throw new Fault(`${role}_invalid`, `${by} gave no valid ${role}. ${flaw}. It said: ${oneLine(text, 300)}`);
    }
  }
}

async function askOnce(
  run: TaskRun,
  role: 'plan' | 'review',
  by: string,
  question: { prompt: string; schema: Record<string, unknown>; files: string },
): Promise<Answer> {
  const backend = await backendFor(run, by, role);
  const recalled = await recallAnswer(run, backend, question.files);
  if (recalled) return recalled;
  const workspace = await run.workspaces.pooled(run.job);
  // A reviewer can run whatever the gates ran.
  const log =
    role === 'review' && run.state.evidence?.gates?.results.length ? `${question.files}install.log` : undefined;
  const note = await backend.showWork(workspace, {
    commit: headOf(run.state),
    trusted: baseOf(run.state).trusted,
    log,
  });
  return askModel(run, backend, {
    ...question,
    prompt: paragraphs(question.prompt, note ?? null),
    role,
    by,
    thread: null,
    workspace,
    timeoutSeconds: run.settings.reply_timeout_seconds ?? REPLY_TIMEOUT_SECONDS,
  });
}
