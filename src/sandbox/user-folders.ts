import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

/** The folder that a variable names, or else its default under the user's home. */
export function userFolder(variable: string, fallback: string): string {
  return resolve(process.env[variable] || join(homedir(), fallback));
}

export const codexHome = (): string => userFolder('CODEX_HOME', '.codex');
export const claudeHome = (): string => userFolder('CLAUDE_CONFIG_DIR', '.claude');
export const configHome = (): string => userFolder('XDG_CONFIG_HOME', '.config');

export const inHome = (name: string): string => join(homedir(), name);
export const inConfig = (name: string): string => join(configHome(), name);
export const inData = (name: string): string => join(userFolder('XDG_DATA_HOME', '.local/share'), name);
