import { writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Gate, GateResult, Verification } from '../protocol/evidence.ts';
import { SCHEMA_VERSION } from '../protocol/format.ts';
import { ageMs, isWithin, statOf, toJson } from '../system/files.ts';
import type { Count, Judged } from './counts.ts';
import { isSuspect } from './flaky.ts';
import type { Comparison } from './judge.ts';
import { readKnown } from './known-runs.ts';
import { gateKey } from './names.ts';
import { inKnownOrder } from './order.ts';

/** What a list of gates said of one tree, beside one base. */
export interface Gated {
  verification: Verification;
  judged: Judged[];
  counts: Count[];
}

/** Keeps the result, so that integration and `land` need not run the same gates on the same tree again. */
export async function rememberGated(comparison: Comparison, gates: readonly Gate[], gated: Gated): Promise<void> {
  // A failed install or a timeout may be the machine's doing.
  const isSound = gated.verification.results.every(({ name, timed_out }) => name !== 'install' && !timed_out);
  const path = isSound && (await pathOf(comparison, gates));
  if (path) writeFileSync(path, toJson({ schema_version: SCHEMA_VERSION, ...gated }));
}

/** `at` is when the gates ran. */
export async function recallGated(
  comparison: Comparison,
  gates: readonly Gate[],
): Promise<(Gated & { at: number }) | undefined> {
  const path = await pathOf(comparison, gates);
  if (!path) return undefined;
  const gated = readKnown<Gated>(path);
  return gated && { ...gated, at: Date.now() - ageMs(path) };
}

/**
 * The results of these gates, if this task has passed them on the same tree with no reservation. Anything else runs
 * again, since the user may have cured it.
 */
export async function recallGreen(
  comparison: Comparison,
  given: readonly Gate[],
): Promise<{ gates: readonly Gate[]; results: GateResult[] } | undefined> {
  const { verification } = (await recallGated(comparison, given)) ?? {};
  if (verification?.overall !== 'PASS' || verification.not_verified.length > 0) return undefined;
  const { results } = verification;
  const gates = await inKnownOrder(comparison.runner, given);
  for (const [index, gate] of gates.entries()) {
    const result = results[index];
    const isSame = result?.name === gate.name && result.duration_ms < gate.timeout_seconds * 1000;
    const isOwn = isSame && isWithin(result.log, dirname(comparison.runner.logs)) && statOf(result.log);
    if (!isOwn || result.flaky || (await isSuspect(comparison, gate, gates.slice(0, index)))) return undefined;
  }
  return { gates, results };
}

async function pathOf({ runner, subject, base }: Comparison, given: readonly Gate[]): Promise<string | undefined> {
  const gates = await inKnownOrder(runner, given);
  const [first] = gates;
  return first && runner.cachePath(subject, first, [], `${base.commit} ${gates.map(gateKey).join(' ')}`);
}
