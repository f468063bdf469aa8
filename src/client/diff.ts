import { readFileSync } from 'node:fs';
import { commitOf } from '../protocol/state.ts';
import type { Home } from '../store/home.ts';
import { findPatch } from '../store/tasks/attempts.ts';
import { readState, requireTask } from '../store/tasks/records.ts';
import { readSlice, statOf } from '../system/files.ts';
import type { Diff } from './api/types.ts';

export function readDiff(home: Home, id: string): Diff {
  const state = readState(home, requireTask(home, id));
  const patch = findDiffFile(home, id);
  return {
    task_id: state.task_id,
    base_commit: state.work.base?.commit ?? null,
    commit: commitOf(state),
    files_modified: state.work.change?.files ?? [],
    diff: patch ? readFileSync(patch, 'utf8') : '',
  };
}

/** Up to `length` bytes of the diff from `offset`, and the size of the whole. */
export function readDiffSlice(home: Home, id: string, offset: number, length: number): { bytes: Buffer; size: number } {
  const patch = findDiffFile(home, id);
  if (!patch) return { bytes: Buffer.alloc(0), size: 0 };
  return { bytes: readSlice(patch, offset, length), size: statOf(patch)?.size ?? 0 };
}

/** The file that holds the diff, for a reader that streams it. A task that has changed nothing has none. */
export function findDiffFile(home: Home, id: string): string | undefined {
  return findPatch(home, requireTask(home, id));
}
