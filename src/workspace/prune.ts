import { join } from 'node:path';
import { erase } from '../system/erase.ts';
import { ageMs, listFolder, listPaths, remove, statOf, tryRename } from '../system/files.ts';
import { tryLease } from './pool.ts';

const DAY_MS = 86_400_000;
const IDLE_DAYS = 14;

/** Empties the workspaces beyond the `keep` most recently used, and any long unused. Returns how many. */
export async function pruneWorkspaces(workspacesDir: string, keep: number): Promise<number> {
  const pools = listPaths(workspacesDir, /^[^_.].*-[0-9a-f]{8}$/);
  const leases = pools
    .flatMap((pool) => listPaths(pool, /^\d+$/))
    .filter((lease) => statOf(join(lease, 'tree')))
    .map((path) => ({ path, age: ageMs(join(path, 'claims')) }))
    .toSorted((a, b) => a.age - b.age);

  let removed = 0;
  for (const [index, { path, age }] of leases.entries()) {
    const lease = index >= keep || age > IDLE_DAYS * DAY_MS ? await tryLease(path) : undefined;
    if (!lease) continue;
    try {
      // The record goes first, so that half a workspace is never taken for an installed one. The claims must stay.
      remove(join(path, 'installed.json'));
      for (const name of listFolder(path)) if (name !== 'claims') await erase(join(path, name));
      removed++;
    } finally {
      lease.claim.release();
    }
  }
  for (const pool of pools) {
    for (const path of listPaths(join(pool, 'baselines'))) if (ageMs(path) > DAY_MS) remove(path);
    for (const path of listPaths(join(pool, 'trusted-copies'))) {
      // Renamed first, so that no driver finds half a copy.
      const isIdle = Math.min(ageMs(path), ageMs(join(path, 'used'))) > DAY_MS;
      if (isIdle && tryRename(path, `${path}.old`)) await erase(`${path}.old`);
    }
    // A snapshot's index keeps the modification time of the user's own.
    for (const path of listPaths(pool, /^\.index-/)) {
      if (Date.now() - (statOf(path)?.ctimeMs ?? 0) > DAY_MS) remove(path);
    }
  }
  return removed;
}
