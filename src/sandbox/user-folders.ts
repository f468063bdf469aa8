import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

/** The folder that a variable names, or else its default under the user's home. */
export function userFolder(variable: string, fallback: string): string {
  return resolve(process.env[variable] || join(homedir(), fallback));
}

export const userCargoHome = (): string => userFolder('CARGO_HOME', '.cargo');
export const codexHome = (): string => userFolder('CODEX_HOME', '.codex');
export const configHome = (): string => userFolder('XDG_CONFIG_HOME', '.config');
export const dataHome = (): string => userFolder('XDG_DATA_HOME', '.local/share');

export function playwrightBrowsers(): string {
  const caches =
    process.platform === 'darwin' ? join(homedir(), 'Library/Caches') : userFolder('XDG_CACHE_HOME', '.cache');
  return process.env.PLAYWRIGHT_BROWSERS_PATH ?? join(caches, 'ms-playwright');
}
