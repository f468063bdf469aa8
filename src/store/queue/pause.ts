import { join } from 'node:path';
import { SCHEMA_VERSION } from '../../protocol/format.ts';
import type { PauseCode } from '../../protocol/reasons.ts';
import { makeFolder, readCache, remove, statOf, writeJson } from '../../system/files.ts';
import type { Home } from '../home.ts';

/** A fault that has stopped the queue or one backend. From `resume_at` on, one task at a time tries whether it is over. */
export interface Pause {
  code: PauseCode;
  message: string;
  cure: string;
  since: string;
  resume_at: string;
  failures: number;
  /** The one backend that is paused. Without it, everything is. */
  backend?: string;
}

export function pausePath(home: Home): string {
  return join(home.agent, 'pause.json');
}

/** The whole queue's pause comes first, and then those of backends, by when they end. */
export function readPauses(home: Home): Pause[] {
  const stored = readCache<Pause & { others?: Pause[] }>(pausePath(home));
  if (!stored) return [];
  const { others = [], ...first } = stored;
  return [first, ...others];
}

export function readPause(home: Home): Pause | undefined {
  return readPauses(home)[0];
}

export function isDue({ resume_at }: Pause): boolean {
  return !(Date.now() < Date.parse(resume_at));
}

/** What is paused, as the start of a sentence. */
export function subjectOf({ backend }: { backend?: string }): string {
  return backend === undefined ? 'The queue' : `The backend ${backend}`;
}

export function clearPauses(home: Home): void {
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
  clearPauses(home);
}

function holdPath(home: Home): string {
  return join(home.agent, 'hold.json');
}
