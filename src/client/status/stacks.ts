import { resolve } from '../../git/repo.ts';
import type { Home } from '../../store/home.ts';
import type { Row } from '../../store/indexes/ledger.ts';
import { readStacks } from '../../store/queue/stacks.ts';
import { Fault } from '../../system/errors.ts';

/** Gives tasks that are ready to land their place in the stack, unless its tip or its tasks have changed since. */
export async function markStacked(home: Home, ready: Row[]): Promise<void> {
  if (ready.length === 0) return;
  const rows = new Map(ready.map((row) => [`${row.task_id} ${row.commit}`, row]));
  for (const { repo, branch, tip, tasks } of readStacks(home).values()) {
    if (!tasks.every(({ task_id, commit }) => rows.has(`${task_id} ${commit}`))) continue;
    if (tip && tip !== (await readTip(repo, branch))) continue;
    for (const { task_id, commit, ...place } of tasks) {
      const row = rows.get(`${task_id} ${commit}`);
      if (row) row.stack = place;
    }
  }
}

async function readTip(cwd: string, branch: string): Promise<string | undefined> {
  try {
    return await resolve({ cwd }, `refs/heads/${branch}`);
  } catch (error) {
    if (error instanceof Fault && error.code === 'git_failed') return undefined;
    throw error;
  }
}
