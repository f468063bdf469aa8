import { join } from 'node:path';
import type { Config } from '../protocol/config.ts';
import type { Home } from '../store/home.ts';
import { isPastRetention } from '../store/tasks/expire.ts';
import { type Removed, sizeOf } from '../system/erase.ts';
import { ageMs, DAY_MS, listFolder, makeFolder, readCache, remove, writeJson } from '../system/files.ts';
import type { ThreadStore } from './backend.ts';
import { CLAUDE_THREADS } from './claude/threads.ts';
import { CODEX_THREADS } from './codex/threads.ts';

const STORES = [CODEX_THREADS, CLAUDE_THREADS];

/** The proof that intray started a thread. Its file is named for the thread, and is as old as the latest turn. */
type Note = { folder: string } & Partial<Record<ThreadStore['homeField'], string>>;

/** Notes that a task's turn runs in this thread. Each backend's threads are known by their ids. */
export function noteThread(home: Home, folder: string, thread: string): void {
  const store = STORES.find(({ id }) => id.test(thread));
  if (!store) return;
  const note: Note = { folder, [store.homeField]: store.currentHome() };
  writeJson(join(makeFolder(join(home.agent, store.notes)), thread), note, { flushFolder: false });
}

/** Deletes the noted threads of tasks past retention. */
export async function expireThreads(home: Home, config: Config): Promise<Removed> {
  const removed = { count: 0, bytes: 0 };
  const isOld = (path: string): boolean => ageMs(path) >= config.retention_days * DAY_MS;
  for (const store of STORES) {
    const notes = join(home.agent, store.notes);
    for (const thread of listFolder(notes).filter((name) => store.id.test(name))) {
      const path = join(notes, thread);
      const note = isOld(path) ? readCache<Note>(path) : undefined;
      const itsHome = note?.[store.homeField];
      if (!note || !itsHome || !isPastRetention(home, note.folder, config.retention_days)) continue;
      const records = store.findRecords(thread, itsHome);
      // The user may have gone on in the thread.
      if (!records.every(isOld)) continue;
      const bytes = await sizeOf(records);
      const result = await store.erase({ thread, home: itsHome, records }, config);
      if (result === 'erased') {
        removed.count++;
        removed.bytes += bytes;
      }
      if (result !== 'kept') remove(path);
    }
  }
  return removed;
}
