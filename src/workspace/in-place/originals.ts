import { copyFileSync, type Stats } from 'node:fs';
import { dirname, join } from 'node:path';
import { listIgnored } from '../../git/checkout.ts';
import { git, splitNul } from '../../git/git.ts';
import { revealNested } from '../../git/nested.ts';
import type { Repo } from '../../git/repo.ts';
import { withUsersFolder } from '../../git/snapshot.ts';
import { tolerating } from '../../system/errors.ts';
import { makeFolder, readCache, statOf, writeAtomic } from '../../system/files.ts';

/** A file as an in-place turn found it. A snapshot lacks its permissions, and any bytes that git converts. */
export interface Original {
  blob: string;
  mode: number;
  /** Whether the file differed from its blob, as with CRLF line endings or a filter. */
  isConverted: boolean;
}

/** The folder, in a task's own, for what its snapshots cannot hold. */
const ORIGINALS = 'originals';
/** Git LFS converts files of any size, and can write them again exactly. */
const LARGEST_COPY = 1024 * 1024;

/** Adds what is ignored now to the paths that were ignored before the task's earlier turns. */
export async function recordIgnored(repo: Repo, task: string): Promise<void> {
  const paths = await withUsersFolder(repo, async (checkout) => {
    await revealNested(checkout, []);
    return listIgnored(checkout);
  });
  // Git also lists a folder that no rule covers when all of its files are ignored. New files there are the task's.
  const parents = new Set(paths.map((path) => dirname(path)));
  const found = paths
    .filter((path) => !parents.has(path))
    .map((path) => [path, identityOf(statOf(join(repo.root, path)))]);
  write(task, 'ignored.json', [...found, ...readIgnored(task)]);
}

/** The topmost paths that were ignored before any of the task's turns, each with its identity. */
export function readIgnored(task: string): Map<string, string> {
  return new Map(readCache<[string, string][]>(join(task, ORIGINALS, 'ignored.json')));
}

/** What a file or folder keeps when it is renamed. */
export function identityOf(stats: Stats | undefined): string {
  return stats ? `${stats.ino}:${stats.birthtimeMs}` : '';
}

/** Records each file of the snapshot `tree` as it is on disk, and copies those that git converts. */
export async function recordOriginals(repo: Repo, task: string, turn: number, tree: string): Promise<void> {
  const originals: [string, Original][] = [];
  for (const line of splitNul(await git(repo.store, ['ls-tree', '-r', '-l', '-z', tree]))) {
    const [, blob = '', size, path = ''] = /^\d+ \w+ (\w+) +(\S+)\t(.*)$/s.exec(line) ?? [];
    const stats = tolerating(['EACCES', 'ELOOP'], () => statOf(join(repo.root, path)));
    if (!stats?.isFile()) continue;
    const isConverted = stats.size !== Number(size);
    originals.push([path, { blob, mode: stats.mode & 0o777, isConverted }]);
    if (!isConverted || stats.size > LARGEST_COPY) continue;
    const copy = copyPath(task, turn, path);
    makeFolder(dirname(copy));
    tolerating(['EACCES', 'ENOENT'], () => copyFileSync(join(repo.root, path), copy));
  }
  write(task, `before-${turn}.json`, originals);
}

export function readOriginals(task: string, turn: number): Map<string, Original> {
  return new Map(readCache<[string, Original][]>(join(task, ORIGINALS, `before-${turn}.json`)));
}

export function copyPath(task: string, turn: number, path: string): string {
  return join(task, ORIGINALS, `before-${turn}`, path);
}

function write(task: string, name: string, entries: unknown[]): void {
  writeAtomic(join(makeFolder(join(task, ORIGINALS)), name), JSON.stringify(entries));
}
