import type { Review } from '../../protocol/answers.ts';
import { type Finding, weightOf } from '../../protocol/findings.ts';
import type { Criterion } from '../../protocol/options.ts';
import type { State } from '../../protocol/state.ts';
import { judgeCriteria } from '../../task/contract.ts';
import { DOUBT_OPENING, findingsOf, groupDoubts } from '../../task/doubts.ts';

/** A criterion, with what the reviewer made of it if there was one. */
export type Judged = Criterion & { status?: string; evidence?: string };

export interface Judgements {
  criteria: Judged[];
  doubts: (Omit<Judged, 'text'> & { findings: Finding[] })[];
  /** The findings that need no judgement. */
  notes: Finding[];
}

/** Separates the task's own criteria from its doubts, and gives each doubt the findings behind it. */
export function judgementsOf(state: State, inForce: Criterion[], review: Review | null | undefined): Judgements {
  const judge = (criterion: Criterion): Judged => (review && judgeCriteria([criterion], review)[0]) ?? criterion;
  const own = inForce.filter(({ text }) => !text.startsWith(DOUBT_OPENING));
  const findings = findingsOf(state);
  const doubts = groupDoubts(state, own).map(({ id, alike }) => ({ ...judge({ id, text: '' }), findings: alike }));
  // No reviewer judges risky content or dropped work, so these are listed for the lead without a judgement.
  const forLead = findings
    .filter((finding) => ['content', 'dropped'].includes(weightOf(finding)))
    .map((finding) => ({ id: '', findings: [finding] }));
  return {
    criteria: own.map(judge),
    doubts: [...forLead, ...doubts],
    notes: findings.filter((finding) => weightOf(finding) === 'note'),
  };
}
