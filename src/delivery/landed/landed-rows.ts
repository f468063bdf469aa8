import { join } from 'node:path';
import { findBranch, splitByHistory } from '../../git/history/history.ts';
import type { Home } from '../../store/home.ts';
import type { Row } from '../../store/indexes/ledger.ts';
import { groupBy } from '../../system/collections.ts';
import { Fault, succeeds } from '../../system/errors.ts';
import { readCache, writeJson } from '../../system/files.ts';
import { digest } from '../../system/text.ts';

/** By a task's commit, the commit that took it to the branch, or null if none had at `tip`. */
interface Answers {
  tip: string;
  arrivals: Record<string, string | null>;
}

/** Whether a task has passed with a change that is its own to land. */
export function isLandable({ state, settled, diffstat, in_place, resolves }: Row): boolean {
  return state === 'done' && !in_place && !resolves && !!diffstat?.files && (!settled || settled === 'landed');
}

/** Sets `settled` by whether each task's commit is in its branch's history now. Where git cannot say, the row stands. */
export async function markLanded(home: Home, rows: Row[]): Promise<void> {
  const branches = groupBy(rows, ({ repo, base_branch }) => `${repo}\0${base_branch}`);
  await Promise.all(
    [...branches.values()].map(async (own) => {
      const [{ repo: cwd, base_branch }] = own;
      try {
        const found = cwd && base_branch && (await findBranch({ cwd }, base_branch));
        if (!found) return;
        const { arrivals } = await readAnswers(home, cachePath(home, cwd, found.branch), cwd, found.tip, own);
        for (const row of own) {
          row.base_branch = found.branch;
          if (arrivals[row.commit ?? '']) row.settled = 'landed';
          else delete row.settled;
        }
      } catch (error) {
        if (!(error instanceof Fault)) throw error;
      }
    }),
  );
}

/** Adds what a landing has learnt. Like any other answer, it is checked against the tip before it is used. */
export function noteArrivals(home: Home, cwd: string, branch: string, arrivals: Record<string, string>): void {
  const path = cachePath(home, cwd, branch);
  const cached = readCache<Answers>(path);
  keep(path, { tip: '', arrivals: { ...cached?.arrivals, ...arrivals } });
}

/** The answers hold until the tip moves. After that, those whose commit is still in its history hold too. */
async function readAnswers(home: Home, path: string, cwd: string, tip: string, rows: Row[]): Promise<Answers> {
  const cached = readCache<Answers>(path);
  let arrivals = cached?.arrivals ?? {};
  if (cached?.tip !== tip) {
    const found = Object.entries(arrivals).flatMap(([commit, as]) => (as ? [[commit, as] as const] : []));
    const { inside } = await splitByHistory(
      { cwd },
      found.map(([, as]) => as),
      tip,
    );
    arrivals = Object.fromEntries(found.filter(([, as]) => inside.has(as)));
  }
  const open = rows.filter(({ commit }) => arrivals[commit ?? ''] === undefined);
  if (open.length > 0) {
    const found = await (await import('./search-rows.ts')).searchRows(home, open, tip);
    for (const { commit } of open) arrivals[commit ?? ''] = found.get(commit ?? '') ?? null;
  }
  if (open.length > 0 || cached?.tip !== tip) keep(path, { tip, arrivals });
  return { tip, arrivals };
}

function cachePath(home: Home, root: string, branch: string): string {
  return join(home.agent, `landed-${digest([root, branch], 8)}.json`);
}

function keep(path: string, answers: Answers): void {
  succeeds(['EACCES', 'EPERM', 'EROFS', 'ENOSPC', 'EDQUOT'], () => writeJson(path, answers, { flushFolder: false }));
}
