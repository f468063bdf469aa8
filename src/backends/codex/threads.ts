import { basename, join } from 'node:path';
import { findCodex } from '../../sandbox/codex/binary.ts';
import { codexHome } from '../../sandbox/user-folders.ts';
import type { Home } from '../../store/home.ts';
import { isPastRetention } from '../../store/tasks/expire.ts';
import { type Removed, sizeOf } from '../../system/erase.ts';
import { tolerating } from '../../system/errors.ts';
import {
  ageMs,
  DAY_MS,
  listFolder,
  listPaths,
  makeFolder,
  readCache,
  readSlice,
  remove,
  writeJson,
} from '../../system/files.ts';
import { capture } from '../../system/process/capture.ts';

/** Codex's ids are version 7 UUIDs, which begin with their time and so sort by age. */
const THREAD_ID = /^[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}$/;
const HEAD_BYTES = 4096;

/** The proof that intray started a thread. Its file is named for the thread, and is as old as the latest turn. */
interface Note {
  folder: string;
  codex_home: string;
}

/** Notes that a task's turn runs in this thread. */
export function noteThread(home: Home, folder: string, thread: string): void {
  if (!THREAD_ID.test(thread)) return;
  const note: Note = { folder, codex_home: codexHome() };
  writeJson(join(makeFolder(notesPath(home)), thread), note, { flushFolder: false });
}

/** The paths of Codex's records of a thread and of its sub-agents at any depth, by thread. */
export function findRecords(thread: string, home = codexHome()): Map<string, string> {
  const found = new Map<string, string>();
  if (!THREAD_ID.test(thread)) return found;
  const began = Number.parseInt(thread.replace('-', '').slice(0, 12), 16);
  // The folders are named for the local date, which may be a day behind.
  const firstDay = new Date(began - DAY_MS).toISOString().slice(0, 10);
  const records = listPaths(join(home, 'sessions'))
    .flatMap((year) => listPaths(year))
    .flatMap((month) => listPaths(month))
    .filter((day) => day.split('/').slice(-3).join('-') >= firstDay)
    .flatMap((day) => listPaths(day, /\.jsonl$/))
    .map((path) => ({ path, id: basename(path, '.jsonl').slice(-thread.length) }))
    .filter(({ id }) => id >= thread)
    .toSorted((a, b) => (a.id < b.id ? -1 : 1));
  for (const { path, id } of records) if (id === thread || found.has(parentOf(path))) found.set(id, path);
  return found;
}

/** Has Codex delete the noted threads of tasks past retention. It deletes their sub-agents' with them. */
export async function expireThreads(home: Home, codexBin: string, days: number): Promise<Removed> {
  const removed = { count: 0, bytes: 0 };
  const isOld = (path: string): boolean => ageMs(path) >= days * DAY_MS;
  for (const thread of listFolder(notesPath(home)).filter((name) => THREAD_ID.test(name))) {
    const path = join(notesPath(home), thread);
    const note = isOld(path) ? readCache<Note>(path) : undefined;
    if (!note || !isPastRetention(home, note.folder, days)) continue;
    const records = [...findRecords(thread, note.codex_home).values()];
    // The user may have gone on in the thread with `codex resume`.
    if (!records.every(isOld)) continue;
    const codex = tolerating(['missing_cli'], () => findCodex(codexBin));
    if (!codex) break;
    const bytes = await sizeOf(records);
    const { exitCode } = await capture([codex, 'delete', '--force', thread], {
      cwd: '/',
      env: { ...process.env, CODEX_HOME: note.codex_home },
      timeoutSeconds: 60,
    });
    if (exitCode === 0) {
      removed.count++;
      removed.bytes += bytes;
    }
    if (exitCode === 0 || records.length === 0) remove(path);
  }
  return removed;
}

/** A sub-agent's record names its parent near the start of the first line, which is long. */
function parentOf(record: string): string {
  const head = tolerating(['ENOENT'], () => readSlice(record, 0, HEAD_BYTES).toString()) ?? '';
  return /^.*?"parent_thread_id":"([^"]+)"/.exec(head)?.[1] ?? '';
}

function notesPath(home: Home): string {
  return join(home.agent, 'threads');
}
