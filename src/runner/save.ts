import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { inspectContent } from '../gates/content/inspect.ts';
import { inspectChange } from '../gates/integrity/inspect.ts';
import { publish } from '../git/branch.ts';
import { stage, type Staging, writeTree } from '../git/checkout.ts';
import { diffstatOf, listChanges, writePatch } from '../git/diff.ts';
import { commitTree, treeOf } from '../git/repo.ts';
import { overlay, snapshot } from '../git/snapshot.ts';
import { baseOf, type Change, commitOf, headOf } from '../protocol/state.ts';
import { PATCH } from '../store/tasks/attempts.ts';
import { Fault, tolerating } from '../system/errors.ts';
import { statOf } from '../system/files.ts';
import { oneLine, paragraphs, plural, titleOf } from '../system/text.ts';
import { gatesOf } from '../task/contract.ts';
import { isLinked } from '../workspace/links.ts';
import { type Editing, endEditing, isInPlace, readEditing } from '../workspace/pool.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { attemptFolder, readKnownSecrets, type TaskRun } from './run.ts';

/** Commits whatever the executor has edited, finished or not, and frees the workspace of it. */
export async function saveEdits(run: TaskRun, workspace: Workspace, { isRescue = false } = {}): Promise<void> {
  const editing = readEditing(workspace.lease.path);
  if (!editing) return;
  const refused: string[] = [];
  const onRefused = (path: string, why: string): void => {
    refused.push(why);
    const from = join(workspace.tree, path);
    if (isLinked(workspace.tree, from) || !statOf(from)?.isFile()) return;
    tolerating(['EACCES'], () => cpSync(from, join(attemptFolder(run), 'uncommitted', path)));
  };
  const tree = await editedTree(run, workspace, editing, { isRescue, onRefused });
  const isSame = tree === undefined || (isRescue && tree === (await treeOf(run.repo, headOf(run.state))));
  const commit = isSame ? undefined : await commitWork(run, tree);
  if (commit && refused.length === 0) workspace.committedAs(commit);
  const stray = await saveSubmoduleEdits(run, workspace);
  endEditing(workspace.lease.path);
  if (refused.length > 0) {
    throw new Fault(
      'git_failed',
      `git refused ${plural(refused.length, 'file')}: ${oneLine(refused.join(' '), 1000)}`,
      `The rest is committed. Those are kept in ${join(attemptFolder(run), 'uncommitted')}.`,
    );
  }
  if (stray) {
    throw new Fault(
      'submodule_edited',
      `The executor edited a submodule, which one commit cannot hold. Those edits are in ${stray}`,
      "Give the submodule's own repository a task.",
    );
  }
}

/** Saves the edits that a dead agent left in a workspace, and asks git what a rebuilt state does not know. */
export async function rescueEdits(run: TaskRun): Promise<void> {
  const commit = commitOf(run.state);
  if (commit && !run.state.work.change) run.record({ type: 'change_read', change: await describeChange(run, commit) });
  const workspace = run.state.work.base && (await run.workspaces.unsaved(run.job));
  if (workspace) await saveEdits(run, workspace, { isRescue: true });
}

/** Makes `tree` the task's one commit on its base. */
export async function commitWork(run: TaskRun, tree: string, { isLockfileUpdate = false } = {}): Promise<string> {
  const { prompt, task_id } = run.task;
  const [subject, whole] = [titleOf(prompt, 72), titleOf(prompt, 2000)];
  const commit = await commitTree(
    run.repo,
    tree,
    [baseOf(run.state).commit],
    paragraphs(subject, whole !== subject && whole, `Intray-Task: ${oneLine(task_id, 1000)}`),
  );
  run.record({ type: 'committed', commit, change: await describeChange(run, commit), isLockfileUpdate });
  await publishWork(run, commit);
  return commit;
}

/** Puts the commit on the task's branch, and its patch with the attempt. */
export async function publishWork(run: TaskRun, commit: string): Promise<void> {
  const patch = join(attemptFolder(run), PATCH);
  const [name] = await Promise.all([
    publish(run.repo, run.folder, commit, run.state.work.commits),
    writePatch(run.repo, baseOf(run.state).commit, commit, patch),
  ]);
  run.record({ type: 'published', name, commit });
  run.published = { commit, patch };
}

export async function describeChange(run: TaskRun, commit: string): Promise<Change> {
  const changes = await listChanges(run.repo, baseOf(run.state).commit, commit);
  const findings = await inspectChange(
    run.repo,
    baseOf(run.state).commit,
    changes,
    gatesOf(run.settings, run.state.work.base),
  );
  const content = await inspectContent(
    run.repo,
    { base: baseOf(run.state).commit, commit, changes },
    readKnownSecrets(run),
  );
  return { files: changes.map(({ path }) => path), diffstat: diffstatOf(changes), findings: [...findings, ...content] };
}

async function editedTree(
  run: TaskRun,
  workspace: Workspace,
  { from, exclude }: Editing,
  { isRescue, onRefused }: Staging & { isRescue: boolean },
): Promise<string | undefined> {
  // An agent that died may have staged the edits already.
  if (!isInPlace(workspace.lease)) {
    return (
      (await stage(workspace.checkout, exclude, { unnest: true, onRefused })) ??
      (isRescue ? writeTree(workspace.checkout) : undefined)
    );
  }
  // Only what changed while the executor ran is the task's; the user may have edited the folder between its attempts.
  const now = await snapshot(run.repo, exclude, { onRefused });
  return now === from ? undefined : overlay(run.repo, headOf(run.state), from, now);
}

async function saveSubmoduleEdits(run: TaskRun, workspace: Workspace): Promise<string | undefined> {
  let saved: string | undefined;
  for (const [index, { commit, checkout }] of workspace.submodules.entries()) {
    if (isLinked(workspace.tree, checkout.cwd)) continue;
    const tree = await stage(checkout, []);
    if (!tree) continue;
    saved = attemptFolder(run);
    await writePatch({ store: checkout }, commit, tree, join(saved, `submodule-${index + 1}.patch`));
  }
  return saved;
}
