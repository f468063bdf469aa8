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

export function attemptPath(home: Home, folder: string, attempt: number): string {
  return taskPath(home, folder, `attempt-${attempt}`);
}

/** A command about a task, ready to paste into any shell. */
export function commandLine(home: Home, verb: string, taskId: string, rest = ''): string {
  const id = shellQuote(taskId);
  const where = home.root === defaultHome() ? '' : ` --home ${shellQuote(home.root)}`;
  return id.startsWith('-')
    ? `intray ${verb}${rest.startsWith(' -') ? `${rest}${where} -- ${id}` : `${where} -- ${id}${rest}`}`
    : `intray ${verb} ${id}${rest}${where}`;
}
