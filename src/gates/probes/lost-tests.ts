import type { Finding } from '../../protocol/findings.ts';
import { describeLoss, hasLoss, lossBetween, ranOf } from '../counts.ts';
import type { BaseChecks } from './base-checks.ts';
import { finding, type GreenChange, runOf } from './probe.ts';

/** Fewer tests run, or more skipped, is a weakening, unless a replaced test or a condition on a new one explains it. */
export function findLostTests({ counts, inspected }: GreenChange, { probed }: BaseChecks): Finding[] {
  const has = (wanted: Finding['kind']): boolean => inspected.some(({ kind }) => kind === wanted);
  return counts.flatMap((count) => {
    const { before, now } = count;
    if (!hasLoss(before, now)) return [];
    const message = `The ${describeLoss(count, 'the base')}`;
    const old = runOf(probed, count);
    // If the base's tests all still run on the new source, the loss comes from the edits to the tests.
    const isFromTests = old !== undefined && (!old.passed || !hasLoss(before, old.tally));
    if (lossBetween(before, now).notRun > 0) {
      return isFromTests && has('test_replaced') && ranOf(now) > 0
        ? finding('test_replaced', `${message}, after tests were replaced`)
        : finding('tests_not_run', message);
    }
    if (!isFromTests || has('test_disabled')) return finding('test_disabled', message);
    return finding('weak_test', `${message}, so some of the change's tests did not run`);
  });
}
