import type { Adoption } from '../../ci/adopt.ts';
import type { Gate } from '../../protocol/evidence.ts';
import { oneLine } from '../../system/text.ts';
import { surveyProject } from '../../workspace/survey/project.ts';
import { ranOf } from '../counts.ts';
import type { GateRun } from '../gate-run.ts';
import type { GateRunner, Subject } from '../gate-runner.ts';
import { freeName } from '../names.ts';
import { inKnownOrder, needsBuildFirst } from '../order.ts';
import { projectsIn } from '../selection/narrow.ts';
import { findLack } from './causes.ts';
import { describeMissing, mayBeMissing } from './missing-linters.ts';
import type { Trials } from './trials.ts';

/** An installed base on which gates are tried. */
interface Ground {
  runner: GateRunner;
  base: Subject;
  trials: Trials;
  /** Why each project that could not be installed is left out. */
  uninstalled: Map<string | undefined, string>;
  /** Adopts CI's checks anew, without those that have failed. */
  survey: (failed: Map<string, string>) => Promise<Adoption>;
  place: (gates: Gate[]) => Promise<Gate[]>;
}

/** Leaves out the adopted gates that are of no use here, and brings back those that they replaced. */
export async function withoutUnfit(
  ground: Ground,
  found: Adoption,
  failed = new Map<string, string>(),
): Promise<Adoption> {
  const { runner, base, trials, uninstalled } = ground;
  const gates = await ground.place(found.detected_gates);
  const known = failed.size;
  const displaced = new Map<string, Gate>();
  for (const gate of gates) {
    const key = found.adopted.get(gate.name);
    if (!key) continue;
    const findTrouble = async (): Promise<string | Gate | undefined> =>
      (await whyUnfit(runner, base, gate, gates)) ?? findDisplacedTests(runner, base, gate, gates);
    const trouble = uninstalled.get(gate.project) ?? (await trials.troubleWith({ gate, asks: 'is fit' }, findTrouble));
    if (typeof trouble === 'string') failed.set(key, trouble);
    else if (trouble) displaced.set(gate.name, trouble);
  }
  if (failed.size > known) return withoutUnfit(ground, await ground.survey(failed), failed);
  const detected_gates = found.detected_gates.flatMap((gate) => {
    const tests = displaced.get(gate.name);
    return tests ? [tests, { ...gate, name: freeName(gate.name, gates) }] : gate;
  });
  return { ...found, detected_gates };
}

/** CI's command may only compile the tests, or run a few. Then the detected gate that it replaced must stay beside it. */
async function findDisplacedTests(
  runner: GateRunner,
  base: Subject,
  gate: Gate,
  gates: Gate[],
): Promise<Gate | undefined> {
  const { gates: detected } = await surveyProject(runner.workspace.repo, base.commit);
  const displaced = detected.find(({ name }) => name === gate.name);
  if (displaced?.kind !== 'test' || displaced.command === gate.command) return undefined;
  const ordered = await inKnownOrder(runner, gates);
  const runAt = (place: Gate, tests: Gate): Promise<GateRun> =>
    runner.baseline(base, tests, ordered.slice(0, ordered.indexOf(place)));
  let inCi = 0;
  for (const each of ordered.filter(({ kind }) => kind === 'test')) inCi += ranOf((await runAt(each, each)).tally);
  const { passed, tally } = await runAt(gate, displaced);
  // Tests that fail here may be left out of CI for that reason, and are better only than none.
  const isBetter = inCi === 0 ? passed || !!tally?.passed : passed && ranOf(tally) > inCi;
  return isBetter ? displaced : undefined;
}

/** Leaves out the detected linters that are not installed. */
export async function withoutMissing({ runner, base, trials }: Ground, found: Adoption): Promise<Adoption> {
  let { detected_gates, not_run } = found;
  for (const gate of detected_gates.filter((each) => mayBeMissing(each) && !found.adopted.has(each.name))) {
    const line = await trials.troubleWith({ gate, asks: 'is installed' }, () => describeMissing(runner, base, gate));
    if (!line) continue;
    detected_gates = detected_gates.filter((each) => each !== gate);
    not_run = [line, ...(not_run ?? [])];
  }
  return { ...found, detected_gates, not_run };
}

/**
 * Installs the base with the other projects that these gates run in, and says why those that fail are left out.
 * Undefined if the task's own install fails.
 */
export async function installProjects(
  runner: GateRunner,
  base: Subject,
  gates: Gate[],
): Promise<Map<string | undefined, string> | undefined> {
  const failureWith = async (projects: string[]): Promise<string | undefined> => {
    runner.workspace.include(projects);
    return (await runner.load(base)).failed?.command;
  };
  const projects = projectsIn(gates);
  const reasons = new Map<string | undefined, string>();
  if (!(await failureWith(projects))) return reasons;
  if (projects.length === 0 || (await failureWith([]))) return undefined;
  for (const project of projects) {
    const command = await failureWith([project]);
    if (command) reasons.set(project, `its project cannot be installed here (\`${oneLine(command, 80)}\` fails)`);
  }
  await failureWith(projects.filter((project) => !reasons.has(project)));
  return reasons;
}

/** A gate is of use if it passes, or if its failures have names by which a change can be compared. */
export async function whyUnfit(
  runner: GateRunner,
  base: Subject,
  gate: Gate,
  gates: Gate[],
): Promise<string | undefined> {
  const ordered = await inKnownOrder(runner, gates);
  const run = await runner.baseline(base, gate, ordered.slice(0, ordered.indexOf(gate)));
  if (run.passed || (await needsBuildFirst(runner, base, gate, ordered))) return undefined;
  const isLacking = findLack(gate, run, run, runner.workspace.settings) !== undefined;
  const isComparable = !run.timedOut && run.failures.length > 0 && (gate.kind !== 'test' || !!run.tally?.passed);
  if (isComparable && !isLacking) return undefined;
  const cause = oneLine(Object.values(run.obstacles).find(Boolean) ?? run.cause, 160);
  return `${isLacking ? 'it cannot run here' : 'it fails on the base here'} (${cause})`;
}
