import { settleGates } from '../gates/control/adopted.ts';
import { installProjects, whyUnfit } from '../gates/control/fitness.ts';
import type { GateRunner, Subject } from '../gates/gate-runner.ts';
import { needsBuildFirst } from '../gates/order.ts';
import { findSuite } from '../gates/selection/suite.ts';
import { type CommandContext, withGateRunner } from '../gates/standalone.ts';
import type { Gate } from '../protocol/evidence.ts';
import { checkSettings, settingsOf } from '../protocol/settings.ts';
import type { Base } from '../protocol/state.ts';
import { locate } from '../store/intake/locate.ts';
import { openRepo } from '../workspace/open-repo.ts';
import { surveyPresentBase } from '../workspace/start/base.ts';
import { surveyProject } from '../workspace/survey/project.ts';

/** What a task in this folder would find, as the content of a `.intray.json`. */
export async function describeProject(
  context: CommandContext,
  folder: string,
): Promise<{ options: Base['project']; not_run: string[] }> {
  const { config } = context;
  const location = await locate(folder);
  const repo = await openRepo(location, config.workspaces_dir, context.signal);
  // The user's folder is read as it is now, since the file is committed with whatever else is new there.
  const task = { repo: folder, base: 'working-tree', workspace: 'isolated' } as const;
  const surveyed = await surveyPresentBase(repo, location, settingsOf(task, config));
  const { gates: _named, ...settings } = settingsOf(task, config, { base: surveyed, options: {} });
  checkSettings(settings, config);
  const job = { repo, settings, taskId: 'init', base: surveyed, trusted: surveyed.commit };
  const base = await settleGates(repo, surveyed, settings, (use) => withGateRunner(context, job, use));

  // Named gates are never added to, so they must hold all that any change could need.
  const { commit, detected_gates: own } = base;
  const changed = [...(await surveyProject(repo, commit)).files.keys()];
  const suite = await findSuite({ repo, base: commit, commit, own, installsOthers: !settings.setup, changed });
  const others = suite.gates.filter(
    ({ project, name }) => project !== undefined && !own.some((it) => it.name === name),
  );
  const unfit =
    others.length === 0
      ? new Map<Gate, string>()
      : await withGateRunner(context, job, (runner) => findUnfit(runner, commit, others));
  const gates = suite.gates.filter((gate) => !unfit.has(gate));
  const leftOut = [...unfit].map(([{ command, cwd }, reason]) => `\`${command}\` in ${cwd} is not run: ${reason}.`);

  // Named gates run in the order given, so the order that a task would find by trying has to be written down.
  const [first] = gates;
  const build = gates.find(({ kind }) => kind === 'build');
  const isBuildFirst =
    first?.kind === 'typecheck' &&
    build !== undefined &&
    (await withGateRunner(context, job, (runner) =>
      needsBuildFirst(runner, { commit: base.commit, label: 'base' }, first, gates),
    ));
  const ordered = isBuildFirst ? [build, ...gates.filter((gate) => gate !== build)] : gates;
  return {
    // An empty list would keep out the gates that the project gets later.
    options: { ...base.detected, ...base.project, gates: ordered.length > 0 ? ordered.map(toSpec) : undefined },
    not_run: [...(base.not_run ?? []), ...leftOut],
  };
}

/** Written down, a gate of another project would stop every task if it cannot run here. */
async function findUnfit(runner: GateRunner, commit: string, gates: Gate[]): Promise<Map<Gate, string>> {
  const base: Subject = { commit, label: 'base' };
  const uninstalled = await installProjects(runner, base, gates);
  const unfit = new Map<Gate, string>();
  for (const gate of gates) {
    const reason = uninstalled?.get(gate.project) ?? (await whyUnfit(runner, base, gate, gates));
    if (reason) unfit.set(gate, reason);
  }
  return unfit;
}

function toSpec({ name, kind, command, cwd, env }: Gate): Omit<Gate, 'timeout_seconds'> {
  return { name, kind, command, cwd, env };
}
