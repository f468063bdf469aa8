import { join } from 'node:path';
import { claudeHome } from '../../sandbox/user-folders.ts';
import { Fault } from '../../system/errors.ts';
import { listPaths, remove, statOf } from '../../system/files.ts';
import type { Resumption, ThreadStore } from '../backend.ts';
import { type ClaudeConfig, findClaude, modelFlags } from './setup.ts';

/** intray names Claude Code's threads with version 4 UUIDs. Codex's are version 7. */
const THREAD_ID = /^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}$/;

export const CLAUDE_THREADS: ThreadStore = {
  id: THREAD_ID,
  notes: 'claude-threads',
  homeField: 'claude_home',
  currentHome: claudeHome,
  findRecords,
  async erase({ records }) {
    for (const record of records) remove(record);
    return records.length > 0 ? 'erased' : 'absent';
  },
};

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

/** A thread has a file, and may have a folder, under the name of the folder where Claude Code ran. */
function findRecords(thread: string, home: string): string[] {
  if (!THREAD_ID.test(thread)) return [];
  return listPaths(join(home, 'projects'))
    .filter((project) => statOf(project)?.isDirectory())
    .flatMap((project) => [join(project, `${thread}.jsonl`), join(project, thread)])
    .filter((path) => statOf(path));
}
