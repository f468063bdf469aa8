import { resolve } from '../../git/repo.ts';
import type { Home } from '../../store/home.ts';
import type { Row } from '../../store/indexes/ledger.ts';
import { listMisfits, readMisfit } from '../../store/queue/misfits.ts';
import { readStacks } from '../../store/queue/stacks.ts';
import { Fault } from '../../system/errors.ts';

type ReadTip = (repo: string, branch: string) => Promise<string | undefined>;

/**
 * Gives tasks that are ready to land their place in the stack, unless its tip or its tasks have changed since. With
 * `isPartial`, `ready` is only some of them, so a task that it lacks says nothing about the stack.
 */
export async function markStacked(home: Home, ready: Row[], { isPartial = false } = {}): Promise<void> {
  if (ready.length === 0) return;
  const tips = new Map<string, Promise<string | undefined>>();
  const tipOf: ReadTip = (repo, branch) => {
    const tip = tips.get(`${repo} ${branch}`) ?? readTip(repo, branch);
    tips.set(`${repo} ${branch}`, tip);
    return tip;
  };
  const stacks = [...readStacks(home).values()];
  const stacked = new Set(stacks.flatMap(({ tasks }) => tasks.map(({ task_id }) => task_id)));
  const rows = new Map(
    ready.filter(({ task_id }) => stacked.has(task_id)).map((row) => [`${row.task_id} ${row.commit}`, row]),
  );
  for (const { repo, branch, tip, tasks } of stacks) {
    const known = tasks.filter(({ task_id, commit }) => rows.has(`${task_id} ${commit}`));
    if (known.length < (isPartial ? 1 : tasks.length)) continue;
    if (tip && tip !== (await tipOf(repo, branch))) continue;
    for (const { task_id, commit, ...place } of known) {
      const row = rows.get(`${task_id} ${commit}`);
      if (row) row.stack = place;
    }
  }
  await markMisfits(home, ready, tipOf);
}

/** Adds the clashes that `land` has met, where the agent's stack does not know of one. */
async function markMisfits(home: Home, ready: Row[], tipOf: ReadTip): Promise<void> {
  const folders = new Set(listMisfits(home));
  for (const row of ready) {
    const note = folders.has(row.folder) ? readMisfit(home, row.folder) : undefined;
    if (note?.commit !== row.commit || (row.stack && row.stack.state !== 'stacked')) continue;
    const { repo, branch, tip, place } = note;
    const since = tip === (await tipOf(repo, branch)) ? '' : `. ${branch} has moved since, so preview it again`;
    row.stack = { ...place, detail: place.detail + since };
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
