import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { expandPath, makeFolder } from '../system/files.ts';
import { shellQuote } from '../system/text.ts';

export interface Home {
  root: string;
  inbox: string;
  outbox: string;
  state: string;
  /** The agent's own files, beside the tasks' folders. */
  agent: string;
  config: string;
}

/** The names in the inbox that are intray's to take. */
export const DROPPED = /^(?!\.).*\.json$/is;
/** These are too, if their front matter names a `repo`. */
export const DROPPED_MARKDOWN = /^(?!\.).*\.(md|markdown)$/is;
/** The bytes of a rejected file, in its folder of the outbox. */
export const ORIGINAL = 'original.txt';

export function defaultHome(): string {
  return join(homedir(), '.intray');
}

export function findHome(given?: string): Home {
  const here = process.cwd();
  const isHome = ['inbox', 'outbox', 'state'].every((name) => existsSync(join(here, name)));
  const root = expandPath(given || process.env.INTRAY_HOME || (isHome ? here : defaultHome()), here);
  return {
    root,
    inbox: join(root, 'inbox'),
    outbox: join(root, 'outbox'),
    state: join(root, 'state'),
    agent: join(root, 'state', '_agent'),
    config: join(root, 'intray.config.json'),
  };
}

export function createHome(home: Home): Home {
  for (const folder of [home.inbox, home.outbox, home.agent]) makeFolder(folder);
  return home;
}

/** `folder` is a task's name on disk: its id, unless that is not a safe name. */
export function taskPath(home: Home, folder: string, ...parts: string[]): string {
  return join(home.state, folder, ...parts);
}

/** The logs of gates that `land` and `doctor` ran. */
export function trialsPath(home: Home): string {
  return join(home.agent, 'trials');
}

/** A command on this home, ready to paste into any shell. `id` is quoted here, and `rest` by the caller. */
export function commandLine(home: Home, verb: string, id?: string, rest = ''): string {
  const where = home.root === defaultHome() ? '' : `--home ${shellQuote(home.root)}`;
  const quoted = id && shellQuote(id);
  // An id that looks like a flag goes after `--`, and the real flags before it.
  const [flags, words] = rest.startsWith('-') ? [rest, ''] : ['', rest];
  const parts = quoted?.startsWith('-') ? [flags, where, '--', quoted, words] : [quoted, rest, where];
  return ['intray', verb, ...parts].filter(Boolean).join(' ');
}
