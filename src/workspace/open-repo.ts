import { basename, join } from 'node:path';
import { git } from '../git/git.ts';
import type { Repo } from '../git/repo.ts';
import { safeName } from '../protocol/names.ts';
import type { Location } from '../protocol/task.ts';
import { Fault } from '../system/errors.ts';
import { isWithin, makeFolder, statOf } from '../system/files.ts';
import { digest } from '../system/text.ts';
import { isEditedInPlace } from './pool.ts';

export function repoAt({ root, folder, git_dir }: Location, workspacesDir: string, signal: AbortSignal): Repo {
  const pool = join(workspacesDir, `${safeName(basename(root))}-${digest([root, git_dir], 8)}`);
  const gitDir = git_dir ?? join(pool, 'git');
  const trustedCopy = {
    copies: join(pool, 'trusted-copies'),
    // A linked work tree has a HEAD of its own.
    gitDir: git_dir && git_dir !== root ? join(root, '.git') : gitDir,
    roots: [root],
    isExposed: (): boolean => isEditedInPlace(pool),
  };
  return {
    root,
    folder,
    gitDir,
    store: { cwd: gitDir, gitDir, index: join(pool, 'no-index'), trustedCopy, signal },
    pool,
    trustedCopy,
    signal,
  };
}

/** Checks that work can start. A folder without git gets a private repository for its snapshots. */
export async function openRepo(location: Location, workspacesDir: string, signal: AbortSignal): Promise<Repo> {
  const repo = repoAt(location, workspacesDir, signal);
  if (!statOf(location.git_dir ?? repo.root)) {
    throw new Fault('repo_missing', `The repository ${repo.root} is gone`, 'Put it back.');
  }
  if (isWithin(workspacesDir, repo.root)) {
    throw new Fault(
      'invalid_config',
      `workspaces_dir lies inside ${repo.root}, whose packages its gates would find`,
      'Move it out.',
    );
  }
  if (!location.git_dir && !statOf(join(repo.gitDir, 'HEAD'))) {
    await git({ cwd: makeFolder(repo.gitDir), signal }, ['init', '--quiet', '--bare', '--template=']);
  }
  return repo;
}
