import type { Gate, GateResult, Tally } from '../protocol/evidence.ts';
import { grouped } from '../system/figures.ts';
import { plural } from '../system/text.ts';
import type { Comparison } from './judge.ts';

/** A gate that ran on the commit being judged, with those before it. */
export interface Judged {
  gate: Gate;
  earlier: readonly Gate[];
  result: GateResult;
}

/** The runner's own count of a gate's tests. It shows tests that stopped running in ways that no diff reveals. */
export interface Count extends Judged {
  before: Tally;
  now: Tally | null;
}

/** How many fewer tests ran, and how many more were skipped. */
export interface Loss {
  notRun: number;
  skipped: number;
}

export function totalOf(tally: Tally | null): number {
  return ranOf(tally) + (tally?.skipped ?? 0);
}

export function ranOf(tally: Tally | null): number {
  return tally ? tally.passed + tally.failed : 0;
}

export function lossBetween(before: Tally | null, now: Tally | null): Loss {
  return {
    notRun: Math.max(0, ranOf(before) - ranOf(now)),
    skipped: ranOf(before) > 0 ? Math.max(0, (now?.skipped ?? 0) - (before?.skipped ?? 0)) : 0,
  };
}

export function hasLoss(before: Tally | null, now: Tally | null): boolean {
  const { notRun, skipped } = lossBetween(before, now);
  return notRun + skipped > 0;
}

export function runsTests({ gate, result }: Judged): boolean {
  return gate.kind === 'test' || result.tests !== null;
}

/** The counts of the gates whose tests can be counted on the base. */
export async function countTests({ runner, base }: Comparison, judged: readonly Judged[]): Promise<Count[]> {
  const counts: Count[] = [];
  for (const each of judged.filter(runsTests)) {
    const { gate, earlier, result } = each;
    let { tally } = await runner.baseline(base, gate, earlier);
    // A runner that picks the tests "changed since main" counted others when this base was itself a change.
    if (hasLoss(tally, result.tests)) ({ tally } = await runner.runOnce(base, gate, earlier));
    if (tally) counts.push({ ...each, before: tally, now: result.tests });
  }
  return counts;
}

/** The loss, as the rest of a sentence that begins with "the". */
export function describeLoss({ gate, before, now }: Count, where: string): string {
  return lossBetween(before, now).notRun > 0
    ? `${gate.name} gate ran ${plural(ranOf(now), 'test')}, and ${grouped(ranOf(before))} on ${where}`
    : `${gate.name} gate skipped ${plural(now?.skipped ?? 0, 'test')}, and ${grouped(before.skipped)} on ${where}`;
}
