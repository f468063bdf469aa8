import { homedir } from 'node:os';
import { join } from 'node:path';
import { parse, stringify } from 'smol-toml';
import { isObject } from '../protocol/reading/lenient.ts';
import { tolerating } from '../system/errors.ts';
import { readText } from '../system/files.ts';
import { isSecretName } from './environment.ts';
import { configHome, userCargoHome } from './user-folders.ts';
import { UNREACHABLE } from './view.ts';

/** Makes a settings file's text fit for a command that may run a model's code. */
type Filter = (text: string) => string;

/** Settings that say who the user is, or that run a program to find out. */
const IDENTITY = /^["']?\/\/|user|email|ident|cert(?!\s*$)|otp|header|^env$/i;
/** A login or a query in a URL, or a run of letters and digits that no word is. */
const SECRET_VALUE = /:\/\/[^/\s]*@|:\/\/\S*\?|\$\{|(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{16}/i;

/** The package managers' settings files. Setup reads them whole; other commands see what `filter` leaves, if there is one. */
function settingsFiles(): [path: string, filter?: Filter][] {
  const { npm_config_userconfig, NPM_CONFIG_USERCONFIG, NETRC, PIP_CONFIG_FILE } = process.env;
  const [home, config] = [(name: string) => join(homedir(), name), (name: string) => join(configHome(), name)];
  const each = (filter: Filter | undefined, ...paths: (string | undefined)[]): [string, Filter?][] =>
    paths.flatMap((path) => (path?.startsWith('/') && path !== '/dev/null' ? [[path, filter]] : []));
  return [
    ...each(
      harmlessLines,
      home('.npmrc'),
      npm_config_userconfig,
      NPM_CONFIG_USERCONFIG,
      home('.yarnrc'),
      home('.yarnrc.yml'),
    ),
    ...each(harmlessLines, config('pnpm/rc'), config('pnpm/config.yaml'), home('Library/Preferences/pnpm/rc')),
    ...each(harmlessLines, home('.pip/pip.conf'), config('pip/pip.conf'), PIP_CONFIG_FILE, config('go/env')),
    ...each(harmlessLines, home('.bundle/config'), home('.gemrc'), home('.condarc'), home('.gradle/gradle.properties')),
    ...each(harmlessToml, home('.bunfig.toml'), config('.bunfig.toml'), config('uv/uv.toml')),
    ...each(harmlessToml, join(userCargoHome(), 'config.toml'), config('mise/config.toml')),
    ...each(gitIdentity, home('.gitconfig'), config('git/config')),
    ...each(undefined, home('.netrc'), NETRC, join(userCargoHome(), 'credentials.toml'), home('.m2/settings.xml')),
  ];
}

/** The settings files that exist, and the files that those name, such as a private registry's certificate. */
export function registrySettings(): string[] {
  return readSettings().flatMap(({ path, text }) => [
    path,
    ...(text.match(/(?<=(file|cert|cainfo|path)["']?\s*[=: ]\s*["']?)\/[^\s"']+\.\w+/gi) ?? []),
  ]);
}

/** The same files without their credentials; null for one that holds little else. */
export function harmlessSettings(): Map<string, string | null> {
  return new Map(readSettings().map(({ path, text, filter }) => [path, filter?.(text) ?? null]));
}

/** The named sections of a git config. Credentials lie in others: remote, url, http and credential. */
export function gitSections(text: string, names: RegExp): string {
  const sections = text.split(/^(?=\s*\[)/m).filter((section) => names.test(/^\s*\[(\w*)\]/.exec(section)?.[1] ?? ''));
  return sections.join('').replace(/^\s*signingkey\b.*/gim, '');
}

function readSettings(): { path: string; text: string; filter: Filter | undefined }[] {
  return settingsFiles().flatMap(([path, filter]) => {
    const text = tolerating([...UNREACHABLE, 'EISDIR'], () => readText(path));
    return text === undefined ? [] : [{ path, text, filter }];
  });
}

/** A test that makes a repository of its own needs an author for its commits. */
function gitIdentity(text: string): string {
  return gitSections(text, /^(user|init)$/i);
}

/** Keeps headings, and each top-level `name = value`, `name: value` or `name value` that is plainly no credential. */
function harmlessLines(text: string): string {
  const kept = text.split(/\r?\n/).filter((line) => {
    const [, name, value = ''] = /^\uFEFF?([\w@"'-][^\s=]*?)(?:\s*=\s*|:?\s+)(\S.*)$/.exec(line) ?? [];
    return name ? isHarmless(name, value) && !/^[|>[{]/.test(value) : /^\[[\w-]+\]\s*$/.test(line);
  });
  return kept.map((line) => `${line}\n`).join('');
}

function harmlessToml(text: string): string {
  const filter = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.filter((item) => isHarmless('', JSON.stringify(item)) && !isObject(item));
    if (!isObject(value)) return value;
    const kept = Object.entries(value).filter(([name, item]) => isHarmless(name, typeof item === 'string' ? item : ''));
    return Object.fromEntries(kept.map(([name, item]) => [name, filter(item)]));
  };
  try {
    return stringify(filter(parse(text)));
  } catch {
    // The tool itself would refuse such a file, and setup shows how.
    return '';
  }
}

function isHarmless(name: string, value: string): boolean {
  // Bundler keeps a host's login as "name:password" under the host's name.
  const isLogin = /^["']?[^\s:/]+:(?!\/\/)\S/.test(value) || /__/.test(name);
  return !isSecretName(name) && !IDENTITY.test(name) && !SECRET_VALUE.test(value) && !isLogin;
}
