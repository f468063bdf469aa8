import { join } from 'node:path';
import { SCHEMA_VERSION } from '../../protocol/format.ts';
import type { StackPlace } from '../../protocol/landing.ts';
import { listFolder, makeFolder, readCache, remove, writeJson } from '../../system/files.ts';
import type { Home } from '../home.ts';

/** A conflict or a break that `land` met. It stands until the task changes or is found to fit, with or without an agent. */
export interface MisfitNote {
  commit: string;
  repo: string;
  branch: string;
  /** Where the landing left the branch. */
  tip: string;
  place: StackPlace;
}

export function listMisfits(home: Home): string[] {
  return listFolder(misfitsPath(home));
}

export function readMisfit(home: Home, folder: string): MisfitNote | undefined {
  return readCache<MisfitNote>(join(misfitsPath(home), folder));
}

export function writeMisfit(home: Home, folder: string, note: MisfitNote): void {
  const path = join(makeFolder(misfitsPath(home)), folder);
  writeJson(path, { schema_version: SCHEMA_VERSION, ...note }, { flushFolder: false });
}

export function removeMisfit(home: Home, folder: string): void {
  remove(join(misfitsPath(home), folder));
}

export function misfitsPath(home: Home): string {
  return join(home.agent, 'misfits');
}
