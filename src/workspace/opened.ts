import { cpSync, renameSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { git, tryGit } from '../git/git.ts';
import type { Repo } from '../git/repo.ts';
import { erase } from '../system/erase.ts';
import { codeOf, Fault, messageOf } from '../system/errors.ts';
import { listFolder, listPaths, makeFolder, remove, statOf, writeAtomic } from '../system/files.ts';
import { capture } from '../system/process/capture.ts';
import { systemProgram } from '../system/process/programs.ts';
import { digest } from '../system/text.ts';
import { setupFault } from './install/commands.ts';
import { checkOut, provision, type Target } from './install/provision.ts';
import type { Workspace } from './workspace.ts';

// The checkout that `intray open` gives the user. It is installed like a workspace, in the sandbox and at its final path,
// and then becomes a git worktree. Its lease has no number, so no task takes it and housekeeping never empties it.

/** Written once the checkout is the user's. From then on nothing here resets it. */
const HANDED_OVER = 'handed-over';

/** Several homes may work on one repository, with tasks of the same name. */
export function openedLease({ pool }: Repo, taskPath: string): string {
  return join(pool, 'open', `${basename(taskPath)}-${digest([dirname(taskPath)], 6)}`);
}

export function openedTree(repo: Repo, taskPath: string): string {
  return join(openedLease(repo, taskPath), 'tree');
}

export function isHandedOver(lease: string): boolean {
  return statOf(join(lease, HANDED_OVER)) !== undefined && listFolder(join(lease, 'tree')).length > 0;
}

/** Clears what an `open` that died has left, or git's record of a checkout that the user has deleted. */
export async function clearOpened({ repo, lease, tree }: Workspace): Promise<void> {
  remove(join(lease.path, HANDED_OVER));
  for (const path of listPaths(lease.path, /^(?!claims$)/)) await erase(path);
  await tryGit({ cwd: repo.gitDir, signal: repo.signal }, ['worktree', 'remove', '--force', tree]);
}

/** Makes the checkout of `branch`, which is at `target`. Returns what went wrong with the install, if anything did. */
export async function createOpened(workspace: Workspace, branch: string, target: Target): Promise<string | undefined> {
  const { repo, lease, tree, checkout } = workspace;
  const [dotGit, link] = [join(tree, '.git'), join(lease.path, 'git-link')];
  try {
    await git({ cwd: repo.gitDir, signal: repo.signal }, [
      'worktree',
      'add',
      '--no-checkout',
      makeFolder(tree),
      branch,
    ]);
    const index = await git({ cwd: tree }, ['rev-parse', '--path-format=absolute', '--git-path', 'index']);
    // The install sees only a workspace's view of git, and so cannot reach the user's config or hooks.
    renameSync(dotGit, link);
    const problem = await install(workspace, target);
    await unshare(workspace);
    await erase(dotGit);
    cpSync(checkout.index, index, { preserveTimestamps: true });
    renameSync(link, dotGit);
    writeAtomic(join(lease.path, HANDED_OVER), '');
    return problem;
  } catch (error) {
    await clearOpened(workspace);
    throw error;
  }
}

/** A broken install does not keep the user out, since mending it may be why they have come. */
async function install(workspace: Workspace, target: Target): Promise<string | undefined> {
  try {
    const { failed } = await provision(workspace, target, 'model');
    return failed && setupFault(failed).message;
  } catch (error) {
    if (codeOf(error) !== 'setup_failed') throw error;
    await checkOut(workspace, { ...target, log: undefined });
    return messageOf(error);
  }
}

/** An installer may have hard-linked files from the pool's cache, where an edit by the user would reach every task. */
async function unshare({ tree, lease }: Workspace): Promise<void> {
  const { exitCode, stdout, stderr } = await capture([
    systemProgram('find'),
    tree,
    '-type',
    'f',
    '-links',
    '+1',
    '-print0',
  ]);
  if (exitCode !== 0) throw new Fault('setup_failed', `Cannot list the installed files: ${stderr}`);
  const copy = join(lease.path, 'unshared');
  for (const path of stdout.toString().split('\0').filter(Boolean)) {
    cpSync(path, copy, { preserveTimestamps: true });
    renameSync(copy, path);
  }
}
