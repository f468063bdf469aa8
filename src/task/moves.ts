import type { Verdict } from '../protocol/answers.ts';
import { attemptsMade, type Instruction, type Phase, type Request, type State } from '../protocol/state.ts';
import { digest } from '../system/text.ts';

// The few ways in which a task's state moves. `decide` chooses among them.

export type StopReason = NonNullable<State['reason']>;

export const PROGRESS: Record<Phase, number> = { prepare: 0, plan: 10, execute: 10, gates: 50, review: 80, report: 80 };

const ACTIVITY: Record<Phase, string> = {
  prepare: 'Preparing a workspace',
  plan: 'Planning',
  execute: 'Executing',
  gates: 'Running the gates',
  review: 'Being reviewed',
  report: 'Writing the outcome',
};

const VERDICTS: [Verdict, string[]][] = [
  ['FAIL', ['gates_failed', 'review_failed', 'no_changes', 'out_of_scope', 'timed_out']],
  ['PARTIAL', ['executor_partial', 'preexisting_failures', 'review_partial']],
  ['NEEDS_HUMAN', ['needs_answer', 'needs_approval', 'check_changes']],
];

export function enter(state: State, phase: Phase): State {
  return {
    ...state,
    phase,
    progress: PROGRESS[phase],
    activity: ACTIVITY[phase],
    deaths: phase === state.phase ? state.deaths : 0,
  };
}

export function pass(state: State): State {
  return { ...enter(state, 'report'), verdict: 'PASS', reason: null, request: null };
}

/** A plan or review that timed out keeps its request, since a late reply still counts. */
export function stop(state: State, reason: StopReason): State {
  const verdict = VERDICTS.find(([, codes]) => codes.includes(reason.code))?.[0] ?? 'BLOCKED';
  const request = reason.code === 'reply_timeout' && state.request ? { ...state.request, deadline: null } : null;
  return { ...enter(state, 'report'), verdict, reason, request };
}

/** Stops for the lead's answer or approval. */
export function park(state: State, subject: Request['subject'], message: string, questions: string[]): State {
  const need = subject.endsWith('_questions') ? 'needs_answer' : 'needs_approval';
  const code = subject === 'check_changes' ? subject : need;
  return openRequest(stop(state, { code, message }), subject, questions, null);
}

/** Asks `who` for a plan or a review. The lead is asked through the outbox. */
export function consult(
  state: State,
  subject: 'plan' | 'review',
  who: string,
  timeoutSeconds: number | undefined,
): State {
  if (who !== 'lead') {
    return enter(state.request?.subject === subject ? state : openRequest(state, subject, [], null), subject);
  }
  const deadline = timeoutSeconds ? new Date(Date.parse(state.updated_at) + timeoutSeconds * 1000).toISOString() : null;
  const reason = { code: `needs_${subject}`, message: `It is the lead's turn to ${subject}` };
  return openRequest({ ...enter(state, 'report'), verdict: null, reason }, subject, [], deadline);
}

/** Gives the executor something to do, in a new attempt if it has already run in this one. */
export function instruct(state: State, kind: Instruction['kind'], problem: string | null, text: string | null): State {
  const attempt = attemptsMade(state);
  return { ...state, instruction: { kind, problem, text }, attempt, attempt_began_at: null, stuck: false };
}

/** The phase in which a task stands while it waits on this. */
export function phaseOf(subject: Request['subject']): Phase {
  if (subject === 'start') return 'prepare';
  if (subject.startsWith('plan')) return 'plan';
  return subject === 'action' || subject === 'executor_questions' ? 'execute' : 'review';
}

function openRequest(state: State, subject: Request['subject'], questions: string[], deadline: string | null): State {
  const number = state.requests_made + 1;
  const id = `r${number}-${digest([state.task_id, state.accepted_at, state.updated_at, number], 10)}`;
  return {
    ...state,
    progress: PROGRESS[phaseOf(subject)],
    requests_made: number,
    request: { id, subject, questions, deadline },
  };
}
