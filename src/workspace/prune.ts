import { join } from 'node:path';
import { git } from '../git/git.ts';
import type { AcceptedTask } from '../protocol/task.ts';
import { tryClaim } from '../system/claim.ts';
import { erase, eraseAll, type Removed, sumRemoved } from '../system/erase.ts';
import { ageMs, DAY_MS, listPaths, readCache, remove, statOf, tryRename } from '../system/files.ts';
import { repoAt } from './open-repo.ts';
import { readEditing, tryLease } from './pool.ts';

const IDLE_DAYS = 14;
/** An ignored file of this size is a log or a build's product, and nobody's edit. */
const HUGE_BYTES = 64 * 1024 * 1024;

export function listPools(workspacesDir: string): string[] {
  return listPaths(workspacesDir, /^[^_.].*-[0-9a-f]{8}$/);
}

/** Empties the workspaces beyond the `keep` most recently used, and any long unused. */
export async function pruneWorkspaces(workspacesDir: string, keep: number): Promise<Removed> {
  const leases = listCheckouts(workspacesDir)
    .map((path) => ({ path, age: ageMs(join(path, 'claims')) }))
    .toSorted((a, b) => a.age - b.age);

  const removed: Removed[] = [];
  for (const [index, { path, age }] of leases.entries()) {
    const lease = index >= keep || age > IDLE_DAYS * DAY_MS ? await tryLease(path) : undefined;
    if (!lease) continue;
    try {
      // The record goes first, so that half a workspace is never taken for an installed one. The claims must stay.
      remove(join(path, 'installed.json'));
      removed.push({ ...(await eraseAll(listPaths(path, /^(?!claims$)/))), count: 1 });
    } finally {
      lease.claim.release();
    }
  }
  for (const pool of listPools(workspacesDir)) {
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
  return sumRemoved(removed);
}

/**
 * On a full disk a task cannot commit its edits, so its workspace is not idle. This removes from such workspaces what
 * no commit would hold: temporary files, build caches and huge ignored files.
 */
export async function trimUnsaved(workspacesDir: string): Promise<Removed> {
  const removed: Removed[] = [];
  for (const path of listCheckouts(workspacesDir)) {
    const editor = readEditing(path)?.task;
    const task = editor && readCache<AcceptedTask>(join(editor, 'task.json'));
    const claim = task && (await tryClaim(join(path, 'claims')));
    if (!task || !claim) continue;
    try {
      const { store } = repoAt(task.accepted.location, workspacesDir, claim.lost);
      const checkout = { ...store, cwd: join(path, 'tree'), index: join(path, 'index') };
      const listing = ['ls-files', '-z', '--others', '--ignored', '--exclude-standard'];
      // Without its repository or its index, nothing in the workspace is known to be ignored.
      const ignored = statOf(checkout.index) ? await git(checkout, listing).catch(() => '') : '';
      const huge = ignored
        .split('\0')
        .map((name) => join(checkout.cwd, name))
        .filter((file) => statOf(file)?.isFile() && (statOf(file)?.size ?? 0) >= HUGE_BYTES);
      removed.push(await eraseAll([...huge, ...listPaths(path, /^(tmp|builds)$/)]));
    } finally {
      claim.release();
    }
  }
  return sumRemoved(removed);
}

/** The leases that hold a private checkout, which leaves out the user's own folder. */
function listCheckouts(workspacesDir: string): string[] {
  return listPools(workspacesDir)
    .flatMap((pool) => listPaths(pool, /^\d+$/))
    .filter((lease) => statOf(join(lease, 'tree')));
}
