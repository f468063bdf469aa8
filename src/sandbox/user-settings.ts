import { parse, stringify } from 'smol-toml';
import { isObject } from '../protocol/reading/lenient.ts';
import { tolerating } from '../system/errors.ts';
import { readText } from '../system/files.ts';
import { isSecretName } from './environment.ts';
import { UNREACHABLE } from './view.ts';

/** Makes a settings file's text fit for a command that may run a model's code. */
type Filter = (text: string) => string;

/** Settings that say who the user is, or that hold names of the user's own choosing. Bundler's logins have `__`. */
const PERSONAL = /^["']?\/\/|user|email|ident|cert(?!\s*$)|otp|header|login|pass|pwd|pw$|[._-]pat$|__|^(env|vars)$/i;
/** A word, a small number, or one of each as in "x86" or "python3". A token is none of these. */
const PLAIN_PIECE = /^([A-Z]?[a-z]{0,20}(\d{1,5}[a-z]?)?|[A-Z]{1,5})$/;
/** A login, a query, a variable or a comment. */
const MAY_HIDE_MORE = /^["']?[^\s:/]+:(?!\/\/)\S|:\/\/[^/\s]*@|[?$#;]/;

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
    return name ? isHarmless(name, value) && !/^[|>[{]/.test(value) : /^\[[\w.-]+\]\s*$/.test(line);
  });
  return kept.map((line) => `${line}\n`).join('');
}

export function harmlessToml(text: string): string {
  const filter = (value: unknown, table = ''): unknown => {
    if (Array.isArray(value)) {
      return value
        .filter((item) => isObject(item) || isHarmless('', String(item)))
        .flatMap((item) => filter(item) ?? []);
    }
    if (!isObject(value)) return value;
    // mise's tools are named for themselves, as "valkey" is.
    const kept = Object.entries(value).filter(([name, item]) =>
      isHarmless(table === 'tools' ? '' : name, typeof item === 'object' ? '' : JSON.stringify(item)),
    );
    // An index that has lost its address would not parse.
    if ('url' in value && !kept.some(([name]) => name === 'url')) return undefined;
    return Object.fromEntries(kept.map(([name, item]) => [name, filter(item, name)]));
  };
  try {
    return stringify(filter(parse(text)));
  } catch {
    // The tool itself would refuse such a file, and setup shows how.
    return '';
  }
}

/** A value is kept only if all of it is plain words and numbers, so a credential under an unknown name is left out too. */
function isHarmless(name: string, value: string): boolean {
  const isPlain = !MAY_HIDE_MORE.test(value) && value.split(/[^a-z\d]+/i).every((piece) => PLAIN_PIECE.test(piece));
  return isPlain && !isSecretName(`${name} ${value}`) && !PERSONAL.test(name);
}
