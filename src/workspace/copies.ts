import { cpSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import type { Repo } from '../git/repo.ts';
import { Fault } from '../system/errors.ts';
import { isWithin, listFolder, makeFolder, remove, statOf } from '../system/files.ts';

const LARGEST_SECRET_FILE = 64 * 1024;

/** A task's `copy` paths, counted from the repository's root. They are given from the task's folder, or else the root. */
export function copyPaths(repo: Repo, copy: readonly string[]): string[] {
  return copy.map((given) => {
    const inFolder = posix.join(repo.folder, given);
    return (statOf(join(repo.root, inFolder)) ? inFolder : posix.normalize(given)).replace(/\/$/, '');
  });
}

/** What of these paths is not in `files`. A copy must never stand in for a file of the commit. */
export function untrackedOf(repo: Repo, paths: readonly string[], files: Map<string, string>): string[] {
  return paths.flatMap((path) => {
    if (files.has(path)) return [];
    const holdsTracked = [...files.keys()].some((file) => file.startsWith(`${path}/`));
    return holdsTracked
      ? untrackedOf(
          repo,
          listFolder(join(repo.root, path)).map((name) => `${path}/${name}`),
          files,
        )
      : [path];
  });
}

export function copyIn(repo: Repo, tree: string, paths: readonly string[]): void {
  for (const path of paths) {
    const [from, to] = [join(repo.root, path), join(tree, path)];
    if (!statOf(from)) {
      throw new Fault('setup_failed', `copy: there is no ${from}`, 'Create it, or take it out of "copy".');
    }
    let parent = dirname(to);
    while (!statOf(parent)) parent = dirname(parent);
    // intray itself is not in the sandbox, so a link that a commit planted must not lead this write elsewhere.
    if (!isWithin(realpathSync(parent), realpathSync(tree)) || to === tree) {
      throw new Fault('setup_failed', `copy: ${path} leads out of the workspace`);
    }
    remove(to);
    makeFolder(dirname(to));
    cpSync(from, to, { recursive: true, dereference: true });
  }
}

/** The text of the copied files that are small enough to be settings or keys. */
export function readCopies(repo: Repo, paths: readonly string[]): string[] {
  const filesOf = (path: string): string[] =>
    statSync(path, { throwIfNoEntry: false })?.isDirectory()
      ? readdirSync(path, { recursive: true, encoding: 'utf8' })
          .slice(0, 100)
          .map((name) => join(path, name))
      : [path];
  return paths
    .flatMap((path) => filesOf(join(repo.root, path)))
    .flatMap((file) => {
      const stats = statSync(file, { throwIfNoEntry: false });
      return stats?.isFile() && stats.size <= LARGEST_SECRET_FILE ? [readFileSync(file, 'utf8')] : [];
    });
}
