import type { Finding } from '../../protocol/findings.ts';
import { someOf } from '../../system/text.ts';
import { runsTests, totalOf } from '../counts.ts';
import type { BaseChecks } from './base-checks.ts';
import { probeFocused } from './focused.ts';
import { isCode } from './parts.ts';
import { finding, type GreenChange, probe, runOf } from './probe.ts';

/** A new file of tests that did not raise any runner's count. Tests that were moved or removed would explain that. */
export function findUncollected({ parts, counts, judged }: GreenChange): Finding[] {
  const { newTestFiles, tests } = parts;
  const isCounted = counts.length > 0 && counts.length === judged.filter(runsTests).length;
  const mayHaveMoved = tests.some(({ path, isNew, onlyGrew }) => isCode(path) && !isNew && !onlyGrew);
  if (newTestFiles.length === 0 || !isCounted || mayHaveMoved) return [];
  if (counts.some(({ before, now }) => totalOf(now) > totalOf(before))) return [];
  const message = `No gate runs the new tests in ${someOf(newTestFiles, 3)}: the runner counts no more tests than on the base`;
  return [finding('weak_test', message, newTestFiles[0])];
}

/** Runs the change's tests on the base's source: new tests that pass there too prove nothing about the change. */
export async function prove(change: GreenChange, baseChecks: BaseChecks): Promise<Finding[]> {
  const { parts, counts, judged } = change;
  const gates = judged.filter((each) => runsTests(each) && each.result.passed);
  const texts = new Map(
    parts.tests.flatMap(({ path, inline }) => (inline ? [[path, inline.withOldSource] as const] : [])),
  );
  const source = parts.source.map(({ path }) => path);
  const isOnlyTests = (path: string): boolean =>
    parts.tests.some((test) => test.path === path && test.inline?.isSourceSame);
  if (gates.length === 0 || parts.tests.length === 0 || !source.some((path) => isCode(path) && !isOnlyTests(path))) {
    return [];
  }

  const grown = counts.filter(({ before, now }) => totalOf(now) > totalOf(before));
  const addsTests =
    counts.length > 0
      ? grown.length > 0
      : parts.tests.some(({ path, isNew, onlyGrew }) => isCode(path) && (isNew || onlyGrew));
  const edited = baseChecks.probed?.red?.failures;
  const variant = { putBack: source.filter((path) => !texts.has(path)), texts };
  const focused = await probeFocused(change, 'proof', variant, gates, addsTests ? 'red' : 'any');
  // Only the whole gate's count shows that every new test ran, so `unproven` never rests on a focused run.
  const isSettled = !addsTests || focused?.red?.failures.some((id) => !edited?.includes(id));
  const mustBuild = addsTests && edited !== undefined;
  const probed = (isSettled ? focused : undefined) ?? (await probe(change, 'proof', { ...variant, mustBuild }, gates));
  // Tests inside a source file that was put back are gone with it, and a file that cannot load runs none.
  const ranAll = grown.every((count) => totalOf(runOf(probed, count)?.tally ?? null) >= totalOf(count.now));
  const unproven = finding(
    'unproven',
    "The change's new tests also pass without its source changes, so they do not prove it",
  );
  if (!probed.red) return addsTests && ranAll ? [unproven] : [];

  const { failures } = probed.red;
  if (addsTests && !edited) {
    return [
      finding(
        'proof',
        "The change's tests fail without its source changes, so they use the new code. They may still check too little",
      ),
    ];
  }
  const fresh = failures.filter((id) => !edited?.includes(id));
  if (addsTests && fresh.length > 0) {
    return [finding('proof', `Some of the change's tests fail without its source changes: ${someOf(fresh, 3)}`)];
  }
  if (grown.length > 0 && ranAll && failures.length > 0) return [unproven];
  return [
    finding(
      'proof',
      "Edited old tests fail on the base's source. That shows that behaviour changed, and not that it is right",
    ),
  ];
}
