import { isDeepStrictEqual } from 'node:util';
import { commitTree, treeOf } from '../../git/repo.ts';
import type { Gate, Tally } from '../../protocol/evidence.ts';
import { surveyProject } from '../../workspace/survey/project.ts';
import type { Judged } from '../counts.ts';
import type { GateRun } from '../gate-run.ts';
import type { Subject } from '../gate-runner.ts';
import { mayBuild } from '../names.ts';
import type { KeptBuild } from './kept-build.ts';
import type { GreenChange, Variant } from './probe.ts';

/** The controls are runs of the gate, so the builds must take longer than this many. */
const MOST_CONTROLS = 2;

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
  if (!build || (await runner.recall(variant, gate, needed)) || (await addsOrRemoves(change, putBack))) {
    return undefined;
  }

  if (variant.label === 'proof' || variant.label === 'broken') {
    // These ask whether the tests reach the swapped source, which only a failure shows. So only that needs controls.
    const run = await runner.runOnKeptBuild(variant, gate, earlier);
    if (!run || run.passed || run.timedOut || run.failures.length === 0) return undefined;
    const isSound =
      (await suitsChange(change, build, judged)) &&
      (variant.label === 'broken' || (await suitsBase(change, build, judged)));
    return isSound ? run : undefined;
  }

  // A build can also get a file from git, so the gate itself must be seen to open the swapped tests.
  const swapped = [...putBack, ...parts.tests.map(({ path }) => path).filter((path) => texts?.has(path))];
  if (!build.ignores(needed, swapped) || !(await suitsChange(change, build, judged))) return undefined;
  return runner.runOnKeptBuild(variant, gate, earlier, swapped);
}

function isWorthIt({ judged }: GreenChange, { result }: Judged, needed: readonly Gate[]): boolean {
  const builds = judged.filter(({ gate }) => mayBuild(gate) && needed.includes(gate));
  const buildMs = builds.reduce((sum, each) => sum + each.result.duration_ms, 0);
  return result.passed && buildMs > MOST_CONTROLS * result.duration_ms;
}

/** A build may list a folder, and so depend on which files there are without opening one. */
async function addsOrRemoves({ runner, base, subject }: GreenChange, putBack: readonly string[]): Promise<boolean> {
  const { repo } = runner.workspace;
  const [before, after] = [await surveyProject(repo, base.commit), await surveyProject(repo, subject.commit)];
  return putBack.some((path) => before.files.has(path) !== after.files.has(path));
}

/** A build may also write where nothing is kept, as in /tmp. So the change itself must pass alike on what is kept. */
function suitsChange(change: GreenChange, build: KeptBuild, judged: Judged): Promise<boolean> {
  return passesAlike(change, build, judged, change.subject.commit, judged.result.tests);
}

/** Output that was generated from the new source may not fit the old, and would then fail any test. */
async function suitsBase(change: GreenChange, build: KeptBuild, judged: Judged): Promise<boolean> {
  const count = change.counts.find(({ gate }) => gate === judged.gate);
  return count !== undefined && passesAlike(change, build, judged, change.base.commit, count.before);
}

async function passesAlike(
  { runner }: GreenChange,
  { controls }: KeptBuild,
  { gate, earlier }: Judged,
  original: string,
  tally: Tally | null,
): Promise<boolean> {
  const { repo } = runner.workspace;
  const key = `${original} ${gate.name}`;
  if (!controls.has(key)) {
    // On the user's own commit, a run beside a model's output would be trusted to fill the compilers' caches.
    const commit = await commitTree(repo, await treeOf(repo, original), [original], 'A control of the kept build');
    const run = await runner.runOnKeptBuild({ commit, label: 'kept-build' }, gate, earlier);
    controls.set(key, run?.passed === true && isDeepStrictEqual(run.tally, tally));
  }
  return controls.get(key) === true;
}
