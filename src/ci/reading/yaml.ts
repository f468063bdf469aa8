import { parse, type Tags } from 'yaml';
import { isObject } from '../../protocol/reading/lenient.ts';
import type { Variables } from './job.ts';

export type Table = Record<string, unknown>;

const MOST_COMBINATIONS = 256;
/** GitLab's `!reference [job, key]` is read as a list that starts with this. */
export const REFERENCE = '!reference';
const customTags: Tags = [
  {
    tag: REFERENCE,
    collection: 'seq',
    resolve: (list) => [REFERENCE, ...textsOf(list.toJSON())],
  },
];

/** Throws if the text is not valid YAML. */
export function readYaml(text: string): Table {
  // A GitLab file may start with a document that declares its inputs.
  const body = text.replace(/^\uFEFF/, '').replace(/^spec:[^]*?^---\s*$/m, '');
  return tableOf(parse(body, { merge: true, uniqueKeys: false, logLevel: 'error', maxAliasCount: 10_000, customTags }));
}

export function tableOf(value: unknown): Table {
  return isObject(value) ? value : {};
}

export function listOf(value: unknown): unknown[] {
  return value === undefined || value === null ? [] : [value].flat(10);
}

/** A scalar, or the scalars of a list, as text. */
export function textsOf(value: unknown): string[] {
  return listOf(value).flatMap((item) =>
    typeof item === 'string' || typeof item === 'boolean' || typeof item === 'number' ? String(item) : [],
  );
}

export function textOf(value: unknown): string {
  return textsOf(value).join('\n');
}

/** GitLab may give a variable as a table with its `value`. */
export function variablesOf(table: unknown, fill = (text: string): string => text): Variables {
  return Object.fromEntries(
    Object.entries(tableOf(table)).map(([name, value]) => [name, fill(textOf(isObject(value) ? value.value : value))]),
  );
}

/** Every way to take one value for each key. */
export function combinations(axes: Table): Table[] {
  let rows: Table[] = [{}];
  for (const [key, values] of Object.entries(axes)) {
    const choices: unknown[] = Array.isArray(values) ? values : [values];
    rows = rows.flatMap((row) => choices.map((value) => ({ ...row, [key]: value }))).slice(0, MOST_COMBINATIONS);
  }
  return rows;
}
