import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { flush, listFolder, makeFolder, remove, statOf } from '../../system/files.ts';
import type { Home } from '../home.ts';
import { ledgerPath } from './ledger.ts';

/**
 * An empty file for each task that an agent may still have to act on, so that ended tasks cost the agent nothing.
 * The generation counts the task's replies: what an agent remembers of a task holds while the name stays the same.
 */
export interface Marker {
  folder: string;
  generation: number;
}

function openPath(home: Home): string {
  return join(home.agent, 'open');
}

export function listOpen(home: Home): Marker[] {
  return listFolder(openPath(home)).map((name) => {
    const [folder = '', generation] = name.split('~');
    return { folder, generation: Number(generation) };
  });
}

export function markOpen(home: Home, ...markers: Marker[]): void {
  makeFolder(openPath(home));
  for (const marker of markers) writeFileSync(markerPath(home, marker), '');
  flush(openPath(home));
}

/** Removes a task's markers up to `highest`, but for the one to keep. */
export function unmark(home: Home, folder: string, highest: number, keep: number | undefined): void {
  for (let generation = 0; generation <= highest; generation++) {
    if (generation !== keep) remove(markerPath(home, { folder, generation }));
  }
}

export function markerPath(home: Home, { folder, generation }: Marker): string {
  return join(openPath(home), `${folder}~${generation}`);
}

/** When a task last opened, moved on or stopped. */
export function lastChangeMs(home: Home): number {
  return Math.max(statOf(openPath(home))?.mtimeMs ?? Infinity, statOf(ledgerPath(home))?.mtimeMs ?? Infinity);
}

/** The markers and the ledger are only indexes: when either is missing, both are rebuilt from the tasks' folders. */
export async function ensureIndexes(home: Home): Promise<void> {
  if (existsSync(ledgerPath(home)) && existsSync(openPath(home))) return;
  const { rebuildIndexes } = await import('./rebuild.ts');
  rebuildIndexes(home, (markers) => markOpen(home, ...markers));
}
