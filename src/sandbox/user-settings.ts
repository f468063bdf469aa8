import { parse, stringify } from 'smol-toml';
import { isObject } from '../protocol/reading/lenient.ts';
import { tolerating } from '../system/errors.ts';
import { readText } from '../system/files.ts';
import { isSecretName } from './environment.ts';
import { UNREACHABLE } from './view.ts';

/** Makes a settings file's text fit for a command that may run a model's code. */
type Filter = (text: string) => string;

/** Settings that say who the user is, or that run a program to find out. */
const IDENTITY = /^["']?\/\/|user|email|ident|cert(?!\s*$)|otp|header|^env$/i;
/** A login or a query in a URL, or a run of letters and digits that no word is. */
const SECRET_VALUE = /:\/\/[^/\s]*@|:\/\/\S*\?|\$\{|(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{16}/i;

/** A package manager's settings file. Setup reads it whole; other commands see what `filter` leaves, if there is one. */
export type SettingsFile = [path: string, filter?: Filter];

/** Settings files that share a filter. A path may come from a variable, and so be unset or unusable. */
export function settingsFilesAt(filter: Filter | undefined, ...paths: (string | undefined)[]): SettingsFile[] {
  return paths.flatMap((path) => (path?.startsWith('/') && path !== '/dev/null' ? [[path, filter]] : []));
}

/** The settings files that exist, and the files that those name, such as a private registry's certificate. */
export function registrySettings(files: readonly SettingsFile[]): string[] {
  return readSettings(files).flatMap(({ path, text }) => [
    path,
    ...(text.match(/(?<=(file|cert|cainfo|path)["']?\s*[=: ]\s*["']?)\/[^\s"']+\.\w+/gi) ?? []),
  ]);
}

/** The same files without their credentials; null for one that holds little else. */
export function harmlessSettings(files: readonly SettingsFile[]): Map<string, string | null> {
  return new Map(readSettings(files).map(({ path, text, filter }) => [path, filter?.(text) ?? null]));
}

/** The named sections of a git config. Credentials lie in others: remote, url, http and credential. */
export function gitSections(text: string, names: RegExp): string {
  const sections = text.split(/^(?=\s*\[)/m).filter((section) => names.test(/^\s*\[(\w*)\]/.exec(section)?.[1] ?? ''));
  return sections.join('').replace(/^\s*signingkey\b.*/gim, '');
}

function readSettings(files: readonly SettingsFile[]): { path: string; text: string; filter: Filter | undefined }[] {
  return files.flatMap(([path, filter]) => {
    const text = tolerating([...UNREACHABLE, 'EISDIR'], () => readText(path));
    return text === undefined ? [] : [{ path, text, filter }];
  });
}

/** Keeps headings, and each top-level `name = value`, `name: value` or `name value` that is plainly no credential. */
export function harmlessLines(text: string): string {
  const kept = text.split(/\r?\n/).filter((line) => {
    const [, name, value = ''] = /^\uFEFF?([\w@"'-][^\s=]*?)(?:\s*=\s*|:?\s+)(\S.*)$/.exec(line) ?? [];
    return name ? isHarmless(name, value) && !/^[|>[{]/.test(value) : /^\[[\w-]+\]\s*$/.test(line);
  });
  return kept.map((line) => `${line}\n`).join('');
}

export function harmlessToml(text: string): string {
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
