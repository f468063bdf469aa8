import { join } from 'node:path';
import { listFolder, remove, statOf } from '../system/files.ts';
import { trySlot } from './pool.ts';
import { erase } from './workspace.ts';

const DAY_MS = 86_400_000;
const IDLE_DAYS = 14;

/** Empties the workspaces beyond the `keep` most recently used, and any long unused. Returns how many. */
export async function pruneWorkspaces(workspacesDir: string, keep: number): Promise<number> {
  const pools = listFolder(workspacesDir)
    .filter((name) => /^[^_.].*-[0-9a-f]{8}$/.test(name))
    .map((name) => join(workspacesDir, name));
  const ageOf = (path: string): number => Date.now() - (statOf(path)?.mtimeMs ?? 0);
  const slots = pools
    .flatMap((pool) =>
      listFolder(pool)
        .filter((name) => /^\d+$/.test(name))
        .map((name) => join(pool, name)),
    )
    .filter((slot) => statOf(join(slot, 'tree')))
    .map((path) => ({ path, age: ageOf(join(path, 'claims')) }))
    .toSorted((a, b) => a.age - b.age);

  let removed = 0;
  for (const [index, { path, age }] of slots.entries()) {
    const slot = index >= keep || age > IDLE_DAYS * DAY_MS ? await trySlot(path) : undefined;
    if (!slot) continue;
    try {
      // The record goes first, so that half a workspace is never taken for an installed one. The claims must stay.
      remove(join(path, 'installed.json'));
      for (const name of listFolder(path)) if (name !== 'claims') await erase(join(path, name));
      removed++;
    } finally {
      slot.claim.release();
    }
  }
  for (const pool of pools) {
    const baselines = listFolder(join(pool, 'baselines')).map((name) => join(pool, 'baselines', name));
    const scratch = listFolder(pool)
      .filter((name) => name.startsWith('.index-'))
      .map((name) => join(pool, name));
    for (const path of baselines) if (ageOf(path) > DAY_MS) remove(path);
    for (const path of scratch) if (Date.now() - (statOf(path)?.ctimeMs ?? 0) > DAY_MS) remove(path);
  }
  return removed;
}
