import { readProjectSetup } from '../../backends/codex/config.ts';
import { isLockfile } from '../../ecosystems/index.ts';
import { applyChange } from '../../git/merge.ts';
import type { Repo } from '../../git/repo.ts';
import { overlay } from '../../git/snapshot.ts';
import type { Clash } from '../../protocol/clash.ts';
import type { Base } from '../../protocol/state.ts';
import type { TaskEvent } from '../../task/events.ts';
import { hold } from '../../workspace/holds.ts';
import { openRepo } from '../../workspace/open-repo.ts';
import { type Start, surveyBase } from '../../workspace/start/base.ts';
import { findMissingHistory, readLocalInstructions } from '../../workspace/start/local-files.ts';
import { surveyProject } from '../../workspace/survey/project.ts';
import { requireSandbox } from '../asking/ask-model.ts';
import { tryGatesOnBase } from '../base-gates.ts';
import type { TaskRun } from '../run.ts';
import { readSubjects } from '../saving/commit-message.ts';
import { commitWork } from '../saving/save.ts';
import { adopt } from './adopt.ts';
import { readyWorkspace } from './execute.ts';
import { findStart } from './start.ts';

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
