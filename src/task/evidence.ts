import type { Result } from '../protocol/answers.ts';
import type { Options } from '../protocol/options.ts';
import { type Evidence, evidenceOf, type Facts, headOf } from '../protocol/state.ts';
import type { EventOf } from './events.ts';
import { amend } from './facts.ts';

// Evidence names its commit, so a new commit needs no step to make the old evidence void. These are the ways it changes.

/** Options that change what the gates, or the reviewer, would say of the same commit. */
export const GATE_OPTIONS = ['gates', 'setup', 'copy', 'env', 'services', 'network', 'sandbox', 'proof'] as const;
export const REVIEW_OPTIONS = ['acceptance_criteria', 'review', 'constraints', 'non_goals'] as const;

/** The executor's turn starts the evidence about its commit. A repair that changed nothing keeps what was known. */
export function withExecution<S extends Facts>(
  state: S,
  { result, resultForm, output, outputProblem }: EventOf<'executed'>,
): S {
  const { instruction } = state.executor;
  const before = instruction?.kind === 'repair' ? state.evidence : null;
  const same = before && evidenceOf(state);
  // A read-only task has no diff, so its answers are compared.
  const isSameAnswer =
    JSON.stringify([result.summary, output, outputProblem]) ===
    JSON.stringify([same?.result.summary, same?.output, same?.output_problem]);
  const isSameWork =
    same !== null &&
    (isSameAnswer || (Boolean(state.work.change?.files.length) && output === null && outputProblem === null));
  const isSameBlocker = before !== null && blockerOf(result) !== null && blockerOf(result) === blockerOf(before.result);
  // These repairs may rightly be answered by changing nothing.
  const wasOptional = ['risky_content', 'work_dropped', 'preexisting_failures'].includes(instruction?.problem ?? '');
  const hasMovedOn = result.status !== before?.result.status || wasOptional;
  const stuck = isSameBlocker || (same !== null && result.status === 'BLOCKED') || (isSameWork && !hasMovedOn);
  const evidence: Evidence = {
    commit: headOf(state),
    result,
    result_form: resultForm,
    output,
    output_problem: outputProblem,
    gates: same?.gates ?? null,
    review: isSameWork ? same.review : null,
  };
  return amend({ ...state, evidence }, 'executor', { instruction: null, stuck });
}

/** intray's own update of the lockfiles leaves the executor's account true. The gates and the review are still to come. */
export function withCommit<S extends Facts>(state: S, { commit, change, isLockfileUpdate }: EventOf<'committed'>): S {
  const carried = isLockfileUpdate ? evidenceOf(state) : null;
  const evidence = carried ? { ...carried, commit, gates: null, review: null } : state.evidence;
  const moved = amend({ ...state, evidence }, 'executor', { starts_afresh: undefined });
  return amend(moved, 'work', { commits: [...state.work.commits, commit], change });
}

/** Adds a judgement of `commit`, or with null takes one back. One of any other commit is dropped. */
export function withJudgement<S extends Facts>(
  state: S,
  commit: string | undefined,
  judgement: Partial<Pick<Evidence, 'gates' | 'review'>>,
): S {
  return state.evidence && state.evidence.commit === commit
    ? { ...state, evidence: { ...state.evidence, ...judgement } }
    : state;
}

export function withoutReview<S extends Facts>(state: S): S {
  return withJudgement(state, state.evidence?.commit, { review: null });
}

/** Takes back what was judged under options that a reply has now set. */
export function underNewOptions<S extends Facts>(state: S, options: Options): S {
  const { evidence } = state;
  const sets = (names: readonly (keyof Options)[]): boolean => names.some((name) => name in options);
  if (!evidence) return state;
  const revised: Evidence = {
    ...evidence,
    ...(sets(['output_schema']) && { output_problem: 'the schema has changed' }),
    ...(sets(GATE_OPTIONS) && { gates: null, review: null }),
    ...(sets(REVIEW_OPTIONS) && { review: null }),
  };
  return { ...state, evidence: revised };
}

function blockerOf({ status, unresolved_issues, summary }: Result): string | null {
  return status === 'BLOCKED' ? (unresolved_issues.join() || summary).trim().toLowerCase() : null;
}
