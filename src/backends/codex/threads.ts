import { basename, join } from 'node:path';
import { findCodex } from '../../sandbox/codex/binary.ts';
import { codexHome } from '../../sandbox/user-folders.ts';
import { tolerating } from '../../system/errors.ts';
import { DAY_MS, listPaths, readSlice } from '../../system/files.ts';
import { capture } from '../../system/process/capture.ts';
import type { ThreadStore } from '../backend.ts';

/** Codex's ids are version 7 UUIDs, which begin with their time and so sort by age. */
const THREAD_ID = /^[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}$/;
const HEAD_BYTES = 4096;

export const CODEX_THREADS: ThreadStore = {
  id: THREAD_ID,
  notes: 'threads',
  homeField: 'codex_home',
  currentHome: codexHome,
  findRecords: (thread, home) => [...findRecords(thread, home).values()],
  // Codex does the deleting, and deletes the sub-agents' threads too.
  async erase({ thread, home, records }, { codex_bin }) {
    const codex = tolerating(['missing_cli'], () => findCodex(codex_bin));
    if (!codex) return 'kept';
    const { exitCode } = await capture([codex, 'delete', '--force', thread], {
      cwd: '/',
      env: { ...process.env, CODEX_HOME: home },
      timeoutSeconds: 60,
    });
    if (exitCode === 0) return 'erased';
    return records.length === 0 ? 'absent' : 'kept';
  },
};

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

/** A sub-agent's record names its parent near the start of the first line, which is long. */
function parentOf(record: string): string {
  const head = tolerating(['ENOENT'], () => readSlice(record, 0, HEAD_BYTES).toString()) ?? '';
  return /^.*?"parent_thread_id":"([^"]+)"/.exec(head)?.[1] ?? '';
}
