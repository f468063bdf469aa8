import { rmdirSync } from 'node:fs';
import { join, resolve as resolvePath } from 'node:path';
import { listModified } from '../../git/checkout.ts';
import { git, type GitPlace, splitNul } from '../../git/git.ts';
import { type Repo, resolve } from '../../git/repo.ts';
import { succeeds } from '../../system/errors.ts';
import { lineageOf, makeFolder, remove, statOf } from '../../system/files.ts';
import { SELF } from '../../system/process/owner.ts';
import { checkoutPlace, filesAt } from './local-changes.ts';

/** A fast-forward of the checkout at `cwd`. */
export interface Move {
  cwd: string;
  tip: string;
  commit: string;
}

/** A path that a move changes. Each side is a mode and an id, as `git update-index --index-info` takes them. */
interface Entry {
  path: string;
  before: string;
  after: string;
}

/** Git locks the index as soon as it has started. */
const LOCKED_WITHIN_MS = 2000;

/**
 * Takes back what git had written when a move stopped halfway. A file is touched only if it holds exactly what was
 * landing, or nothing, so whatever the user has edited, staged or committed since stays. If git was killed, `beganAt`
 * is when the move began, by the file system's clock.
 */
export async function rollBack(repo: Repo, move: Move, beganAt?: number): Promise<void> {
  const { cwd, tip, commit } = move;
  if (!statOf(join(cwd, '.git')) || !(await resolve(repo.store, `${commit}^{commit}`))) return;
  const place = checkoutPlace(repo, cwd, commit);
  const list = async (...args: string[]): Promise<Set<string>> => new Set(splitNul(await git(place, args)));
  const committed = await list('diff-tree', '-r', '-z', '--name-only', tip, 'HEAD');
  const staged = await list('diff-index', '--cached', '-z', '--name-only', 'HEAD', '--');
  const unlike = await list('diff-index', '--cached', '-z', '--name-only', commit, '--');
  const entries = (await listEntries(repo, move)).filter(
    ({ path }) => !committed.has(path) && !(staged.has(path) && unlike.has(path)),
  );
  const written = await findWritten(repo, place, entries);
  if (beganAt !== undefined) await removeOwnLock(place, beganAt, written);

  const input = entries.flatMap(({ path, before }) => (staged.has(path) ? `${before}\t${path}\0` : [])).join('');
  if (input) await git(place, ['update-index', '-z', '--index-info'], { input });
  for (const path of written) {
    remove(join(cwd, path));
    for (const folder of lineageOf(path).slice(0, -1).toReversed()) {
      if (!succeeds(['ENOTEMPTY', 'EEXIST', 'ENOENT'], () => rmdirSync(join(cwd, folder)))) break;
    }
  }
  const deleted = await list('ls-files', '-z', '--deleted');
  const missing = entries.filter(({ path }) => deleted.has(path) && filesAt(cwd, path).length === 0);
  if (missing.length === 0) return;
  await git(place, ['checkout-index', '-u', '-z', '--stdin'], {
    input: missing.map(({ path }) => `${path}\0`).join(''),
  });
}

async function listEntries(repo: Repo, { tip, commit }: Move): Promise<Entry[]> {
  const fields = splitNul(await git(repo.store, ['diff-tree', '-r', '-z', '--no-renames', '--raw', tip, commit]));
  return Array.from({ length: fields.length / 2 }, (_, index) => {
    const [oldMode, newMode, oldId, newId] = fields[index * 2]?.slice(1).split(' ') ?? [];
    return { path: fields[index * 2 + 1] ?? '', before: `${oldMode} ${oldId}`, after: `${newMode} ${newId}` };
  });
}

/** The files that hold the new content, or that git had created and not yet filled. */
async function findWritten(repo: Repo, place: GitPlace, entries: Entry[]): Promise<string[]> {
  const { cwd } = place;
  const files = entries.filter(({ path, after }) => /^1[02]0/.test(after) && filesAt(cwd, path)[0] === path);
  const index = join(makeFolder(repo.pool), `.index-${SELF}-landing`);
  // Git compares them through an index of their new versions, so that filters, links and line endings count.
  const checkout = {
    ...repo.store,
    cwd,
    gitDir: repo.gitDir,
    index,
    trustedCopy: place.trustedCopy ?? repo.trustedCopy,
  };
  try {
    const input = files.map(({ path, after }) => `${after}\t${path}\0`).join('');
    await git(checkout, ['update-index', '-z', '--index-info'], { input });
    const others = new Set(await listModified({ ...checkout, signal: repo.signal }));
    return files.map(({ path }) => path).filter((path) => !others.has(path) || statOf(join(cwd, path))?.size === 0);
  } finally {
    remove(index);
  }
}

/** A killed git leaves the index locked. The lock is that git's if it dates from its start, or from before its writes. */
async function removeOwnLock(place: GitPlace, beganAt: number, written: string[]): Promise<void> {
  const lock = resolvePath(place.cwd, await git(place, ['rev-parse', '--git-path', 'index.lock']));
  const lockedAt = statOf(lock)?.mtimeMs ?? -1;
  const isBeforeWrite = (path: string): boolean => lockedAt <= (statOf(join(place.cwd, path))?.mtimeMs ?? 0);
  if (lockedAt >= beganAt && (lockedAt <= beganAt + LOCKED_WITHIN_MS || written.some(isBeforeWrite))) remove(lock);
}
