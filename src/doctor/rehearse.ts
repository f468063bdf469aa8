import { settleGates } from '../gates/control/adopted.ts';
import { describeUnnamed } from '../gates/control/causes.ts';
import { refuseIfLacking } from '../gates/control/lacks.ts';
import type { GateRunner, Subject } from '../gates/gate-runner.ts';
import { needsBuildFirst } from '../gates/order.ts';
import { projectsIn } from '../gates/selection/narrow.ts';
import { inTheirProjects } from '../gates/selection/projects.ts';
import { type CommandContext, withGateRunner } from '../gates/standalone.ts';
import type { Gate } from '../protocol/evidence.ts';
import { checkSettings, type Settings, settingsOf } from '../protocol/settings.ts';
import { cureForHidden } from '../sandbox/hidden-paths.ts';
import { digest, oneLine, someOf } from '../system/text.ts';
import { gatesOf } from '../task/contract.ts';
import { commandsFor } from '../workspace/install/commands.ts';
import { openRepo } from '../workspace/open-repo.ts';
import { findBaseNotes } from '../workspace/start/base-notes.ts';
import { surveyPresentBase } from '../workspace/start/base.ts';
import { surveyProject } from '../workspace/survey/project.ts';
import { type Check, checking, failure, ok, warning } from './check.ts';
import type { Planned } from './tonight.ts';

const seconds = (ms: number): string => `${(ms / 1000).toFixed(1)}s`;

/** Installs each distinct base and runs its gates, as the night's tasks will. Also gives the programs that this takes. */
export async function rehearse(
  context: CommandContext,
  planned: readonly Planned[],
): Promise<{ checks: Check[]; programs: string[] }> {
  const distinct = new Map(
    planned.map((it) => {
      const { base, workspace, setup, copy, env, services, gates, network, sandbox } = settingsOf(
        it.task,
        context.config,
        {
          base: null,
          options: it.options ?? {},
        },
      );
      return [digest([it.location, base, workspace, setup, copy, env, services, gates, network, sandbox]), it];
    }),
  );
  const checks: Check[] = [];
  const programs: string[] = [];
  for (const each of distinct.values()) {
    checks.push(...(await checking(each.task.repo, () => rehearseOne(context, each, programs))));
  }
  return { checks, programs };
}

async function rehearseOne(
  context: CommandContext,
  { task, location, options = {}, name }: Planned,
  programs: string[],
): Promise<Check[]> {
  const { config } = context;
  const repo = await openRepo(location, config.workspaces_dir, context.signal);
  const surveyed = await surveyPresentBase(repo, location, settingsOf(task, config, { base: null, options }));
  const project = await surveyProject(repo, surveyed.commit);
  const settings = settingsOf(task, config, { base: surveyed, options });
  checkSettings(settings, config);
  const notes = (await findBaseNotes(repo, surveyed.branch, config)).map(({ message, cure }) =>
    warning(task.repo, message, cure),
  );
  if (settings.sandbox === 'read-only') return [...notes, ok(task.repo, 'Read-only, so nothing is installed or gated')];
  context.say(`Trying ${task.repo}`);
  const job = { repo, settings, taskId: name, base: surveyed, trusted: surveyed.commit };
  const base = await settleGates(repo, surveyed, settings, (use) => withGateRunner(context, job, use));
  const gates = await inTheirProjects(repo, base.commit, gatesOf(settings, base), settings);
  programs.push(
    ...project.toolchains.flatMap(({ runtime }) => runtime),
    ...gates.map(({ command }) => command.split(' ')[0] ?? ''),
  );

  const rehearsal = withGateRunner(context, job, async (runner) => {
    const began = performance.now();
    runner.workspace.include(projectsIn(gates));
    const { failed, isBare } = await runner.load({ commit: base.commit, label: 'base' });
    const setup = `${(settings.setup ?? commandsFor(repo.folder, project.toolchains, 'install')).join('; ') || 'none needed'} (${seconds(performance.now() - began)})`;
    return [
      ok(task.repo, `${base.branch ?? 'detached'} at ${base.commit.slice(0, 10)}`),
      failed
        ? failure('  setup', `\`${failed.command}\` failed`, `Read ${failed.log}.`)
        : isBare
          ? warning('  setup', setup, "A package's install script failed, so packages are installed without theirs.")
          : ok('  setup', setup),
      ...(gates.length === 0
        ? [
            warning(
              '  gates',
              'None was detected, so a PASS would rest on a review alone',
              'Name some in the task or in .intray.json.',
            ),
          ]
        : await tryGates(runner, base.commit, gates, settings, task.gates !== undefined)),
      ...(base.not_run ?? []).map((detail): Check => ({ name: '  not run', status: 'warn', detail })),
    ];
  });
  const pins = (base.unmet_pins ?? []).map((note) => warning(task.repo, note, 'Install it, or tasks go on without.'));
  return [...notes, ...pins, ...(await checking(task.repo, () => rehearsal))];
}

async function tryGates(
  runner: GateRunner,
  commit: string,
  gates: Gate[],
  settings: Settings,
  areTasksOwn: boolean,
): Promise<Check[]> {
  const subject: Subject = { commit, label: 'base' };
  const checks: Check[] = [];
  for (const [index, gate] of gates.entries()) {
    const [name, earlier] = [`  ${gate.name}`, gates.slice(0, index)];
    checks.push(
      ...(await checking(name, async () => {
        const run = await runner.runAndRemember(subject, gate, earlier);
        const timed = `${oneLine(gate.command, 80)}${gate.cwd ? ` in ${gate.cwd}` : ''} (${seconds(run.durationMs)})`;
        if (run.passed) return ok(name, timed);
        if (await needsBuildFirst(runner, subject, gate, gates)) {
          return ok(name, `${timed}, which needs the build first`);
        }
        await refuseIfLacking(runner, subject, gate, run, run);
        // A task's own gate may be red by design: making it green is the task.
        if (run.timedOut || run.failures.length === 0) {
          const { message, cure } = describeUnnamed(gate.name, run.cause, run.log);
          return (areTasksOwn ? warning : failure)(name, message, cure);
        }
        const report = areTasksOwn || settings.allow.includes('preexisting_failures') ? warning : failure;
        const detail = `${timed} fails on the base: ${someOf(run.failures, 3)}`;
        return report(
          name,
          detail,
          `${run.hidden.length > 0 ? cureForHidden(run.hidden) : 'A task passes only if it mends this, or allows preexisting_failures.'} Read ${run.log}.`,
        );
      })),
    );
  }
  return checks;
}
