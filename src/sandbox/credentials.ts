import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

const REGISTRY_FILES = ['.npmrc', '.yarnrc', '.yarnrc.yml', '.bunfig.toml', '.netrc', '.pip'];
const REGISTRY_CONFIGS = ['pip', 'uv', 'pnpm'];
const OTHER_FILES = [
  '.ssh',
  '.aws',
  '.azure',
  '.gnupg',
  '.kube',
  '.docker/config.json',
  '.git-credentials',
  '.pypirc',
  '.pgpass',
  '.vault-token',
  '.password-store',
  '.claude.json',
  '.claude/.credentials.json',
  '.local/share/keyrings',
  'Library/Keychains',
];
const OTHER_CONFIGS = ['gh', 'glab-cli', 'gcloud', 'git/credentials', 'op', 'rclone', 'intray'];

export function userCargoHome(): string {
  return process.env.CARGO_HOME || join(homedir(), '.cargo');
}

export function codexHome(): string {
  return process.env.CODEX_HOME || join(homedir(), '.codex');
}

export function configHome(): string {
  return process.env.XDG_CONFIG_HOME || join(homedir(), '.config');
}

/** The usual credential files that exist here. Setup may read the registries' own; nothing may read the rest. */
export function credentialFiles(mayReadRegistries: boolean): string[] {
  const under = (folder: string, names: string[]): string[] => names.map((name) => resolve(folder, name));
  const { npm_config_userconfig, NPM_CONFIG_USERCONFIG, NETRC, PIP_CONFIG_FILE } = process.env;
  const registries = [
    ...under(homedir(), REGISTRY_FILES),
    ...under(configHome(), REGISTRY_CONFIGS),
    ...under(userCargoHome(), ['credentials', 'credentials.toml']),
    ...[npm_config_userconfig, NPM_CONFIG_USERCONFIG, NETRC, PIP_CONFIG_FILE].flatMap((path) =>
      path && path !== '/dev/null' ? [path] : [],
    ),
  ];
  const others = [
    ...under(homedir(), OTHER_FILES),
    ...under(configHome(), OTHER_CONFIGS),
    ...[codexHome(), join(homedir(), '.codex')].flatMap((folder) =>
      under(folder, ['auth.json', '.credentials.json', 'config.toml', '.env']),
    ),
  ];
  return [...others, ...(mayReadRegistries ? [] : registries)].filter((path) => existsSync(path));
}
