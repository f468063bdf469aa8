import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { SCHEMA_VERSION } from '../protocol/format.ts';
import { type Claim, isClaimed, tryClaim } from '../system/claim.ts';
import { listPaths, readCache, remove, statOf, writeJson } from '../system/files.ts';
import { refuseExposedConfig } from './exposure.ts';
import type { Repo } from './repo.ts';

/** A folder of the pool that this process has claimed. */
export interface Slot {
  path: string;
  claim: Claim;
}

/** Written before a model may edit, and removed once its edits are in a commit. Until then the slot is its task's. */
export interface Editing {
  /** The path of the task's folder. */
  task: string;
  /** The commit, or for an in-place task the snapshot, that the edits began from. */
  from: string;
  exclude: string[];
}

const IN_PLACE = 'in-place';

/** Claims the first free workspace of the repository, adding one to the pool if all are busy. */
export async function takeSlot(repo: Repo): Promise<Slot> {
  for (let number = 1; ; number++) {
    const slot = await trySlot(join(repo.pool, String(number)));
    if (slot) return slot;
  }
}

/** Claims the right to edit the user's own folder, which one task has at a time. */
export async function takeInPlace(repo: Repo, task: string, signal: AbortSignal): Promise<Slot> {
  await refuseExposedConfig(repo);
  for (;;) {
    const path = join(repo.pool, IN_PLACE);
    // Its edits are safe in the user's folder, so a task that has ended without saving them need not keep others out.
    const editor = readEditing(path)?.task;
    if (editor && editor !== task && readCache<{ finished_at?: string }>(join(editor, 'state.json'))?.finished_at) {
      endEditing(path);
    }
    const slot = await trySlot(path, task);
    if (slot) return slot;
    await pause(signal);
  }
}

/** Claims the slot where an earlier run of this task left edits that are in no commit yet. */
export async function takeUnsaved(repo: Repo, task: string, signal: AbortSignal): Promise<Slot | undefined> {
  for (;;) {
    const path = listPaths(repo.pool).find((slot) => readEditing(slot)?.task === task);
    const slot = path && (await trySlot(path, task));
    if (!path || slot) return slot || undefined;
    // Another task has claimed it only to find that it is reserved.
    await pause(signal);
  }
}

export async function trySlot(path: string, task?: string): Promise<Slot | undefined> {
  if (isReserved(path, task)) return undefined;
  const claim = await tryClaim(join(path, 'claims'));
  if (!claim) return undefined;
  if (isReserved(path, task)) {
    claim.release();
    return undefined;
  }
  if (readEditing(path)?.task !== task) endEditing(path);
  // A git that was killed leaves its lock behind.
  for (const lock of listPaths(path, /\.lock$/)) remove(lock);
  return { path, claim };
}

export function isInPlace(slot: Slot): boolean {
  return slot.path.endsWith(`/${IN_PLACE}`);
}

/** Whether a task holds the user's own folder, or died holding it. */
export function isEditedInPlace(pool: string): boolean {
  const slot = join(pool, IN_PLACE);
  return wasEditedInPlace(pool) && (isReserved(slot, undefined) || isClaimed(join(slot, 'claims')));
}

export function wasEditedInPlace(pool: string): boolean {
  return statOf(join(pool, IN_PLACE)) !== undefined;
}

export function beginEditing(slot: string, editing: Editing): void {
  writeJson(editingPath(slot), { schema_version: SCHEMA_VERSION, ...editing });
}

export function readEditing(slot: string): Editing | undefined {
  return readCache<Editing>(editingPath(slot));
}

export function endEditing(slot: string): void {
  remove(editingPath(slot));
}

function isReserved(slot: string, task: string | undefined): boolean {
  const editor = readEditing(slot)?.task;
  return editor !== undefined && editor !== task && statOf(editor) !== undefined;
}

function editingPath(slot: string): string {
  return join(slot, 'editing.json');
}

async function pause(signal: AbortSignal): Promise<void> {
  await sleep(50);
  signal.throwIfAborted();
}
