import { cpSync, mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { findSourceLike } from '../../gates/content/ignored.ts';
import { exactly, listIgnored } from '../../git/checkout.ts';
import { listTree } from '../../git/tree.ts';
import type { Finding } from '../../protocol/findings.ts';
import { headOf } from '../../protocol/state.ts';
import { attemptPath } from '../../store/tasks/attempts.ts';
import { makeWritable } from '../../system/erase.ts';
import { codeOf, Fault, tolerating } from '../../system/errors.ts';
import { listFilesUnder, listFolder, statOf } from '../../system/files.ts';
import { isLinked } from '../../workspace/links.ts';
import { endEditing, isInPlace } from '../../workspace/pool.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { attemptFolder, type TaskRun } from '../run.ts';

/** The folders of an attempt that hold what no commit does. */
export const UNCOMMITTED = 'uncommitted';
const IGNORED = 'ignored';

/** The plain files that an attempt holds in place of a commit, from its folder. No link is followed. */
export function listKept(attempt: string): string[] {
  const filesIn = (path: string): string[] => {
    const stats = statOf(join(attempt, path));
    if (!stats?.isDirectory()) return stats?.isFile() ? [path] : [];
    return listFolder(join(attempt, path)).flatMap((name) => filesIn(`${path}/${name}`));
  };
  const patches = listFolder(attempt).filter((name) => /^submodule-\d+\.patch$/.test(name));
  return [UNCOMMITTED, IGNORED, ...patches].flatMap(filesIn);
}

/** Copies one of the workspace's files or links into a folder of the attempt. */
export function keepFile(run: TaskRun, { tree }: Workspace, path: string, folder: string): void {
  const from = join(tree, path);
  const stats = statOf(from);
  if (isLinked(tree, join(from, '..')) || !(stats?.isFile() || stats?.isSymbolicLink())) return;
  const to = join(attemptFolder(run), folder, path);
  // A link that an earlier turn left there must not lead the copy elsewhere.
  if (!isLinked(run.path, to)) tolerating(['EACCES'], () => cpSync(from, to, { verbatimSymlinks: true }));
}

/**
 * Keeps the source-like files that the executor wrote and an ignore rule covers, and says whether there are any. `edited`
 * is the tree with its edits, whose new files may have been compiled too.
 */
export async function keepIgnored(
  run: TaskRun,
  workspace: Workspace,
  exclude: readonly string[],
  edited: string | undefined,
): Promise<boolean> {
  const ignored = (await listIgnored(workspace.checkout)).filter((path) => !exclude.includes(exactly(path)));
  if (ignored.length === 0) return false;
  const tracked = [...(await listTree(run.repo.store, edited ?? headOf(run.state))).files.keys()];
  const find = (): string[] => findSourceLike(workspace.tree, ignored, tracked);
  let found: string[];
  try {
    found = find();
  } catch (error) {
    if (codeOf(error) !== 'EACCES') throw error;
    await makeWritable(workspace.tree);
    found = find();
  }
  const written = found.filter((path) => !isExcluded(path, exclude));
  for (const path of written) keepFile(run, workspace, path, IGNORED);
  return written.length > 0;
}

function isExcluded(path: string, exclude: readonly string[]): boolean {
  return path.split('/').some((_, depth, names) => exclude.includes(exactly(names.slice(0, depth + 1).join('/'))));
}

/** A doubt for each ignored file that any attempt kept, unless it is among the `committed` files by now. */
export function ignoredFindings({ services, folder, state }: TaskRun, committed: readonly string[]): Finding[] {
  const copies = new Map<string, string>();
  for (let attempt = 0; attempt <= state.attempt; attempt++) {
    const kept = join(attemptPath(services.home, folder, attempt), IGNORED);
    const paths = statOf(kept) ? listFilesUnder(kept) : [];
    for (const path of paths.toSorted()) if (statOf(join(kept, path))?.isFile()) copies.set(path, kept);
  }
  return [...copies]
    .filter(([path]) => !committed.includes(path))
    .map(([file, kept]) => ({
      kind: 'ignored_file',
      file,
      line: null,
      message: `The executor wrote this file, but an ignore rule keeps it out of the commit. A copy is in ${kept}`,
    }));
}

/** Throws if the repository or the workspace vanished while the executor worked, and says where the edits are. */
export function requireIntact(run: TaskRun, workspace: Workspace): void {
  const { lease, tree, checkout } = workspace;
  if (!statOf(run.repo.gitDir) || (isInPlace(lease) && !statOf(tree))) {
    const where = statOf(tree) ? `Its edits are in ${tree}` : 'Its edits went with the folder';
    const message = `The repository ${run.repo.root} vanished while the executor worked. ${where}`;
    throw new Fault('repo_missing', message, 'Put it back and retry, which commits them.');
  }
  if (isInPlace(lease) || (statOf(tree) && statOf(checkout.index))) return;
  const kept = !isLinked(lease.path, tree) && listFolder(tree).length > 0 && keepRemains(run, tree);
  endEditing(lease.path);
  const where = kept ? `What was left of it is in ${kept}` : "This turn's edits went with it";
  const earlier = run.state.work.branch ? `. Earlier work is on ${run.state.work.branch.name}` : '';
  throw new Fault(
    'workspace_lost',
    `The workspace ${tree} was removed while the executor worked. ${where}${earlier}`,
    'Keep cleaners away from workspaces_dir, and retry.',
  );
}

/** Copies a whole workspace into the attempt's folder, and returns where it is. */
function keepRemains(run: TaskRun, tree: string): string {
  const folder = join(attemptFolder(run), UNCOMMITTED);
  // A copy over an earlier one would replace its files, and would fail at its links or write through them.
  const kept = statOf(folder) ? mkdtempSync(join(folder, 'workspace-')) : folder;
  cpSync(tree, kept, { recursive: true, verbatimSymlinks: true });
  return kept;
}
