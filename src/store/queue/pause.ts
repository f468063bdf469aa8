import { join } from 'node:path';
import { SCHEMA_VERSION } from '../../protocol/format.ts';
import { makeFolder, readCache, remove, statOf, writeJson } from '../../system/files.ts';
import type { Home } from '../home.ts';

/** A fault that has stopped the queue. From `resume_at` on, one task at a time tries whether it is over. */
export interface Pause {
  code: string;
  message: string;
  cure: string;
  since: string;
  resume_at: string;
  failures: number;
}

export function pausePath(home: Home): string {
  return join(home.agent, 'pause.json');
}

export function readPause(home: Home): Pause | undefined {
  return readCache<Pause>(pausePath(home));
}

export function liftPause(home: Home): void {
  remove(join(home.outbox, '_queue'));
  remove(pausePath(home));
}

/** A hold is the user's own pause. It has no escalation, and never lifts by itself. */
export function isHeld(home: Home): boolean {
  return statOf(holdPath(home)) !== undefined;
}

export function holdQueue(home: Home): void {
  makeFolder(home.agent);
  writeJson(holdPath(home), { schema_version: SCHEMA_VERSION, since: new Date().toISOString() });
}

export function resumeQueue(home: Home): void {
  remove(holdPath(home));
  liftPause(home);
}

function holdPath(home: Home): string {
  return join(home.agent, 'hold.json');
}
