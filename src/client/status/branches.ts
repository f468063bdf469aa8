import { dirname, join } from 'node:path';
import { isLandable, markLanded } from '../../delivery/landed/landed-rows.ts';
import { git, type GitPlace, tryGit } from '../../git/git.ts';
import type { Home } from '../../store/home.ts';
import type { Row } from '../../store/indexes/ledger.ts';
import { Fault, succeeds } from '../../system/errors.ts';
import { readCache, statOf, writeJson } from '../../system/files.ts';
import { digest } from '../../system/text.ts';

/** Up to this many branches are quicker to look up by name than to find in a list of all. */
const MOST_BY_NAME = 500;
/** File times are coarse: a second change this soon after the first may not show in them. */
const FILE_TIME_MS = 2000;

/**
 * Asks git which of these tasks are on their branch, and which the user has deleted. The answer is not recorded in the
 * task, which opens again after a reset, or if its branch is put back.
 */
export async function markSettled(home: Home, all: Row[]): Promise<void> {
  const landable = all.filter(isLandable);
  const noted = landable.filter(({ settled }) => settled);
  // Deleted tasks go first, so that the history is not searched for them again whenever the tip moves.
  await markHandled(home, landable);
  await markLanded(home, landable.filter(isLandable));
  await markHandled(home, noted);
}

async function markHandled(home: Home, given: Row[]): Promise<void> {
  const rows = given.filter(({ settled }) => !settled);
  await Promise.all(
    [...Map.groupBy(rows, ({ repo }) => repo ?? '')].map(async ([cwd, own]) => {
      try {
        const handled =
          own.length > MOST_BY_NAME ? findHandledCached(home, { cwd }, own) : findHandled(home, { cwd }, own);
        for (const row of await handled) row.settled = 'handled';
      } catch (error) {
        // If git cannot read the repository, or the config that finds its store is faulty, the tasks stay open.
        if (!(error instanceof Fault && ['git_failed', 'invalid_config'].includes(error.code))) throw error;
      }
    }),
  );
}

/** Reading thousands of branches takes longer than the rest of `status`, so the answer is kept until a branch changes. */
async function findHandledCached(home: Home, place: GitPlace, rows: Row[]): Promise<Row[]> {
  const paths = await findRefPaths(place, rows);
  const quietSince = Date.now() - FILE_TIME_MS;
  const times = paths.map((path) => statOf(path)?.ctimeMs ?? 0);
  const key = digest([times, rows.map(({ branch, commit, base_branch }) => [branch, commit, base_branch])], 32);
  const path = join(home.agent, `handled-${digest([place.cwd], 8)}.json`);
  const cached = readCache<{ key: string; folders: string[] }>(path);
  if (cached?.key === key) {
    const known = new Set(cached.folders);
    return rows.filter(({ folder }) => known.has(folder));
  }
  const handled = await findHandled(home, place, rows);
  if (Math.max(...times) < quietSince) {
    const cache = { key, folders: handled.map(({ folder }) => folder) };
    succeeds(['EACCES', 'EPERM', 'EROFS', 'ENOSPC', 'EDQUOT'], () => writeJson(path, cache, { flushFolder: false }));
  }
  return handled;
}

/** The files and folders whose times change when a branch of these tasks does. */
export async function findRefPaths(place: GitPlace, rows: Row[]): Promise<string[]> {
  const gitDir = await git(place, ['rev-parse', '--path-format=absolute', '--git-common-dir']);
  // git changes a ref by renaming or removing a file, which changes the time of its folder.
  const folders = new Set(rows.map(({ branch }) => dirname(branch ?? '')));
  for (const base of new Set(rows.map(({ base_branch }) => base_branch))) folders.add(dirname(base ?? ''));
  const paths = ['packed-refs', 'reftable', ...[...folders].map((folder) => join('refs/heads', folder))];
  return paths.map((path) => join(gitDir, path));
}

async function findHandled(home: Home, place: GitPlace, rows: Row[]): Promise<Row[]> {
  const tips = await readTips(place, rows);
  const handled: Row[] = [];
  for (const [base, own] of Map.groupBy(rows, ({ base_branch }) => base_branch ?? '')) {
    const starts = new Set(own.map(({ branch }) => tips.get(branch)));
    const input = [...starts, base && `^refs/heads/${base}`].filter(Boolean).join('\n');
    const listed = await git(place, ['rev-list', '--ignore-missing', '--stdin'], { input });
    const unmerged = new Set(listed.split('\n'));
    for (const row of own) {
      const [tip, commit] = [tips.get(row.branch), row.commit];
      // A branch that has gone on without being merged may hold commits made by hand, which are still to land.
      if (tip && tip !== commit && unmerged.has(tip) && (await holdsHandMade(home, row.folder))) continue;
      if (!tip || !commit || !unmerged.has(commit)) handled.push(row);
      // The user has moved the branch, and the commit may be listed only because another task is built on it.
      else if (tip !== commit && (await tryGit(place, ['merge-base', '--is-ancestor', commit, tip])).exitCode === 1) {
        handled.push(row);
      }
    }
  }
  return handled;
}

/** Loaded only for a branch that has moved, which keeps `status` quick. */
async function holdsHandMade(home: Home, folder: string): Promise<boolean> {
  try {
    return (await (await import('./hand-made.ts')).readHandMade(home, folder)) !== undefined;
  } catch (error) {
    // While the config is broken nobody can tell, so the task stays in view.
    if (error instanceof Fault && error.code === 'invalid_config') return true;
    throw error;
  }
}

/** The commit at each task's branch, in one call. A branch that is gone is left out. */
async function readTips(place: GitPlace, rows: Row[]): Promise<Map<Row['branch'], string>> {
  const listed =
    rows.length > MOST_BY_NAME
      ? await git(place, ['for-each-ref', '--format=%(objectname) %(refname:lstrip=2)', 'refs/heads'])
      : await git(place, ['cat-file', '--batch-check=%(objectname) %(rest)'], {
          input: rows.map(({ branch }) => (branch ? `refs/heads/${branch} ${branch}\n` : '')).join(''),
        });
  const tips = new Map<Row['branch'], string>();
  for (const [, commit, branch] of listed.matchAll(/^([\da-f]+) (.+)$/gm)) {
    if (commit && branch) tips.set(branch, commit);
  }
  return tips;
}
