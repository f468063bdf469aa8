import { join } from 'node:path';
import { SCHEMA_VERSION } from '../../protocol/format.ts';
import { kindOf, type Outcome } from '../../protocol/outcome.ts';
import { makeFolder, readCache, statOf, writeJson } from '../../system/files.ts';
import { loadConfig } from '../config.ts';
import { freePlaceFor, type Taken, takeLeftovers } from '../handover.ts';
import type { Home } from '../home.ts';

/** What a hook has yet to hear of. It carries its own copy, since the lead may delete the outbox's. */
export type Notice = { path: string; failures: number; not_before: number } & (
  | { outcome: Outcome }
  | { digest: object }
);

export function queueNotice(home: Home, outcome: Outcome, path: string): void {
  if (!mayHaveHook(home, outcome)) return;
  saveNotice(freePlaceFor(makeFolder(noticesPath(home)), 'notice'), { path, outcome, failures: 0, not_before: 0 });
}

export function queueDigest(home: Home, digest: object, path: string): void {
  saveNotice(freePlaceFor(makeFolder(noticesPath(home)), 'notice'), { path, digest, failures: 0, not_before: 0 });
}

export function saveNotice(file: Taken, notice: Notice): void {
  writeJson(file.path, { schema_version: SCHEMA_VERSION, ...notice });
}

/** This process's notices, and those that dead processes left. */
export function takeNotices(home: Home): Taken[] {
  return takeLeftovers(noticesPath(home));
}

export function readNotice(file: Taken): Notice | undefined {
  return readCache<Notice>(file.path);
}

/** While the config cannot be read, an agent may still be working from the last good one. */
function mayHaveHook(home: Home, outcome: Outcome): boolean {
  try {
    return statOf(home.config) !== undefined && loadConfig(home).hooks[kindOf(outcome)] !== undefined;
  } catch {
    return true;
  }
}

function noticesPath(home: Home): string {
  return join(home.agent, 'notices');
}
