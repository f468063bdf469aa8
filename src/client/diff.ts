import { readFileSync } from 'node:fs';
import type { Shown } from '../delivery/landed/shown.ts';
import { commitOf, type State } from '../protocol/state.ts';
import type { Home } from '../store/home.ts';
import { readStacks } from '../store/queue/stacks.ts';
import { findPatch } from '../store/tasks/attempts.ts';
import { readState, requireTask } from '../store/tasks/records.ts';
import { readSlice, statOf } from '../system/files.ts';
import type { Diff } from './api/types.ts';

export async function readDiff(home: Home, id: string): Promise<Diff> {
  const folder = requireTask(home, id);
  const state = readState(home, folder);
  const { patch, from, files } = await findShown(home, folder, state);
  return {
    task_id: state.task_id,
    base_commit: from ?? state.work.base?.commit ?? null,
    commit: commitOf(state),
    files_modified: files ?? state.work.change?.files ?? [],
    diff: patch ? readFileSync(patch, 'utf8') : '',
  };
}

/** Up to `length` bytes of the diff from `offset`, and the size of the whole. */
export async function readDiffSlice(
  home: Home,
  id: string,
  offset: number,
  length: number,
): Promise<{ bytes: Buffer; size: number }> {
  const patch = await findDiffFile(home, id);
  if (!patch) return { bytes: Buffer.alloc(0), size: 0 };
  return { bytes: readSlice(patch, offset, length), size: statOf(patch)?.size ?? 0 };
}

/** The file that holds the diff, for a reader that streams it. A task that has changed nothing has none. */
export async function findDiffFile(home: Home, id: string): Promise<string | undefined> {
  const folder = requireTask(home, id);
  return (await findShown(home, folder, readState(home, folder))).patch;
}

/** What landing would apply, where that is not the task's own change from its base. */
export async function findShown(home: Home, folder: string, state: State): Promise<Partial<Shown>> {
  const stacked = [...readStacks(home).values()]
    .flatMap(({ tasks }) => tasks)
    .find((it) => it.task_id === state.task_id && it.commit === commitOf(state) && it.state === 'stacked');
  const mayDiffer = state.state === 'done' && (state.work.commits.length > 1 || stacked?.resolution);
  const shown =
    mayDiffer && (await (await import('../delivery/landed/shown.ts')).writeShown(home, folder, stacked?.resolution));
  return shown || { patch: findPatch(home, folder) };
}
