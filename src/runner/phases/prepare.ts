import { join } from 'node:path';
import { readProjectSetup } from '../../backends/codex/config.ts';
import { isLockfile } from '../../ecosystems/index.ts';
import { settleGates } from '../../gates/control/adopted.ts';
import { findMarked, hasMarks, lookAgain } from '../../gates/control/lacks.ts';
import { GateRunner, type Subject } from '../../gates/gate-runner.ts';
import { applyChange } from '../../git/merge.ts';
import type { Repo } from '../../git/repo.ts';
import { overlay } from '../../git/snapshot.ts';
import type { Clash } from '../../protocol/clash.ts';
import { type Base, baseOf } from '../../protocol/state.ts';
import { Fault } from '../../system/errors.ts';
import { digest } from '../../system/text.ts';
import { gatesOf } from '../../task/contract.ts';
import type { TaskEvent } from '../../task/events.ts';
import { hold } from '../../workspace/holds.ts';
import { provisionForModel } from '../../workspace/install/provision.ts';
import { openRepo } from '../../workspace/open-repo.ts';
import { checkServices } from '../../workspace/services/services.ts';
import { servicesOf } from '../../workspace/services/variables.ts';
import { type Start, surveyBase } from '../../workspace/start/base.ts';
import { findMissingHistory, readLocalInstructions } from '../../workspace/start/local-files.ts';
import { surveyProject } from '../../workspace/survey/project.ts';
import { requireSandbox } from '../asking/ask-model.ts';
import { attemptFolder, type TaskRun } from '../run.ts';
import { readSubjects } from '../saving/commit-message.ts';
import { commitWork } from '../saving/save.ts';
import { adopt } from './adopt.ts';
import { readyWorkspace } from './execute.ts';
import { findStart } from './start.ts';

const TO_MEND = 'No model was called. If this task is to mend the gate, retry it with a note (--text) that says so.';

/** Pins the base, and installs it before any model is paid for. */
export async function prepare(run: TaskRun): Promise<TaskEvent> {
  const { config, delegate } = run.services;
  await openRepo(run.task.accepted.location, config.workspaces_dir, run.signal);
  if (run.state.work.adopting) return adopt(run, run.state.work.adopting);
  // The folder is claimed first, so that the snapshot is not of another task's half-made edits.
  if (run.settings.workspace === 'in_place') await run.workspaces.editable(run.job);
  const start = await findStart(run);
  await hold(run, `commit-${run.state.work.commits.length}`, start.commit);
  const base = { ...(await surveyBase(run.repo, start, run.settings)), ...(await surveyClone(run.repo, start)) };
  run.record({ type: 'base_pinned', base });
  if (base.resolves) await commitMerge(run, base.resolves);
  if (!delegate) {
    await requireSandbox(run);
    await tryGatesOnBase(run);
    await readyWorkspace(run);
  }
  return { type: 'prepared' };
}

/** Blocks the task if one of its services does not start on the base. */
async function requireServices(run: TaskRun): Promise<void> {
  if (servicesOf(run.settings).length === 0) return;
  const { commit, trusted } = baseOf(run.state);
  const workspace = await run.workspaces.pooled(run.job);
  await provisionForModel(workspace, { commit, trusted, log: join(attemptFolder(run), 'setup.log') });
  await checkServices(workspace, join(attemptFolder(run), 'services.log'));
}

/** Leaves out the adopted gates that cannot run on this machine, and blocks the task if another is known not to. */
export async function tryGatesOnBase(run: TaskRun): Promise<void> {
  await requireServices(run);
  const base = baseOf(run.state);
  const settled = await settleGates(run.repo, base, run.settings, async (use) => {
    run.record({ type: 'activity', words: "Trying CI's checks on the base" });
    const runner = new GateRunner(await run.workspaces.pooled(run.job), base.trusted, attemptFolder(run));
    return run.services.gateSlots.take(run.signal, () => use(runner));
  });
  const { detected_gates, not_run } = settled;
  if (digest(settled) !== digest(base)) run.record({ type: 'gates_settled', gates: { detected_gates, not_run } });
  await refuseIfStillLacking(run);
}

/** Blocks the task if a gate that lacked a tool, service, host or path on this base still does. */
async function refuseIfStillLacking(run: TaskRun): Promise<void> {
  // The task may be the one that mends the gate, which its lead says with a note.
  if (run.state.lead.notes.length > 0 || !hasMarks(run.repo)) return;
  const base = baseOf(run.state);
  const subject: Subject = { commit: base.commit, label: 'base' };
  const gates = gatesOf(run.settings, base);
  const runner = new GateRunner(await run.workspaces.pooled(run.job), base.trusted, attemptFolder(run));
  for (const gate of await findMarked(runner, subject, gates)) {
    const earlier = gates.slice(0, gates.indexOf(gate));
    const lack = await run.services.gateSlots.take(run.signal, () => lookAgain(runner, subject, gate, earlier));
    if (lack) throw new Fault(lack.code, lack.message, `${lack.cure} ${TO_MEND}`);
  }
}

/** A resolution starts from git's merge. A lockfile is not merged by hand: the gates' install brings it up to date. */
async function commitMerge(run: TaskRun, { from, to, onto, tip, conflicts }: Clash): Promise<void> {
  const { tree } = await applyChange(run.repo, from, to, onto, tip);
  const lockfiles = conflicts.filter(isLockfile);
  await commitWork(run, lockfiles.length > 0 ? await overlay(run.repo, tree, tree, onto, lockfiles) : tree);
}

/** What the user's own folder adds to the base. It is read once, so that no model's edit can change it. */
async function surveyClone(repo: Repo, { commit, trusted }: Start): Promise<Partial<Base>> {
  const { settings, instructionFiles } = readProjectSetup(repo.root, repo.folder);
  const { files } = await surveyProject(repo, commit);
  const instructions = readLocalInstructions(repo, files, [...instructionFiles, 'CLAUDE.md', 'CLAUDE.local.md']);
  return {
    ...(instructions.length > 0 && { instructions }),
    ...(Object.keys(settings).length > 0 && { codex_settings: settings }),
    history: findMissingHistory(repo),
    subjects: await readSubjects(repo, trusted),
  };
}
