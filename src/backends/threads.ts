import type { Config } from '../protocol/config.ts';
import type { Home } from '../store/home.ts';
import { type Removed, sumRemoved } from '../system/erase.ts';
import * as claude from './claude/threads.ts';
import * as codex from './codex/threads.ts';

/** Notes that a task's turn runs in this thread. Each backend knows its own by their ids. */
export function noteThread(home: Home, folder: string, thread: string): void {
  for (const backend of [codex, claude]) backend.noteThread(home, folder, thread);
}

/** Deletes the noted threads of tasks past retention. */
export async function expireThreads(home: Home, { codex_bin, retention_days: days }: Config): Promise<Removed> {
  return sumRemoved([await codex.expireThreads(home, codex_bin, days), await claude.expireThreads(home, days)]);
}
