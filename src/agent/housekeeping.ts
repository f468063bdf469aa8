import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Logger } from 'pino';
import { expireThreads } from '../backends/threads.ts';
import type { Config } from '../protocol/config.ts';
import type { Home } from '../store/home.ts';
import { readPause } from '../store/queue/pause.ts';
import { expireTaskFiles, sinceSweptMs, sweepLeftovers } from '../store/tasks/expire.ts';
import { isLowOnSpace } from '../system/disk.ts';
import { type Removed, sumRemoved } from '../system/erase.ts';
import { byteSize } from '../system/figures.ts';
import { remove, statOf } from '../system/files.ts';
import { expireCaches } from '../workspace/caches.ts';
import { expireHolds } from '../workspace/holds.ts';
import { pruneWorkspaces, trimUnsaved } from '../workspace/prune.ts';

const EVERY_MS = 3_600_000;
const WHILE_FULL_MS = 4000;
const RESERVE_BYTES = 1024 * 1024;

export type Freed = Record<'workspaces' | 'caches' | 'logs' | 'patches' | 'threads', Removed>;

/** Returns whether it was due. */
export async function keepHouseIfDue(home: Home, config: Config, log: Logger): Promise<boolean> {
  try {
    if (sinceSweptMs(home) <= EVERY_MS) return false;
    await keepHouse(home, config);
  } catch (error) {
    log.warn({ err: error }, 'Housekeeping failed');
  }
  return true;
}

/** Bounds all that grows with use. Branches, task records and unsaved edits are never touched. */
export async function keepHouse(
  home: Home,
  config: Config,
  { keep = Math.max(8, config.concurrency * 3) } = {},
): Promise<Freed> {
  const urgent = isFull(home, config) ? await freeSpace(home, config) : undefined;
  sweepLeftovers(home);
  await expireHolds(home.state, config.workspaces_dir, config.retention_days);
  return {
    workspaces: sumRemoved([urgent?.workspaces, await pruneWorkspaces(config.workspaces_dir, keep)]),
    caches: sumRemoved([urgent?.caches, await expireCaches(config)]),
    ...(await expireTaskFiles(home, config.retention_days)),
    threads: await expireThreads(home, config),
  };
}

/** Returns a function to call before tasks start, which meets a full disk by freeing intray's own files. */
export function spaceKeeper(home: Home, log: Logger): (config: Config) => Promise<void> {
  let triedAt = 0;
  return async (config) => {
    try {
      // A quota shows only as a failed write, and so as a pause.
      if (!isFull(home, config) && readPause(home)?.code !== 'low_disk') return keepReserve(config);
      if (Date.now() - triedAt < WHILE_FULL_MS) return;
      triedAt = Date.now();
      const { bytes } = sumRemoved(Object.values(await freeSpace(home, config)));
      if (bytes > 0) log.warn(`The disk was full, so ${byteSize(bytes)} of idle workspaces and caches were removed`);
    } catch (error) {
      log.warn({ err: error }, 'Cannot free disk space');
    }
  };
}

/** Removes what can be made again, the cheapest first, until there is room. */
async function freeSpace(home: Home, config: Config): Promise<Pick<Freed, 'workspaces' | 'caches'>> {
  remove(reservePath(config));
  const workspaces = await pruneWorkspaces(config.workspaces_dir, 0);
  const trimmed = isFull(home, config) ? await trimUnsaved(config.workspaces_dir) : undefined;
  const caches = isFull(home, config) ? await expireCaches(config, { isUrgent: true }) : undefined;
  return { workspaces, caches: sumRemoved([trimmed, caches]) };
}

/** Claiming a workspace in order to empty it writes a file. Deleting the reserve makes room for that on a full disk. */
function keepReserve(config: Config): void {
  if (!statOf(config.workspaces_dir) || statOf(reservePath(config))) return;
  // Random bytes, since a file system may compress zeros to nothing.
  writeFileSync(reservePath(config), randomBytes(RESERVE_BYTES));
}

function reservePath(config: Config): string {
  return join(config.workspaces_dir, '_reserve');
}

function isFull(home: Home, config: Config): boolean {
  return [home.state, config.workspaces_dir].some((folder) => statOf(folder) && isLowOnSpace(folder));
}
