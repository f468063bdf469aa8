import { commitTree, treeOf } from '../../git/repo.ts';
import { overlay } from '../../git/snapshot.ts';
import type { Finding } from '../../protocol/findings.ts';
import type { Count, Judged } from '../counts.ts';
import type { GateRun } from '../gate-run.ts';
import type { Subject } from '../gate-runner.ts';
import type { Comparison } from '../judge.ts';
import { compareFailures } from '../reading.ts';
import type { Parts } from './parts.ts';
import { withoutTypeChecks } from './type-checks.ts';
import { tryWithoutBuilding } from './unbuilt.ts';

/** A change whose gates are green. A probe runs them on a variant of it, to learn what that is worth. */
export interface GreenChange extends Comparison {
  judged: readonly Judged[];
  counts: readonly Count[];
  parts: Parts;
  /** What reading the diff found. */
  inspected: readonly Finding[];
}

/** Files to put back as the base has them, and files to give other text or, with null, to remove. */
export interface Variant {
  putBack: readonly string[];
  texts?: ReadonlyMap<string, string | null>;
  /** Set where it matters which tests pass, so that the change's own build cannot stand in. */
  mustBuild?: boolean;
}

export interface Probed {
  runs: Map<Judged, GateRun>;
  /** The first gate with a failure that the change itself does not have. */
  red?: { name: string; failures: string[] };
}

/** Runs gates on a variant of the change, up to the first that is red. */
export async function probe(
  change: GreenChange,
  label: Subject['label'],
  edits: Variant,
  gates: readonly Judged[],
): Promise<Probed> {
  const { runner, base, subject } = change;
  const { repo } = runner.workspace;
  const tree = await overlay(repo, subject.commit, subject.commit, base.commit, edits.putBack, edits.texts);
  // Other tasks trust the runs on the base's files, so those must not go on with the change's build cache.
  const isBase = tree === (await treeOf(repo, base.commit));
  const variant = isBase
    ? base
    : { commit: await commitTree(repo, tree, [base.commit], `A variant of the change: ${label}`), label };
  const runs: Probed['runs'] = new Map();
  for (const judged of gates) {
    const { gate, earlier, result } = judged;
    // The base's own runs are known, with the gates that came before them.
    const before = isBase ? earlier : await withoutTypeChecks(repo, variant.commit, earlier);
    const unbuilt = isBase ? undefined : await tryWithoutBuilding(change, variant, edits, judged, before);
    const run = unbuilt ?? (await runner.runOnce(variant, gate, before));
    runs.set(judged, run);
    if (run.passed) continue;
    // A failure of the base is excused only while the change has it too. Otherwise an edit to the checks ended it.
    const onBase = result.passed ? [] : (await runner.baseline(base, gate, earlier)).failures;
    const excused = onBase.filter((id) => !result.baseline?.fixed.includes(id));
    const failures = compareFailures(run.failures, excused).new;
    if (failures.length > 0 || run.failures.length === 0) return { runs, red: { name: gate.name, failures } };
  }
  return { runs };
}

/** The run of a gate in a probe, if it got that far. */
export function runOf(probed: Probed | undefined, { gate }: Judged): GateRun | undefined {
  return [...(probed?.runs ?? [])].find(([judged]) => judged.gate === gate)?.[1];
}

export function finding(kind: Finding['kind'], message: string, file: string | null = null): Finding {
  return { kind, file, line: null, message };
}
