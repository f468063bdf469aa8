import { chmodSync, cpSync, mkdirSync, readdirSync, rmdirSync, type Stats } from 'node:fs';
import { dirname, join } from 'node:path';
import type { ChangedFile } from '../../git/diff.ts';
import { git } from '../../git/git.ts';
import type { Repo } from '../../git/repo.ts';
import { withUsersFolder } from '../../git/snapshot.ts';
import { Fault, messageOf, succeeds } from '../../system/errors.ts';
import { lineageOf, remove, statOf } from '../../system/files.ts';
import { someOf } from '../../system/text.ts';
import { copyPath, readOriginals } from './originals.ts';

interface Restoring {
  /** The path of the task's folder. */
  task: string;
  turns: number;
  /** The tree that the changes lead to. */
  tree: string;
  /** The folder that takes a copy of each file that is replaced or removed. */
  backup: string;
}

/** Throws if a file that is not among the changes, such as an ignored one, is where a restored file must go. */
export function requireRoom({ root }: Repo, changes: ChangedFile[]): void {
  const replaced = new Set(changes.filter(({ before }) => before).map(({ path }) => path));
  const filesIn = (path: string): string[] =>
    statOf(join(root, path))?.isDirectory()
      ? readdirSync(join(root, path)).flatMap((name) => filesIn(`${path}/${name}`))
      : [path];
  const inTheWayOf = (path: string): string[] => {
    const first = lineageOf(path).find((part) => !statOf(join(root, part))?.isDirectory());
    if (first === undefined) return filesIn(path);
    return statOf(join(root, first)) ? [first] : [];
  };
  const blocking = changes.flatMap(({ path }) => inTheWayOf(path)).filter((path) => !replaced.has(path));
  if (blocking.length === 0) return;
  throw new Fault(
    'git_failed',
    `Nothing was undone, since it would overwrite ${someOf([...new Set(blocking)])}`,
    'Move what is in the way, and undo again.',
  );
}

/** Makes the changes in the user's folder, all or none. Every file is prepared and backed up before the first is touched. */
export async function restoreFiles(repo: Repo, changes: ChangedFile[], restoring: Restoring): Promise<void> {
  const { backup } = restoring;
  const fresh = `${backup}.fresh`;
  const old = changes.filter(({ path, before }) => before && statOf(join(repo.root, path))).map(({ path }) => path);
  const restored = changes.filter(({ after }) => after);
  const [removed, written]: [string[], string[]] = [[], []];
  try {
    await prepareFiles(repo, restored, fresh, restoring);
    for (const path of old) copyFile(repo.root, backup, path);
    for (const path of old) {
      remove(join(repo.root, path));
      removed.push(path);
    }
    for (const { path } of restored) {
      written.push(path);
      copyFile(fresh, repo.root, path);
    }
  } catch (error) {
    try {
      for (const path of written) if (!statOf(join(repo.root, path))?.isDirectory()) remove(join(repo.root, path));
      for (const path of removed) copyFile(backup, repo.root, path);
    } catch {
      throw new Fault('git_failed', `The undo stopped halfway: ${messageOf(error)}`, `Your files are in ${backup}.`);
    }
    throw new Fault('git_failed', `Nothing was undone: ${messageOf(error)}`, 'Fix that, and undo again.');
  } finally {
    remove(fresh);
  }
  for (const folder of old.flatMap((path) => lineageOf(path).slice(0, -1).toReversed())) {
    succeeds(['ENOTEMPTY', 'EEXIST', 'ENOENT', 'ENOTDIR', 'EACCES', 'EBUSY'], () => rmdirSync(join(repo.root, folder)));
  }
}

/** Writes the files into the folder `fresh`, with the bytes and modes that they had before the task. */
async function prepareFiles(repo: Repo, files: ChangedFile[], fresh: string, restoring: Restoring): Promise<void> {
  const { task, turns, tree } = restoring;
  await withUsersFolder(repo, async (checkout) => {
    remove(checkout.index);
    await git(checkout, ['read-tree', tree]);
    const input = files.map(({ path }) => `${path}\0`).join('');
    await git(checkout, ['checkout-index', '--force', `--prefix=${fresh}/`, '-z', '--stdin'], { input });
  });
  const byTurn = Array.from({ length: turns }, (_, turn) => readOriginals(task, turn));
  for (const { path, after } of files) {
    const file = join(fresh, path);
    const stats = statOf(file);
    if (!stats?.isFile()) continue;
    const originals = byTurn.map((found) => found.get(path));
    const turn = originals.findIndex((original) => original?.blob === after);
    const same = originals[turn];
    if (same && !same.isConverted) await git(repo.store, ['cat-file', 'blob', same.blob], { into: file });
    else if (same && statOf(copyPath(task, turn, path))) cpSync(copyPath(task, turn, path), file);
    const original = same ?? originals.find(Boolean);
    chmodSync(file, modeFor(stats.mode, original?.mode, statOf(join(repo.root, path))));
  }
}

/** Git says whether a file is a program. Nobody may read or write it who could not both before the task and now. */
function modeFor(fromGit: number, original: number | undefined, now: Stats | undefined): number {
  const current = now?.isFile() ? now.mode : undefined;
  const access = (original ?? current ?? fromGit) & (current ?? 0o666) & 0o666;
  if ((fromGit & 0o100) === 0) return access;
  return access | (((access & 0o444) >> 2) & (original && original & 0o100 ? original : 0o111));
}

function copyFile(from: string, to: string, path: string): void {
  const target = join(to, path);
  mkdirSync(dirname(target), { recursive: true });
  if (statOf(target)?.isDirectory()) removeEmpty(target);
  cpSync(join(from, path), target, { verbatimSymlinks: true });
}

/** Removes a folder that holds only folders, and throws at a file. */
function removeEmpty(folder: string): void {
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) removeEmpty(join(folder, entry.name));
  }
  rmdirSync(folder);
}
