import { join } from 'node:path';
import { findDroppedWork } from '../../gates/content/dropped.ts';
import { inspectContent } from '../../gates/content/inspect.ts';
import { inspectChange } from '../../gates/integrity/inspect.ts';
import { publish } from '../../git/branch.ts';
import { writeTree } from '../../git/checkout.ts';
import { listChanges, readDiffstat, writePatch } from '../../git/diff.ts';
import { git } from '../../git/git.ts';
import { findHandMade } from '../../git/history/hand-made.ts';
import { commitTree, treeOf } from '../../git/repo.ts';
import { unlessKilled } from '../../git/running/deadline.ts';
import { overlay, snapshot } from '../../git/snapshot.ts';
import { stage, type Staging } from '../../git/stage.ts';
import { baseOf, type Change, commitOf, evidenceOf, headOf } from '../../protocol/state.ts';
import { PATCH } from '../../store/tasks/attempts.ts';
import { Fault } from '../../system/errors.ts';
import { statOf } from '../../system/files.ts';
import { oneLine, plural } from '../../system/text.ts';
import { hold } from '../../workspace/holds.ts';
import { readIgnored, recordIgnored, recordOriginals } from '../../workspace/in-place/originals.ts';
import { isLinked } from '../../workspace/links.ts';
import { openedTree } from '../../workspace/opened.ts';
import { type Editing, endEditing, isInPlace, readEditing } from '../../workspace/pool.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { attemptFolder, readKnownSecrets, type TaskRun } from '../run.ts';
import { guardedGates } from '../suite.ts';
import { commitMessage } from './commit-message.ts';
import { ignoredFindings, keepFile, keepIgnored, requireIntact, UNCOMMITTED } from './uncommitted.ts';
import { withUndone } from './undone.ts';

/** Holds the user's folder as an in-place turn finds it, and returns that commit. */
export async function snapshotBeforeTurn(run: TaskRun, exclude: readonly string[]): Promise<string> {
  const turn = run.state.work.commits.length;
  await recordIgnored(run.repo, run.path);
  const tracked = commitOf(run.state) ?? undefined;
  const tree = await snapshot(run.repo, exclude, { withHidden: true, tracked, leaveOut: readIgnored(run.path) });
  await recordOriginals(run.repo, run.path, turn, tree);
  const commit = await commitTree(run.repo, tree, [], 'The folder before a turn');
  await hold(run, `before-${turn}`, commit);
  return commit;
}

