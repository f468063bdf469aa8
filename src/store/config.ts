import { readFileSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { Config } from '../protocol/config.ts';
import { checkForgeTokens } from '../protocol/forge-tokens.ts';
import { readJsonc } from '../protocol/reading/jsonc.ts';
import { readAs, refuseNewerFormat } from '../protocol/reading/lenient.ts';
import { checkBackends, settingsOf } from '../protocol/settings.ts';
import { Fault, messageOf, tolerating } from '../system/errors.ts';
import { expandPath } from '../system/files.ts';
import type { Home } from './home.ts';

export function loadConfig(home: Home): Config {
  try {
    const bytes = tolerating(['ENOENT'], () => readFileSync(home.config));
    return readConfig(home, bytes ? readJsonc(bytes) : {});
  } catch (error) {
    throw new Fault('invalid_config', `${home.config}: ${messageOf(error)}`, undefined, { cause: error });
  }
}

/** For showing a task, which a fault in the config must not prevent. Nothing may be run or decided on the defaults. */
export function loadConfigOrDefaults(home: Home): { config: Config; fault?: string } {
  try {
    return { config: loadConfig(home) };
  } catch (error) {
    return { config: readConfig(home, {}), fault: messageOf(error) };
  }
}

export function readConfig(home: Home, value: unknown): Config {
  refuseNewerFormat(value, 'The file');
  const config = readAs(Config, value);
  const absolute = (path: string): string => expandPath(path, home.root);
  // A folder that is still to be made has a real path too, and the sandbox knows it only by that.
  const real = (path: string): string =>
    tolerating(['ENOENT', 'ENOTDIR'], () => realpathSync(absolute(path))) ??
    join(real(dirname(absolute(path))), basename(path));
  const program = (name: string): string => (name.includes('/') ? expandPath(name, home.root) : name);
  const stateHome = process.env.XDG_STATE_HOME || join(homedir(), '.local', 'state');
  const resolved = {
    ...config,
    codex_bin: program(config.codex_bin),
    backends: Object.fromEntries(
      Object.entries(config.backends).map(([name, backend]) => [
        name,
        backend.type === 'claude' && backend.bin ? { ...backend, bin: program(backend.bin) } : backend,
      ]),
    ),
    workspaces_dir: real(config.workspaces_dir ?? join(stateHome, 'intray')),
    repos: Object.fromEntries(
      Object.entries(config.repos).map(([path, options]) => [
        real(path),
        { ...options, allow_read: options.allow_read?.map(absolute) },
      ]),
    ),
    allow_read: config.allow_read.map(absolute),
  };
  // A misspelt backend here would have every task rejected.
  for (const repo of ['', ...Object.keys(resolved.repos)]) checkBackends(settingsOf({ repo }, resolved), resolved);
  checkForgeTokens(resolved);
  return resolved;
}
