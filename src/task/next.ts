import type { Owner, WorkPhase } from '../protocol/lifecycle.ts';
import { REASONS } from '../protocol/reasons.ts';
import type { Settings } from '../protocol/settings.ts';
import { type ActiveState, isActive, type State, updatedAt } from '../protocol/state.ts';
import { withAdoption, withHandMade } from './adoption.ts';
import { decide } from './decide.ts';
import type { TaskEvent } from './events.ts';
import { withCommit, withExecution, withJudgement } from './evidence.ts';
import { amend, isFact, withFact } from './facts.ts';
import { withHandover } from './fallback.ts';
import { enter, phaseOf, reopen, stop } from './moves.ts';
import { recordReply } from './replies.ts';

const MOST_DEATHS = 10;

/** The state after an event. Pure: the phases do the I/O, and return events. */
export function next(before: State, event: TaskEvent, settingsFor: (state: State) => Settings, now: string): State {
  if (isFact(event)) return withFact(updatedAt(before, now), event);
  const state: State = { ...updatedAt(before, now), command: null };
  const onward = (known: ActiveState): State => (known.phase === 'report' ? known : decide(known, settingsFor(known)));
  // A hub hears its worker's events late, and by then may have stopped the task.
  const after = (phase: WorkPhase, learn: (active: ActiveState) => ActiveState): State =>
    isActive(state) && state.phase === phase ? onward(learn({ ...state, request: null })) : state;

  switch (event.type) {
    case 'started':
      return isActive(state) ? onward(start(state, event.owner, now)) : state;
    case 'prepared':
      return after('prepare', (active) => amend(active, 'work', { adopting: undefined }));
    case 'adopted':
      return withAdoption(state, event);
    case 'planned':
      return after('plan', (active) => amend(active, 'work', { plan: event.plan }));
    case 'committed':
      // A worker may have gone on under other settings than its hub's. A PASS not yet reported is then taken back.
      return isActive(state) && state.verdict === 'PASS'
        ? onward(enter(withCommit(state, event), 'execute'))
        : withCommit(state, event);
    case 'executed':
      return after('execute', (active) => withExecution(active, event));
    case 'handed_over':
      return after('execute', (active) => withHandover(active, event));
    case 'gated':
      return after('gates', (active) => withJudgement(active, event.commit, { gates: event.gates }));
    case 'reviewed':
      return after('review', (active) => withJudgement(active, event.commit, { review: event.review }));
    case 'stopped':
      return stop(isActive(state) ? state : { ...reopen(state), request: state.request }, event.reason);
    case 'reported':
      return isActive(state) ? conclude(state, now) : state;
    case 'interrupted':
      if (!isActive(state)) return state;
      return {
        ...state,
        state: 'pending',
        owner: null,
        command: null,
        waiting_for: event.waitingFor,
        activity: 'Interrupted',
        deaths: 0,
      };
    case 'replied':
      return onward(withHandMade(recordReply(state, event), event.handMade));
    case 'unblocked':
      return onward({ ...reopen(state), started_at: null, idle_ms: 0 });
    case 'rebuilt': {
      const { base, commits, attempt, reason } = event;
      return stop(amend({ ...reopen(state), attempt }, 'work', { base, commits, kept: commits.at(-1) }), reason);
    }
  }
}

function start(state: ActiveState, owner: Owner, now: string): ActiveState {
  // A task that is found running was left by an agent that died.
  const deaths = state.state === 'running' ? state.deaths + 1 : state.deaths;
  const running: ActiveState = {
    ...state,
    state: 'running',
    owner,
    waiting_for: null,
    started_at: state.started_at ?? now,
    deaths,
  };
  if (state.phase === 'report' || deaths < MOST_DEATHS) return running;
  return stop(running, {
    code: 'agent_crashed',
    message: `The agent died ${deaths} times in a row in this task's ${state.phase} phase`,
  });
}

/** The outcome is staged, so the task takes the state that its conclusion calls for. */
function conclude(state: ActiveState, now: string): State {
  if (state.phase !== 'report') return state;
  const left = { owner: null, command: null, deaths: 0, activity: state.reason?.message.split('\n')[0] ?? 'Passed' };
  const finished = { ...left, waiting_for: null, progress: 100, finished_at: now };
  switch (state.verdict) {
    case 'PASS':
      return { ...state, ...finished, state: 'done' };
    case 'NEEDS_HUMAN':
    case null:
      return { ...state, ...left, state: 'waiting', phase: phaseOf(state.request.subject), waiting_for: 'the lead' };
    default:
      return { ...state, ...finished, state: REASONS[state.reason.code].state ?? 'error' };
  }
}
