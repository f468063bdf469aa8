import { join } from 'node:path';
import { claudeHome } from '../../sandbox/user-folders.ts';
import type { Home } from '../../store/home.ts';
import { isPastRetention } from '../../store/tasks/expire.ts';
import { type Removed, sizeOf } from '../../system/erase.ts';
import { Fault } from '../../system/errors.ts';
import {
  ageMs,
  DAY_MS,
  listFolder,
  listPaths,
  makeFolder,
  readCache,
  remove,
  statOf,
  writeJson,
} from '../../system/files.ts';
import type { Resumption } from '../backend.ts';
import { type ClaudeConfig, findClaude, modelFlags } from './setup.ts';

/** intray names Claude Code's threads with version 4 UUIDs. Codex's are version 7. */
const THREAD_ID = /^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}$/;

/** The proof that intray started a thread. Its file is named for the thread, and is as old as the latest turn. */
interface Note {
  folder: string;
  claude_home: string;
}

/** The user is at the terminal, so Claude Code runs with its own tools and their settings. */
export function resumeCommand(config: ClaudeConfig, { thread, settings, changed }: Resumption): string[] {
  if (findRecords(thread, claudeHome()).length === 0) {
    const message = `Claude Code has no record of the thread in ${claudeHome()}. It has expired, or ran on another machine`;
    throw new Fault('thread_lost', message, 'Leave out --resume.');
  }
  const own = changed.find((path) => /(^|\/)(\.claude(\/|$)|\.mcp\.json$)/i.test(path));
  if (own) {
    const cure = `Read it, then run in the checkout: claude --resume ${thread}`;
    throw new Fault('usage', `The work changes ${own}, which Claude Code would obey outside the sandbox`, cure);
  }
  return [findClaude(config), `--resume=${thread}`, ...modelFlags(config, settings)];
}

export function noteThread(home: Home, folder: string, thread: string): void {
  if (!THREAD_ID.test(thread)) return;
  const note: Note = { folder, claude_home: claudeHome() };
  writeJson(join(makeFolder(notesPath(home)), thread), note, { flushFolder: false });
}

/** Deletes the records of the noted threads of tasks past retention. */
export async function expireThreads(home: Home, days: number): Promise<Removed> {
  const removed = { count: 0, bytes: 0 };
  const isOld = (path: string): boolean => ageMs(path) >= days * DAY_MS;
  for (const thread of listFolder(notesPath(home)).filter((name) => THREAD_ID.test(name))) {
    const path = join(notesPath(home), thread);
    const note = isOld(path) ? readCache<Note>(path) : undefined;
    if (!note || !isPastRetention(home, note.folder, days)) continue;
    const records = findRecords(thread, note.claude_home);
    // The user may have gone on in the thread.
    if (!records.every(isOld)) continue;
    removed.count += Number(records.length > 0);
    removed.bytes += await sizeOf(records);
    for (const record of [...records, path]) remove(record);
  }
  return removed;
}

/** A thread has a file, and may have a folder, under the name of the folder where Claude Code ran. */
function findRecords(thread: string, home: string): string[] {
  if (!THREAD_ID.test(thread)) return [];
  return listPaths(join(home, 'projects'))
    .filter((project) => statOf(project)?.isDirectory())
    .flatMap((project) => [join(project, `${thread}.jsonl`), join(project, thread)])
    .filter((path) => statOf(path));
}

function notesPath(home: Home): string {
  return join(home.agent, 'claude-threads');
}
