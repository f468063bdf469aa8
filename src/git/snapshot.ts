import { cpSync } from 'node:fs';
import { join, resolve as resolvePath } from 'node:path';
import { isWithin, makeFolder, remove, statOf } from '../system/files.ts';
import { SELF } from '../system/process/owner.ts';
import { type Checkout, writeTree } from './checkout.ts';
import { git, tryGit } from './git.ts';
import { revealNested } from './nested.ts';
import { type Repo, userPlace } from './repo.ts';
import { revealMarked, stage, type Staging } from './stage.ts';

/** A folder without git has no `.gitignore` to keep these out of its snapshots. */
const NEVER_SOURCE = ['node_modules/', '.venv/', '__pycache__/'];
let serial = 0;

interface SnapshotOptions extends Pick<Staging, 'onRefused' | 'leaveOut'> {
  /** Also take the files of nested repositories, and those marked skip-worktree or assume-unchanged as they are on disk. */
  withHidden?: boolean;
  /** A commit whose files count as the tracked ones, so that a new ignore rule does not make them look deleted. */
  tracked?: string;
}

/** The tree of the user's folder as it is now, made without touching their index. `exclude` are ignore patterns. */
export function snapshot(
  repo: Repo,
  exclude: readonly string[],
  { withHidden, tracked, ...staging }: SnapshotOptions = {},
): Promise<string> {
  return withUsersFolder(repo, async (checkout) => {
    if (withHidden && !isWithin(repo.gitDir, repo.pool)) {
      await revealMarked(checkout, { isSparse: await isSparse(repo) });
    }
    if (tracked) await git(checkout, ['read-tree', '-i', '--reset', tracked]);
    const patterns = [...NEVER_SOURCE, ...exclude];
    if (withHidden) await revealNested(checkout, patterns, staging.leaveOut);
    return (await stage(checkout, patterns, staging)) ?? writeTree(checkout);
  });
}

/** Gives `use` the user's folder with a temporary copy of their index. */
export async function withUsersFolder<T>(repo: Repo, use: (checkout: Checkout) => Promise<T>): Promise<T> {
  const index = join(makeFolder(repo.pool), `.index-${SELF}-${++serial}`);
  const checkout = { cwd: repo.root, gitDir: repo.gitDir, index, trustedCopy: repo.trustedCopy, signal: repo.signal };
  try {
    if (!isWithin(repo.gitDir, repo.pool)) {
      const usersIndex = resolvePath(repo.root, await git(userPlace(repo), ['rev-parse', '--git-path', 'index']));
      // Git trusts an entry only if it is older than its index, so the copy must keep the index's time.
      if (statOf(usersIndex)) cpSync(usersIndex, index, { preserveTimestamps: true });
    }
    return await use(checkout);
  } finally {
    remove(index);
  }
}

/**
 * The tree of `commit`, with the changes from the snapshot `before` to `after` applied as whole files. `texts` gives more
 * files by their content, where null removes the file.
 */
export async function overlay(
  repo: Repo,
  commit: string,
  before: string,
  after: string,
  only?: readonly string[],
  texts: ReadonlyMap<string, string | null> = new Map(),
): Promise<string> {
  const index = join(repo.pool, `.index-${SELF}-${++serial}`);
  const checkout = { ...repo.store, gitDir: repo.gitDir, index, trustedCopy: repo.trustedCopy, signal: repo.signal };
  try {
    const raw = await git(repo.store, ['diff-tree', '-r', '-z', '--no-renames', '--raw', before, after]);
    // oxlint-disable-next-line no-control-regex -- git separates the fields with NUL
    const entries = [...raw.matchAll(/:\d+ (\d+) \w+ (\w+) \w\0([^\0]*)\0/g)].filter(
      ([, , , path = '']) => only?.includes(path) ?? true,
    );
    const lines = entries.map(([, mode, id, path]) => `${mode} ${id}\t${path}\0`);
    const blobs = new Map<string, string>();
    for (const [path, input] of texts) {
      if (input === null) {
        lines.push(`0 ${'0'.repeat(commit.length)}\t${path}\0`);
        continue;
      }
      const id = blobs.get(input) ?? (await git(repo.store, ['hash-object', '-w', '--stdin'], { input }));
      blobs.set(input, id);
      lines.push(`100644 ${id}\t${path}\0`);
    }
    await git(checkout, ['read-tree', commit]);
    await git(checkout, ['update-index', '-z', '--index-info'], { input: lines.join('') });
    return await writeTree(checkout);
  } finally {
    remove(index);
  }
}

async function isSparse(repo: Repo): Promise<boolean> {
  const { stdout } = await tryGit(userPlace(repo), ['config', '--bool', 'core.sparseCheckout']);
  return stdout.toString().trim() === 'true';
}
