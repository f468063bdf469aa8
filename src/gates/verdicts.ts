import { writeFileSync } from 'node:fs';
import type { Gate, Verification } from '../protocol/evidence.ts';
import { SCHEMA_VERSION } from '../protocol/format.ts';
import { ageMs, readCache, toJson } from '../system/files.ts';
import type { Count, Judged } from './counts.ts';
import { CACHE_LIFE_MS } from './gate-runner.ts';
import type { Comparison } from './judge.ts';
import { gateKey } from './names.ts';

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
  const age = path ? ageMs(path) : Infinity;
  const gated = path && age < CACHE_LIFE_MS ? readCache<Gated>(path) : undefined;
  return gated && { ...gated, at: Date.now() - age };
}

async function pathOf({ runner, subject, base }: Comparison, gates: readonly Gate[]): Promise<string | undefined> {
  const [first] = gates;
  return first && runner.cachePath(subject, first, [], `${base.commit} ${gates.map(gateKey).join(' ')}`);
}
