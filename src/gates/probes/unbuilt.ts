import { isDeepStrictEqual } from 'node:util';
import type { Gate } from '../../protocol/evidence.ts';
import type { Judged } from '../counts.ts';
import type { GateRun, Subject } from '../gate-runner.ts';
import { mayBuild } from '../names.ts';
import type { KeptBuild } from './kept-build.ts';
import type { GreenChange, Variant } from './probe.ts';

/**
 * Runs a gate on a variant with what the change's own builds made, to save building again. `needed` are the gates that
 * would otherwise run first. Undefined if the run cannot stand for that one.
 */
export async function tryWithoutBuilding(
  change: GreenChange,
  variant: Subject,
  { putBack, texts, mustBuild }: Variant,
  judged: Judged,
  needed: readonly Gate[],
): Promise<GateRun | undefined> {
  const { runner, parts } = change;
  const { gate, earlier } = judged;
  const build = !mustBuild && isWorthIt(change, judged, needed) ? runner.keptBuild(earlier) : undefined;
  if (!build || (await runner.recall(variant, gate, needed))) return undefined;
  // These ask whether the tests reach the swapped code. A failure shows that, whatever the build was made from.
  const wantsFailure = variant.label === 'proof' || variant.label === 'broken';
  const swapped = [...putBack, ...parts.tests.map(({ path }) => path).filter((path) => texts?.has(path))];
  if (!(wantsFailure || build.ignores(needed, swapped)) || !(await isWhole(change, build, judged))) return undefined;

  const run = await runner.runOnKeptBuild(variant, gate, earlier);
  if (wantsFailure) return run && !run.passed && !run.timedOut && run.failures.length > 0 ? run : undefined;
  if (run) await runner.remember(variant, gate, needed, run);
  return run;
}

/** `isWhole` costs a run of the gate, so the builds must take longer than that. */
function isWorthIt({ judged }: GreenChange, { result }: Judged, needed: readonly Gate[]): boolean {
  const builds = judged.filter(({ gate }) => mayBuild(gate) && needed.includes(gate));
  return result.passed && builds.reduce((sum, each) => sum + each.result.duration_ms, 0) > result.duration_ms;
}

/** A build may also write where nothing is kept, as in /tmp. So the change itself must pass alike on what is kept. */
async function isWhole({ runner, subject }: GreenChange, build: KeptBuild, judged: Judged): Promise<boolean> {
  const { gate, earlier, result } = judged;
  if (!build.suffices.has(gate)) {
    const run = await runner.runOnKeptBuild({ commit: subject.commit, label: 'kept-build' }, gate, earlier);
    build.suffices.set(gate, run?.passed === true && isDeepStrictEqual(run.tally, result.tests));
  }
  return build.suffices.get(gate) === true;
}
