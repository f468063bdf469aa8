import type { Ending, Phase, Request, WorkPhase } from '../protocol/lifecycle.ts';
import { verdictOf } from '../protocol/reasons.ts';
import { type ActiveState, attemptsMade, type Facts, type Instruction, type State } from '../protocol/state.ts';
import { digest } from '../system/text.ts';
import { amend } from './facts.ts';

// The few ways in which a task's state moves. `decide` chooses among them.

const PROGRESS: Record<Phase, number> = { prepare: 0, plan: 10, execute: 10, gates: 50, review: 80, report: 80 };

const ACTIVITY: Record<Phase, string> = {
  prepare: 'Preparing a workspace',
  plan: 'Planning',
  execute: 'Executing',
  gates: 'Running the gates',
  review: 'Being reviewed',
  report: 'Writing the outcome',
};

export function enter(state: ActiveState, phase: WorkPhase): ActiveState {
  return { ...state, ...arrival(state, phase), verdict: null, reason: null };
}

export function pass(state: ActiveState): ActiveState {
  return { ...state, ...arrival(state, 'report'), verdict: 'PASS', reason: null, request: null };
}

export function stop(state: ActiveState, reason: Ending): ActiveState {
  const request = reason.code === 'reply_timeout' && state.request ? { ...state.request, deadline: null } : null;
  return { ...state, ...arrival(state, 'report'), verdict: verdictOf(reason.code), reason, request };
}

/** Stops for the lead's answer or approval. */
export function askLead(
  state: ActiveState,
  subject: Request['subject'],
  message: string,
  questions: string[],
): ActiveState {
  const need = subject.endsWith('_questions') ? 'needs_answer' : 'needs_approval';
  const reason = {
    code:
      subject === 'check_changes' || subject === 'work_dropped'
        ? subject
        : subject === 'content'
          ? 'risky_content'
          : need,
    message,
  } as const;
  return {
    ...state,
    ...arrival(state, 'report'),
    ...newRequest(state, subject, questions, null),
    verdict: 'NEEDS_HUMAN',
    reason,
  };
}

/** Asks `who` for a plan or a review. The lead is asked through the outbox. */
export function consult(
  state: ActiveState,
  subject: 'plan' | 'review',
  who: string,
  timeoutSeconds: number | undefined,
): ActiveState {
  if (who !== 'lead') {
    const request = state.request?.subject === subject ? {} : newRequest(state, subject, [], null);
    return { ...state, ...request, ...arrival(state, subject), verdict: null, reason: null };
  }
  const deadline = timeoutSeconds ? new Date(Date.parse(state.updated_at) + timeoutSeconds * 1000).toISOString() : null;
  const reason = { code: `needs_${subject}`, message: `It is the lead's turn to ${subject}` } as const;
  return { ...state, ...arrival(state, 'report'), ...newRequest(state, subject, [], deadline), verdict: null, reason };
}

/** Puts a task that has stopped back in the queue, for `decide` to place. */
export function reopen(state: State): Extract<ActiveState, { state: 'pending'; reason: null; verdict: null }> {
  return {
    ...state,
    state: 'pending',
    phase: 'prepare',
    verdict: null,
    reason: null,
    request: null,
    waiting_for: 'a free slot',
    finished_at: null,
    owner: null,
    command: null,
    deaths: 0,
  };
}

/** Gives the executor something to do, in a new attempt if it has already run in this one. */
export function instruct(state: ActiveState, instruction: Instruction): ActiveState {
  return amend({ ...state, attempt: attemptsMade(state) }, 'executor', { instruction, has_begun: false, stuck: false });
}

/** The phase in which a task stands while it waits on this. */
export function phaseOf(subject: Request['subject']): WorkPhase {
  if (subject === 'start') return 'prepare';
  if (subject.startsWith('plan')) return 'plan';
  return subject === 'action' || subject === 'executor_questions' ? 'execute' : 'review';
}

function arrival<P extends Phase>(
  state: State,
  phase: P,
): { phase: P } & Pick<Facts, 'progress' | 'activity' | 'deaths'> {
  return {
    phase,
    progress: PROGRESS[phase],
    activity: ACTIVITY[phase],
    deaths: phase === state.phase ? state.deaths : 0,
  };
}

function newRequest(
  state: State,
  subject: Request['subject'],
  questions: string[],
  deadline: string | null,
): { request: Request } & Pick<Facts, 'progress' | 'lead'> {
  const number = state.lead.requests_made + 1;
  const id = `r${number}-${digest([state.task_id, state.accepted_at, state.updated_at, number], 10)}`;
  return {
    progress: PROGRESS[phaseOf(subject)],
    lead: { ...state.lead, requests_made: number },
    request: { id, subject, questions, deadline },
  };
}