/** Commits whatever the executor has edited, finished or not, and frees the workspace of it. */
export async function saveEdits(
  run: TaskRun,
  workspace: Workspace,
  { isRescue = false, message }: { isRescue?: boolean; message?: string } = {},
): Promise<void> {
  requireIntact(run, workspace);
  const editing = readEditing(workspace.lease.path);
  if (!editing) return;
  const refused = new Set<string>();
  const onRefused = (path: string, why: string): void => {
    refused.add(why);
    keepFile(run, workspace, path, UNCOMMITTED);
  };
  const tree = await editedTree(run, workspace, editing, { isRescue, onRefused });
  const hasIgnored = !isInPlace(workspace.lease) && (await keepIgnored(run, workspace, editing.exclude, tree));
  const isSame = tree === undefined || (isRescue && tree === (await treeOf(run.repo, headOf(run.state))));
  const commit = isSame ? undefined : await commitWork(run, tree, { message });
  if (hasIgnored && !commit) run.record({ type: 'change_read', change: await readChange(run, headOf(run.state)) });
  if (commit && refused.size === 0) workspace.committedAs(commit);
  const stray = await saveSubmoduleEdits(run, workspace);
  endEditing(workspace.lease.path);
  if (refused.size > 0) {
    throw new Fault(
      'git_failed',
      `git refused ${plural(refused.size, 'file')}: ${oneLine([...refused].join(' '), 1000)}`,
      `The rest is committed. Those are kept in ${join(attemptFolder(run), UNCOMMITTED)}.`,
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
  if (commit && !run.state.work.change) run.record({ type: 'change_read', change: await readChange(run, commit) });
  const workspace = run.state.work.base && (await run.workspaces.unsaved(run.job));
  if (!workspace) return;
  requireIntact(run, workspace);
  if (!isInPlace(workspace.lease)) await workspace.recallSubmodules(headOf(run.state));
  await saveEdits(run, workspace, { isRescue: true });
}

/** Makes `tree` the task's one commit on its base, or on the commits that it has adopted. `message` is the one that the executor has just proposed. */
export async function commitWork(
  run: TaskRun,
  tree: string,
  { isLockfileUpdate = false, message }: { isLockfileUpdate?: boolean; message?: string } = {},
): Promise<string> {
  const commit = await commitTree(
    run.repo,
    tree,
    [run.state.work.adopted ?? baseOf(run.state).commit],
    commitMessage(run, message),
  );
  await hold(run, `commit-${run.state.work.commits.length}`, commit);
  run.record({ type: 'committed', commit, change: await readChange(run, commit), isLockfileUpdate });
  await publishWork(run, commit);
  return commit;
}

/**
 * Gives the executor's message to a commit that was made without it, as after a crash or a turn with no result. A commit
 * that has been judged stays as it is: a new one would void the evidence, and look like progress.
 */
export async function rewordWork(run: TaskRun, message: string): Promise<void> {
  const [commit, { in_place, resolves }] = [commitOf(run.state), baseOf(run.state)];
  if (!commit || evidenceOf(run.state) || in_place || resolves) return;
  const current = await git(run.repo.store, ['cat-file', 'commit', commit]);
  if (!current.endsWith(`\n\n${commitMessage(run, message)}`)) await commitWork(run, `${commit}^{tree}`, { message });
}

/** Puts the commit on the task's branch, and its patch with the attempt. */
export async function publishWork(run: TaskRun, commit: string): Promise<void> {
  const patch = join(attemptFolder(run), PATCH);
  // A fleet's commits are made elsewhere, and are first held here.
  await hold(run, `commit-${run.state.work.commits.lastIndexOf(commit)}`, commit);
  const [name] = await Promise.all([
    branchFor(run, commit),
    writePatch(run.repo, baseOf(run.state).commit, commit, patch),
  ]);
  run.record({ type: 'published', name, commit });
  run.published = { commit, patch };
}

/** A branch that the user has gone on with keeps its name, so that their commits are found and adopted. */
async function branchFor({ repo, folder, path, state }: TaskRun, commit: string): Promise<string> {
  const { branch, commits } = state.work;
  if (branch?.commit === commit && (await findHandMade(repo, state))) return branch.name;
  return publish(repo, folder, commit, commits, openedTree(repo, path));
}

export async function describeChange(run: TaskRun, commit: string): Promise<Change> {
  const changes = await listChanges(run.repo, baseOf(run.state).commit, commit);
  const findings = await inspectChange(run.repo, baseOf(run.state).commit, changes, await guardedGates(run, commit));
  const content = await inspectContent(
    run.repo,
    { base: baseOf(run.state).commit, commit, changes },
    readKnownSecrets(run),
  );
  const { resolves } = baseOf(run.state);
  if (resolves) {
    findings.push(...(await findDroppedWork(run.repo, resolves, run.state.work.commits[0] ?? commit, commit)));
  }
  // A finding quotes its line, which may be the one with the secret.
  const withSecrets = new Set(content.filter(({ kind }) => kind === 'secret').map(({ file }) => file));
  const unquoted = findings.map((finding) =>
    withSecrets.has(finding.file)
      ? { ...finding, message: `Found ${finding.kind}, which is not quoted, since the file holds a secret` }
      : finding,
  );
  const diffstat = await readDiffstat(run.repo, baseOf(run.state).commit, commit);
  return { files: changes.map(({ path }) => path), diffstat, findings: [...unquoted, ...content] };
}

async function readChange(run: TaskRun, commit: string): Promise<Change> {
  const change = await withUndone(run, commit, await describeChange(run, commit));
  return { ...change, findings: [...change.findings, ...ignoredFindings(run, change.files)] };
}

async function editedTree(
  run: TaskRun,
  workspace: Workspace,
  { from, exclude }: Editing,
  { isRescue, onRefused }: Staging & { isRescue: boolean },
): Promise<string | undefined> {
  if (!isInPlace(workspace.lease)) {
    const { checkout } = workspace;
    const stageEdits = (): Promise<string | undefined> => stage(checkout, exclude, { mayAlter: true, onRefused });
    // No ref holds what is only staged, so `git gc` may have pruned it. Staging from the start writes it again.
    const stageAfresh = async (): Promise<string> => {
      await git(checkout, ['read-tree', '--reset', from]);
      return (await stageEdits()) ?? writeTree(checkout);
    };
    return isRescue ? stageAfresh() : stageEdits().catch(unlessKilled(stageAfresh));
  }
  // Only what changed while the executor ran is the task's; the user may have edited the folder between its attempts.
  const leaveOut = readIgnored(run.path);
  const now = await snapshot(run.repo, exclude, { withHidden: true, tracked: from, leaveOut, onRefused });
  return now === (await treeOf(run.repo, from)) ? undefined : overlay(run.repo, headOf(run.state), from, now);
}

async function saveSubmoduleEdits(run: TaskRun, workspace: Workspace): Promise<string | undefined> {
  let saved: string | undefined;
  for (const [index, { commit, checkout }] of workspace.submodules.entries()) {
    if (isLinked(workspace.tree, checkout.cwd)) continue;
    if (!statOf(checkout.cwd)?.isDirectory()) continue;
    // An agent that died may have staged the edits already.
    await git(checkout, ['read-tree', '--reset', commit]);
    const tree = await stage(checkout, [], { mayAlter: true });
    if (!tree) continue;
    saved = attemptFolder(run);
    await writePatch({ store: checkout }, commit, tree, join(saved, `submodule-${index + 1}.patch`));
  }
  return saved;
}
