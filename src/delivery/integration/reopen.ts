import { findBranch, splitByHistory } from '../../git/history/history.ts';
import type { Home } from '../../store/home.ts';
import { readLedger } from '../../store/indexes/ledger.ts';
import { markPassed, removeStack, type StackFile, writeStack } from '../../store/queue/stacks.ts';
import { Fault } from '../../system/errors.ts';
import { DAY_MS } from '../../system/files.ts';
import { isLandable, markLanded } from '../landed/landed-rows.ts';

/** How long a branch with nothing to land is watched for a reset. */
const WATCHED_MS = 30 * DAY_MS;

/** Marks the tasks that a reset or a rebase has taken off a stack's branch, so that they are stacked again. */
export async function reopenDropped(home: Home, name: string, stack: StackFile): Promise<void> {
  const { repo: cwd, branch, tip, tasks, tried_at } = stack;
  const isEmpty = tasks.length === 0;
  if (isEmpty && Date.now() - Date.parse(tried_at) > WATCHED_MS) return removeStack(home, name);
  try {
    const now = await findBranch({ cwd }, branch);
    if (!now || !tip || now.tip === tip) return;
    if (!(await splitByHistory({ cwd }, [tip], now.tip)).inside.has(tip)) {
      const rows = [...readLedger(home).values()].filter((row) => row.repo === cwd && isLandable(row));
      await markLanded(home, rows);
      for (const { folder, settled } of rows) if (!settled) markPassed(home, folder);
    }
    if (isEmpty) writeStack(home, { ...stack, tip: now.tip, commit: now.tip, key: null });
  } catch (error) {
    if (!(error instanceof Fault && error.code === 'git_failed')) throw error;
  }
}
