import { Result } from '../protocol/answers.ts';
import { type ActiveState, commitOf, type Evidence, type State } from '../protocol/state.ts';
import type { EventOf } from './events.ts';
import { amend } from './facts.ts';

// Commits made by hand: a reply finds them, the `prepare` phase adopts them, and they are judged like any other work.

/** Notes the tip that a reply found on the task's branch, for `decide` to have it adopted first. */
export function withHandMade(state: ActiveState, tip: string | undefined): ActiveState {
  if (!tip) {
    // An adoption that stopped half way is finished. One that had not begun is off, since its commits are gone.
    return state.work.adopting === commitOf(state) ? state : amend(state, 'work', { adopting: undefined });
  }
  const noted = amend(state, 'work', { adopting: tip });
  // With no executor turn to come, the commits get an attempt of their own for their logs.
  return state.executor.instruction
    ? noted
    : amend({ ...noted, attempt: state.attempt + 1 }, 'executor', { has_begun: true });
}

/** The user's word that the work is done stands in for the executor's. The gates and the review are still to come. */
export function withAdoption(state: State, { commit, base, summary, needsOutput }: EventOf<'adopted'>): State {
  const { evidence: before, work } = state;
  const evidence: Evidence = {
    commit,
    by_hand: true,
    result: Result.parse({ status: 'DONE', summary }),
    result_form: 'given',
    output: before?.output ?? null,
    output_problem: before ? before.output_problem : needsOutput ? 'the executor has given none' : null,
    gates: null,
    review: null,
  };
  return amend(amend({ ...state, evidence }, 'executor', { starts_afresh: undefined }), 'work', {
    base,
    commits: [...work.commits, commit],
    adopted: commit,
    kept: undefined,
    change: null,
    branch: work.branch && { ...work.branch, commit },
  });
}
