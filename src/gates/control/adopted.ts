import type { Adoption } from '../../ci/adopt.ts';
import type { Repo } from '../../git/repo.ts';
import type { Gate } from '../../protocol/evidence.ts';
import type { Settings } from '../../protocol/settings.ts';
import type { Base } from '../../protocol/state.ts';
import { surveyChecks } from '../../workspace/survey/checks.ts';
import type { GateRunner, Subject } from '../gate-runner.ts';
import { nameGates } from '../names.ts';
import { projectsIn } from '../selection/narrow.ts';
import { gatesOfOthers, inTheirProjects } from '../selection/projects.ts';
import { installProjects, withoutMissing, withoutUnfit } from './fitness.ts';
import { mayBeMissing } from './missing-linters.ts';
import { type Memory, type Question, Trials } from './trials.ts';

/** Lends a runner. It is asked for only if there is a gate to try. */
type WithRunner = (use: (runner: GateRunner) => Promise<Base>) => Promise<Base>;

/** How a task keeps its model from waiting for the trials. */
interface Haste {
  memory: Memory;
  /** Takes a slot at the gates, which is done only if a trial may take long. */
  inSlot: (work: () => Promise<Base>) => Promise<Base>;
}

/**
 * Tries on the base each gate that was adopted from CI. Nobody asked for those, so one that cannot run here is listed
 * as not run, and the gate whose place it took comes back. So is a detected linter that is not installed.
 */
export async function settleGates(
  repo: Repo,
  base: Base,
  settings: Settings,
  withRunner: WithRunner,
  { memory, inSlot }: Haste = { memory: 'none', inSlot: (work) => work() },
): Promise<Base> {
  if (settings.sandbox === 'read-only') return base;
  if (settings.gates) {
    const { not_run } = await surveyChecks(repo, base.commit, { named: nameGates(settings.gates) });
    return { ...base, not_run };
  }
  const isOpen = settings.sandbox === 'danger-full-access' || (settings.network === true && !hasOwnLoopback(settings));
  const others = settings.setup ? [] : await gatesOfOthers(repo, base.commit);
  const survey = (failed?: Map<string, string>): Promise<Adoption> =>
    surveyChecks(repo, base.commit, { others, failed, isOpen });
  const withGates = ({ detected_gates, not_run }: Adoption): Base => ({ ...base, detected_gates, not_run });
  const found = await survey();
  const isDoubtful = (gate: Gate): boolean => found.adopted.has(gate.name) || mayBeMissing(gate);
  const questionOf = (gate: Gate): Question => ({
    gate,
    asks: found.adopted.has(gate.name) ? 'is fit' : 'is installed',
  });
  if (!found.detected_gates.some(isDoubtful)) return withGates(found);

  return withRunner(async (runner) => {
    const subject: Subject = { commit: base.commit, label: 'base' };
    const place = (gates: Gate[]): Promise<Gate[]> => inTheirProjects(repo, base.commit, gates, settings);
    const [trials, gates] = [new Trials(runner, subject, memory), await place(found.detected_gates)];
    runner.workspace.include(projectsIn(gates));
    const outlook = await trials.foresee(gates.filter(isDoubtful).map(questionOf));
    if (outlook === 'fine') return withGates(found);
    const tryAll = async (): Promise<Base> => {
      const uninstalled = await installProjects(runner, subject, gates);
      // A failed install is reported by what follows, and says nothing about any gate.
      if (!uninstalled) return withGates(found);
      const ground = { runner, base: subject, trials, uninstalled, survey, place };
      return withGates(await withoutMissing(ground, await withoutUnfit(ground, found)));
    };
    return outlook === 'quick' ? tryAll() : inSlot(tryAll);
  });
}

/** On Linux, services keep a gate from this machine's servers even with the network open. */
function hasOwnLoopback({ services }: Settings): boolean {
  return process.platform === 'linux' && services.length > 0;
}
