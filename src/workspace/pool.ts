import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Repo } from '../git/repo.ts';
import { SCHEMA_VERSION } from '../protocol/format.ts';
import { type Claim, isClaimed, tryClaim } from '../system/claim.ts';
import { listPaths, readCache, remove, statOf, writeJson } from '../system/files.ts';
import { refuseExposedConfig } from './sandboxing/exposure.ts';

/** A workspace's folder in the pool, with this process's claim on it. */
export interface Lease {
  path: string;
  claim: Claim;
}

/** Written before a model may edit, and removed once its edits are in a commit. While it exists, no other task gets the workspace. */
export interface Editing {
  /** The path of the task's folder. */
  task: string;
  /** The commit, or for an in-place task the snapshot, that the edits began from. */
  from: string;
  exclude: string[];
}

const IN_PLACE = 'in-place';

/** Claims the first free workspace of the repository, adding one to the pool if all are busy. */
export async function takeLease(repo: Repo): Promise<Lease> {
  for (let number = 1; ; number++) {
    const lease = await tryLease(join(repo.pool, String(number)));
    if (lease) return lease;
  }
}

/** Claims the right to edit the user's own folder, which one task has at a time. */
export async function takeInPlace(repo: Repo, task: string, signal: AbortSignal): Promise<Lease> {
  await refuseExposedConfig(repo);
  for (;;) {
    const path = join(repo.pool, IN_PLACE);
    // A task that ended with unsaved edits loses its reservation, since those edits stay in the user's folder anyway.
    const editor = readEditing(path)?.task;
    if (editor && editor !== task && readCache<{ finished_at?: string }>(join(editor, 'state.json'))?.finished_at) {
      endEditing(path);
    }
    const lease = await tryLease(path, task);
    if (lease) return lease;
    await pause(signal);
  }
}

/** Claims the lease where an earlier run of this task left edits that are in no commit yet. */
export async function takeUnsaved(repo: Repo, task: string, signal: AbortSignal): Promise<Lease | undefined> {
  for (;;) {
    const path = findUnsaved(repo, task);
    const lease = path && (await tryLease(path, task));
    if (!path || lease) return lease || undefined;
    // Another task holds the claim for a moment, and will release it on seeing the reservation.
    await pause(signal);
  }
}

/** The path of the lease that holds edits of this task which are in no commit yet. */
export function findUnsaved(repo: Repo, task: string): string | undefined {
  return listPaths(repo.pool).find((lease) => readEditing(lease)?.task === task);
}

export async function tryLease(path: string, task?: string): Promise<Lease | undefined> {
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

export function isInPlace(lease: Lease): boolean {
  return lease.path.endsWith(`/${IN_PLACE}`);
}

/** Whether a task holds the user's own folder, or died holding it. */
export function isEditedInPlace(pool: string): boolean {
  const lease = join(pool, IN_PLACE);
  return wasEditedInPlace(pool) && (isReserved(lease, undefined) || isClaimed(join(lease, 'claims')));
}

export function wasEditedInPlace(pool: string): boolean {
  return statOf(join(pool, IN_PLACE)) !== undefined;
}

export function beginEditing(lease: string, editing: Editing): void {
  writeJson(editingPath(lease), { schema_version: SCHEMA_VERSION, ...editing });
}

export function readEditing(lease: string): Editing | undefined {
  return readCache<Editing>(editingPath(lease));
}

export function endEditing(lease: string): void {
  remove(editingPath(lease));
}

function isReserved(lease: string, task: string | undefined): boolean {
  const editor = readEditing(lease)?.task;
  return editor !== undefined && editor !== task && statOf(editor) !== undefined;
}

function editingPath(lease: string): string {
  return join(lease, 'editing.json');
}

async function pause(signal: AbortSignal): Promise<void> {
  await sleep(50);
  signal.throwIfAborted();
}
