import { join } from 'node:path';
import { listChanges } from '../../git/diff.ts';
import { git, type GitPlace, splitNul } from '../../git/git.ts';
import { findCheckout, type Repo } from '../../git/repo.ts';
import { lineageOf, listFilesUnder, statOf } from '../../system/files.ts';

/** A file of the user's, and the path that landing cannot write because of it. They differ when one is a folder. */
export interface LocalChange {
  file: string;
  blocks: string;
}

/** The user's uncommitted work, ignored or not, that moving `branch` from `tip` to `commit` would overwrite. */
export async function findLocalChanges(
  repo: Repo,
  branch: string,
  tip: string,
  commit: string,
): Promise<LocalChange[]> {
  const cwd = await findCheckout(repo, `refs/heads/${branch}`);
  if (!cwd || !statOf(cwd)) return [];
  const flags = ['--porcelain', '-z', '--untracked-files=no', '--no-renames', '--ignore-submodules=all'];
  const status = await git(checkoutPlace(repo, cwd, commit), ['status', ...flags]);
  const edited = new Set(splitNul(status).map((entry) => entry.slice(3)));
  const changes = await listChanges(repo, tip, commit);
  // Where file names have no case, a file that is renamed to another case is found under its new name too.
  const removed = new Set(changes.flatMap(({ path, after }) => (after ? [] : path.toLowerCase())));
  return changes.flatMap(({ path, before }) => {
    const others = before ? [] : filesAt(cwd, path).filter((file) => !removed.has(file.toLowerCase()));
    return (edited.has(path) ? [path] : others).map((file) => ({ file, blocks: path }));
  });
}

/** The user's checkout at `cwd`, into which `incoming` is to be written. */
export function checkoutPlace(repo: Repo, cwd: string, incoming: string): GitPlace {
  // HEAD moves last, so a filter runs the user's script, and not the one that a merge has just written.
  const trustedCopy = { ...repo.trustedCopy, gitDir: join(cwd, '.git'), roots: [cwd, repo.root], incoming };
  return { cwd, trustedCopy, signal: repo.signal };
}

/** The file or link at `path` or in place of one of its folders, or else the files under it. */
export function filesAt(cwd: string, path: string): string[] {
  const file = lineageOf(path).find((it) => statOf(join(cwd, it))?.isDirectory() === false);
  if (file) return [file];
  if (!statOf(join(cwd, path))) return [];
  return listFilesUnder(join(cwd, path)).map((file) => join(path, file));
}
