import { parse } from 'smol-toml';
import { isObject } from '../protocol/reading/lenient.ts';
import { unformatted } from './language.ts';

/** A whole settings file as text to compare, without its comment lines and layout. */
export function wholeFile(text: string): string {
  return unformatted(text.replace(/^\s*(\/\/|#).*$/gm, ''));
}

/** Looks values up in a TOML file by dotted name. A file that does not parse has none. */
export function readToml(text: string): (name: string) => unknown {
  const table = parseToml(text);
  return (name) => valueAt(table, name);
}

/** The named values of a TOML file, as text to compare. A file that does not parse is compared whole. */
export function partOfToml(text: string, names: readonly string[]): string {
  const table = parseToml(text);
  return table ? JSON.stringify(names.map((name) => valueAt(table, name) ?? null)) : text;
}

/** The entries of a table. Any other value has none. */
export function entriesOf(table: unknown): [string, unknown][] {
  return isObject(table) ? Object.entries(table) : [];
}

/** The sections of an INI file whose heading matches, without comments or blank lines. */
export function sectionsOfIni(text: string, heading: RegExp): string {
  return text
    .split(/^(?=\[)/m)
    .filter((section) => heading.test(/^\[([^\]]*)/.exec(section)?.[1] ?? ''))
    .flatMap((section) => section.split('\n').map((line) => line.trim()))
    .filter((line) => line && !/^[#;]/.test(line))
    .join('\n');
}

function parseToml(text: string): object | undefined {
  try {
    return parse(text);
  } catch {
    return undefined;
  }
}

/** In a list of tables, a name means its value in each table that has it. */
function valueAt(table: unknown, name: string): unknown {
  return name.split('.').reduce((value, key) => {
    if (!Array.isArray(value)) return isObject(value) ? value[key] : undefined;
    const found = value.flatMap((item) => valueAt(item, key) ?? []);
    return found.length > 0 ? found : undefined;
  }, table);
}
