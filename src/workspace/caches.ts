import { join } from 'node:path';
import type { Config } from '../protocol/config.ts';
import { isClaimed } from '../system/claim.ts';
import { eraseAll, isCacheDue, type Removed, renewCache, sumRemoved } from '../system/erase.ts';
import { listPaths, readCache, remove, statOf, tryRename } from '../system/files.ts';
import { keptBuilds, whileClaimed } from './builds/snapshot.ts';
import { tryLease } from './pool.ts';
import { listPools } from './prune.ts';
import { packageCaches } from './sandboxing/access.ts';

/**
 * Package managers and compilers only add to their caches, so each starts afresh once a month, or now if `isUrgent`.
 * An install that used the old package caches is done again, since its key holds their inode.
 */
export async function expireCaches(config: Config, { isUrgent = false } = {}): Promise<Removed> {
  const listLeases = (): string[] =>
    listPools(config.workspaces_dir).flatMap((pool) => listPaths(pool, /^(\d+|in-place)$/));
  const isDue = (cache: string): boolean => statOf(cache) !== undefined && (isUrgent || isCacheDue(cache));
  const removed: (Removed | undefined)[] = [];
  for (const pool of listPools(config.workspaces_dir)) {
    const kept = keptBuilds(pool);
    if (isDue(kept)) removed.push(await whileClaimed(kept, () => expireKept(pool)));
  }
  for (const path of listLeases()) {
    const builds = join(path, 'builds');
    const lease = isDue(builds) ? await tryLease(path) : undefined;
    if (!lease) continue;
    try {
      removed.push(await eraseAll([builds]));
      renewCache(builds);
    } finally {
      lease.claim.release();
    }
  }
  const packages = packageCaches(config);
  // Every command runs under a lease. The rename is atomic, so a task that starts later finds no half-erased cache.
  if (isDue(packages) && !listLeases().some((lease) => isClaimed(join(lease, 'claims')))) {
    if (tryRename(packages, `${packages}.old-${Date.now()}`)) renewCache(packages);
  }
  return sumRemoved([...removed, await eraseAll(listPaths(config.workspaces_dir, /^_packages\.old-\d+$/))]);
}

/** Also forgets the base's results, so that the base runs again and refills the cache. */
async function expireKept(pool: string): Promise<Removed> {
  const removed = await eraseAll([keptBuilds(pool)]);
  // The same folder has the claims of runs under way, and says which tasks have failed a gate only sometimes.
  for (const path of listPaths(join(pool, 'baselines'), /\.json$/)) {
    if (!readCache<{ suspects?: string[] }>(path)?.suspects) remove(path);
  }
  renewCache(keptBuilds(pool));
  return removed;
}
