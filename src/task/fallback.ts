import type { ProblemCode } from '../protocol/reasons.ts';
import type { Settings } from '../protocol/settings.ts';
import { type ActiveState, attemptsMade, baseOf, commitOf, type Facts, type State } from '../protocol/state.ts';
import { reviewerOf } from './contract.ts';
import type { EventOf } from './events.ts';
import { amend } from './facts.ts';
import { enter, instruct } from './moves.ts';

// Who may play each role, and how the executor's work passes from one backend to the next.

/** The backends that can take the task's next turn, best first. None, if it can go on without a model. */
export function backendsAwaited(settings: Settings, state: State): string[] {
  const { phase, work } = state;
  if (phase === 'review') return withFallbacks(reviewerOf(settings, state) ?? 'none', settings);
  if (phase === 'gates' || phase === 'report' || work.adopting) return [];
  return !work.plan && settings.plan !== 'none' ? withFallbacks(settings.plan, settings) : executorsOf(settings, state);
}

/** No backend stands in for the lead. */
export function withFallbacks(first: string, { fallback }: Settings): string[] {
  return first === 'none' || first === 'lead' ? [] : [...new Set([first, ...fallback])];
}

/** The backend that has the work, and then the others that have not run out of repairs. */
export function executorsOf(settings: Settings, { executor }: Facts): [string, ...string[]] {
  const left = withFallbacks(settings.executor, settings).filter((name) => !executor.exhausted?.includes(name));
  const current = left.find((name) => name === executor.backend) ?? left[0] ?? settings.executor;
  return [current, ...left.filter((name) => name !== current)];
}

/** Another backend goes on with the kept work. It gets a new attempt, so that it recalls no answer but its own. */
export function withHandover<S extends Facts>(state: S, { from, to, reason }: Omit<EventOf<'handed_over'>, 'type'>): S {
  const handover = { from, to, reason, commit: commitOf(state) };
  return amend({ ...state, attempt: attemptsMade(state) }, 'executor', {
    backend: to,
    thread_id: null,
    has_begun: false,
    handovers: [...(state.executor.handovers ?? []), handover],
  });
}

/** Gives the task to the next backend, if there is one, after a problem that the executor has not cured. */
export function fallBack(
  state: ActiveState,
  settings: Settings,
  code: ProblemCode,
  message: string,
): ActiveState | undefined {
  const [from, to] = executorsOf(settings, state);
  // Only the lead may ask a model to change work made by hand.
  if (!to || state.evidence?.by_hand) return undefined;
  const handed = amend(withHandover(state, { from, to, reason: { code, message } }), 'executor', {
    repairs: [],
    exhausted: [...(state.executor.exhausted ?? []), from],
    // The user's own folder is never reset.
    starts_afresh: !baseOf(state).in_place && (commitOf(state) ?? freshStartOf(state)) !== freshStartOf(state),
  });
  return enter(instruct(handed, { kind: 'handoff', problem: code, text: null }), 'execute');
}

/** What a fresh start keeps: work that has passed before, commits made by hand, or git's merge for a resolution. */
export function freshStartOf(state: Facts): string {
  const { kept, adopted, commits } = state.work;
  const { resolves, commit } = baseOf(state);
  return kept ?? adopted ?? (resolves && commits[0]) ?? commit;
}

/** The lead's choice of an executor holds, even if that one has failed or was relieved. */
export function withChosenExecutor<S extends Facts>(state: S, name: string | undefined): S {
  if (name === undefined) return state;
  const isOther = name !== state.executor.backend;
  return amend(state, 'executor', { exhausted: undefined, ...(isOther && { backend: undefined, thread_id: null }) });
}
