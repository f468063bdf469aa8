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
import { withFallbacks } from '../../task/fallback.ts';
import { askModel, backendFor, recallAnswer } from '../asking/ask-model.ts';
import { BackendPaused, requireUnpaused } from '../asking/paused.ts';
import { composeQuestion } from '../requests.ts';
import { attemptFolder, type TaskRun } from '../run.ts';
import { runBaseAhead } from '../suite.ts';

const REPLY_TIMEOUT_SECONDS = 600;
const TRIES = 2;

export async function plan(run: TaskRun): Promise<TaskEvent> {
  const { answer, by } = await consultInTurn(run, 'plan', run.settings.plan, Plan, () => null);
  archive(attemptFolder(run), 'plan.json', { ...answer, by });
  return { type: 'planned', plan: { ...answer, by } };
}

export async function review(run: TaskRun): Promise<TaskEvent> {
  const first = reviewerOf(run.settings, run.state) ?? run.settings.executor;
  const { answer, unseen, by } = await consultInTurn(run, 'review', first, Review, (given) =>
    flawIn(criteriaToJudge(run.settings, run.state), given),
  );
  archive(attemptFolder(run), 'review.json', { ...answer, by, unseen });
  return { type: 'reviewed', commit: headOf(run.state), review: { ...answer, by, unseen } };
}

/** Asks `first`, or the first fallback that is not paused. */
async function consultInTurn<Schema extends z.ZodType>(
  run: TaskRun,
  role: 'plan' | 'review',
  first: string,
  schema: Schema,
  flawOf: (answer: z.output<Schema>) => string | null,
): Promise<{ answer: z.output<Schema>; unseen: string[]; by: string }> {
  let paused: BackendPaused | undefined;
  for (const [rank, by] of withFallbacks(first, run.settings).entries()) {
    try {
      return { ...(await consult(run, role, { by, rank }, schema, flawOf)), by };
    } catch (error) {
      if (!(error instanceof BackendPaused)) throw error;
      paused ??= error;
    }
  }
  throw paused ?? new Error(`No backend was named to ${role}`);
}

/** Asks in a fresh read-only thread, and once more if the reply is not valid. */
async function consult<Schema extends z.ZodType>(
  run: TaskRun,
  role: 'plan' | 'review',
  { by, rank }: { by: string; rank: number },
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
    // Named for the request and the backend, so that no other answer is recalled for this.
    const files = join(attemptFolder(run), `${role}-${run.state.lead.requests_made}.${rank * TRIES + tries}-`);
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
  requireUnpaused(run.services.home, by);
  const workspace = await run.workspaces.pooled(run.job);
  // A reviewer can run whatever the gates ran.
  const log =
    role === 'review' && run.state.evidence?.gates?.results.length ? `${question.files}install.log` : undefined;
  const note = await backend.showWork(workspace, {
    commit: headOf(run.state),
    trusted: baseOf(run.state).trusted,
    log,
  });
  if (role === 'plan') runBaseAhead(run, workspace);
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
