import type { Repo } from '../../git/repo.ts';
import type { Gate } from '../../protocol/evidence.ts';
import type { Settings } from '../../protocol/settings.ts';
import type { Base } from '../../protocol/state.ts';
import { oneLine } from '../../system/text.ts';
import { surveyChecks } from '../../workspace/survey/checks.ts';
import type { GateRunner, Subject } from '../gate-runner.ts';
import { nameGates } from '../names.ts';
import { inKnownOrder, needsBuildFirst } from '../order.ts';
import { projectsIn } from '../selection/narrow.ts';
import { gatesOfOthers, inTheirProjects } from '../selection/projects.ts';
import { findLack } from './causes.ts';
import { describeMissing, mayBeMissing } from './missing-linters.ts';

/** Lends a runner. It is asked for only if there is a gate to try. */
type WithRunner = (use: (runner: GateRunner) => Promise<Base>) => Promise<Base>;

/**
 * Tries on the base each gate that was adopted from CI. Nobody asked for those, so one that cannot run here is listed
 * as not run, and the gate whose place it took comes back. So is a detected linter that is not installed.
 */
export async function settleGates(repo: Repo, base: Base, settings: Settings, withRunner: WithRunner): Promise<Base> {
  if (settings.sandbox === 'read-only') return base;
  if (settings.gates) {
    const { not_run } = await surveyChecks(repo, base.commit, { named: nameGates(settings.gates) });
    return { ...base, not_run };
  }
  const isOpen = settings.sandbox === 'danger-full-access' || (settings.network === true && !hasOwnLoopback(settings));
  const others = settings.setup ? [] : await gatesOfOthers(repo, base.commit);
  let found = await surveyChecks(repo, base.commit, { others, isOpen });
  const settled = (): Base => ({ ...base, detected_gates: found.detected_gates, not_run: found.not_run });
  if (found.adopted.size === 0 && !found.detected_gates.some(mayBeMissing)) return settled();
  return withRunner(async (runner) => {
    const subject: Subject = { commit: base.commit, label: 'base' };
    const place = (gates: Gate[]): Promise<Gate[]> => inTheirProjects(repo, base.commit, gates, settings);
    const uninstalled = await installProjects(runner, subject, await place(found.detected_gates));
    // A failed install is reported by what follows, and says nothing about any gate.
    if (!uninstalled) return settled();
    const failed = new Map<string, string>();
    for (;;) {
      const gates = await place(found.detected_gates);
      const known = failed.size;
      for (const gate of gates) {
        const key = found.adopted.get(gate.name);
        const reason = key && (uninstalled.get(gate.project) ?? (await whyUnfit(runner, subject, gate, gates)));
        if (key && reason) failed.set(key, reason);
      }
      if (failed.size === known) break;
      found = await surveyChecks(repo, base.commit, { others, failed, isOpen });
    }
    for (const gate of found.detected_gates.filter((each) => mayBeMissing(each) && !found.adopted.has(each.name))) {
      const line = await describeMissing(runner, subject, gate);
      if (!line) continue;
      found.detected_gates = found.detected_gates.filter((each) => each !== gate);
      found.not_run = [line, ...(found.not_run ?? [])];
    }
    return settled();
  });
}

/** On Linux, services keep a gate from this machine's servers even with the network open. */
function hasOwnLoopback({ services }: Settings): boolean {
  return process.platform === 'linux' && services.length > 0;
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
  const isComparable = !run.timedOut && run.failures.length > 0 && (gate.kind !== 'test' || run.tally?.passed !== 0);
  if (isComparable && !isLacking) return undefined;
  const cause = oneLine(Object.values(run.obstacles).find(Boolean) ?? run.cause, 160);
  return `${isLacking ? 'it cannot run here' : 'it fails on the base here'} (${cause})`;
}
