import type { Result } from '../protocol/answers.ts';
import type { SignedPlan, SignedReview } from '../protocol/evidence.ts';
import type { Reply } from '../protocol/reply.ts';
import type { Settings } from '../protocol/settings.ts';
import { type Base, type Change, commitOf, type State, type StateName, updatedAt } from '../protocol/state.ts';
import { decide } from './decide.ts';
import { phaseOf, stop, type StopReason } from './moves.ts';
import { recordReply } from './replies.ts';

export type TaskEvent =
  | { type: 'started'; owner: NonNullable<State['owner']> }
  | { type: 'prepared'; base: Base }
  | { type: 'planned'; plan: SignedPlan }
  | { type: 'committed'; commit: string; change: Change }
  | { type: 'executed'; result: Result; output: unknown; outputProblem: string | null }
  | { type: 'gated'; gates: NonNullable<State['gates']>; change: Change | null }
  | { type: 'reviewed'; review: SignedReview }
  | { type: 'stopped'; reason: StopReason }
  | { type: 'reported' }
  | { type: 'interrupted'; waitingFor: string }
  | { type: 'replied'; key: string; reply: Reply; unseen: string[] }
  | { type: 'unblocked' };

const MOST_DEATHS = 10;

/** The state after an event. Pure: the phases do the I/O, and return events. */
export function next(before: State, event: TaskEvent, settingsFor: (state: State) => Settings, now: string): State {
  const state = { ...updatedAt(before, now), command: null };
  const onward = (recorded: State): State => decide(recorded, settingsFor(recorded));
  switch (event.type) {
    case 'started': {
      // A task that is found running was left by an agent that died.
      const deaths = state.state === 'running' ? state.deaths + 1 : state.deaths;
      const running: State = {
        ...state,
        state: 'running',
        owner: event.owner,
        waiting_for: null,
        started_at: state.started_at ?? now,
        deaths,
      };
      if (state.phase === 'report') return running;
      if (deaths < MOST_DEATHS) return onward(running);
      return stop(running, {
        code: 'agent_crashed',
        message: `The agent died ${deaths} times in a row in this task's ${state.phase} phase`,
      });
    }
    case 'prepared':
      return onward({ ...state, base: event.base });
    case 'planned':
      return onward({ ...state, plan: event.plan, request: null });
    case 'committed':
      // Evidence belongs to one commit. What is known of the last stays only for the executor that is mending it.
      return {
        ...state,
        commits: [...state.commits, event.commit],
        change: event.change,
        ...(!state.instruction && { evidence_for: event.commit, gates: null, review: null }),
      };
    case 'executed':
      return onward(recordExecution(state, event));
    case 'gated':
      return onward({ ...state, gates: event.gates, change: event.change });
    case 'reviewed':
      return onward({ ...state, review: event.review, request: null });
    case 'stopped':
      return stop({ ...state, state: state.state === 'running' ? 'running' : 'pending' }, event.reason);
    case 'reported':
      return recordReport(state, now);
    case 'interrupted':
      return {
        ...state,
        state: 'pending',
        owner: null,
        waiting_for: event.waitingFor,
        activity: 'Interrupted',
        deaths: 0,
      };
    case 'replied': {
      const recorded = recordReply({ ...state, replies: [...state.replies, event.key] }, event.reply, event.unseen);
      return {
        ...(recorded.phase === 'report' ? recorded : onward(recorded)),
        owner: null,
        waiting_for: 'a free slot',
      };
    }
    case 'unblocked':
      return onward({
        ...state,
        state: 'pending',
        verdict: null,
        reason: null,
        started_at: null,
        idle_ms: 0,
        finished_at: null,
        waiting_for: 'a free slot',
      });
  }
}

function recordExecution(
  state: State,
  { result, output, outputProblem }: Extract<TaskEvent, { type: 'executed' }>,
): State {
  const commit = commitOf(state) ?? state.base?.commit ?? null;
  const isRepair = state.instruction?.kind === 'repair';
  const isSameCommit = isRepair && commit === state.evidence_for;
  // Where no file is to change, the answer is the work.
  const isSameAnswer =
    JSON.stringify([result.summary, output, outputProblem]) ===
    JSON.stringify([state.result?.summary, state.output, state.output_problem]);
  const isSameWork =
    isSameCommit &&
    (isSameAnswer || (Boolean(state.change?.files.length) && output === null && outputProblem === null));
  const isSameBlocker = isRepair && blockerOf(result) !== null && blockerOf(result) === blockerOf(state.result);
  const hasMovedOn = result.status !== state.result?.status || isOptional(state);
  return {
    ...state,
    instruction: null,
    result,
    output,
    output_problem: outputProblem,
    evidence_for: commit,
    gates: isSameCommit ? state.gates : null,
    review: isSameWork ? state.review : null,
    stuck: isSameBlocker || (isSameCommit && result.status === 'BLOCKED') || (isSameWork && !hasMovedOn),
  };
}

function blockerOf(result: Result | null): string | null {
  return result?.status === 'BLOCKED' ? (result.unresolved_issues.join() || result.summary).trim().toLowerCase() : null;
}

/** These repairs may rightly be answered by changing nothing. */
function isOptional({ instruction }: State): boolean {
  return instruction?.problem === 'check_changes' || instruction?.problem === 'preexisting_failures';
}

function recordReport(state: State, now: string): State {
  const { verdict, reason, request } = state;
  const left = {
    ...state,
    owner: null,
    waiting_for: null,
    deaths: 0,
    activity: reason?.message.split('\n')[0] ?? 'Passed',
  };
  if (request && (verdict === null || verdict === 'NEEDS_HUMAN')) {
    return { ...left, state: 'waiting', phase: phaseOf(request.subject), waiting_for: 'the lead' };
  }
  const named = (['timed_out', 'canceled', 'missing_cli'] satisfies StateName[]).find((name) => name === reason?.code);
  return { ...left, state: verdict === 'PASS' ? 'done' : (named ?? 'error'), progress: 100, finished_at: now };
}
