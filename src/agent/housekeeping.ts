import type { Logger } from 'pino';
import type { Config } from '../protocol/config.ts';
import type { Home } from '../store/home.ts';
import { expireLogs, sinceSweptMs, sweepLeftovers } from '../store/tasks/expire.ts';
import { expireHolds } from '../workspace/holds.ts';
import { pruneWorkspaces } from '../workspace/prune.ts';

const EVERY_MS = 3_600_000;

export async function keepHouseIfDue(home: Home, config: Config, log: Logger): Promise<void> {
  try {
    if (sinceSweptMs(home) > EVERY_MS) await keepHouse(home, config);
  } catch (error) {
    log.warn({ err: error }, 'Housekeeping failed');
  }
}

/** Bounds the idle workspaces and expires old logs. Branches, task records and the outbox are never touched. */
export async function keepHouse(
  home: Home,
  config: Config,
  { keep = Math.max(8, config.concurrency * 3) } = {},
): Promise<{ workspaces: number; logs: number }> {
  sweepLeftovers(home);
  await expireHolds(home.state, config.workspaces_dir, config.retention_days);
  return {
    workspaces: await pruneWorkspaces(config.workspaces_dir, keep),
    logs: await expireLogs(home, config.retention_days),
  };
}
