import type { Outcome } from '../protocol/outcome.ts';
import { oneLine } from '../system/text.ts';
import { DOUBT_OPENING } from './doubts.ts';

/** An outcome's review for a person: its verdict, which a failed criterion overrules, and each judgement beside its subject. */
export function describeReview({ review, acceptance_criteria }: Outcome): { verdict: string; lines: string[] } | null {
  if (!review) return null;
  const isOverruled = review.verdict === 'PASS' && review.criteria.some(({ status }) => status === 'FAIL');
  const lines = review.criteria.map(({ id, status, evidence }) => {
    const text = acceptance_criteria.find((criterion) => criterion.id === id)?.text.replace(DOUBT_OPENING, '');
    return [`${id} ${status}`, text && oneLine(text, 300), oneLine(evidence, 1000)].filter(Boolean).join(' | ');
  });
  return { verdict: isOverruled ? 'FAIL' : review.verdict, lines };
}
