import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { gather, TOOL_VARIABLES } from '../ecosystems/index.ts';
import { type Environment, inheritedEnvironment } from '../sandbox/environment.ts';
import { configHome } from '../sandbox/user-folders.ts';
import { defaultHome, type Home } from '../store/home.ts';
import { digest } from '../system/text.ts';
import { networkVariables } from './network.ts';

/** What the service runs. A service manager gives it next to no environment, so every path is absolute. */
export interface Service {
  argv: string[];
  env: Environment;
}

/** One service manager's file format and commands. */
export interface Manager {
  path(name: string): string;
  write(name: string, service: Service): string;
  read(text: string): Service;
  start(name: string): string[][];
  stop(name: string): string[][];
  advice: string;
}

/** Each home has a service of its own. */
export function serviceName(home: Home): string {
  return home.root === defaultHome() ? 'intray' : `intray-${digest(home.root, 8)}`;
}

const COMMANDS = { agent: ['run'], hub: ['run', '--fleet'], worker: ['worker', '--fleet'] };
export type Part = keyof typeof COMMANDS;

export function serviceFor(home: Home, part: Part): Service {
  // The same list of harmless variables that the sandbox passes on, so no secret gets into the file.
  const named = [
    'CODEX_HOME',
    'CLAUDE_CONFIG_DIR',
    'XDG_STATE_HOME',
    ...gather(({ environment }) => environment?.forAgent),
  ];
  const env = { ...inheritedEnvironment(TOOL_VARIABLES, named, false), ...networkVariables().open };
  return { argv: [process.execPath, realpathSync(process.argv[1] ?? ''), ...COMMANDS[part], '--home', home.root], env };
}

/** Where the user may put the secrets that the service needs, as NAME=value lines. */
export function secretsPath(): string {
  return join(configHome(), 'intray', 'env');
}
