import { closest } from 'fastest-levenshtein';
import * as z from 'zod';
import { toDotPath } from 'zod/v4/core';
import { Fault } from '../../system/errors.ts';
import { clip } from '../../system/text.ts';
import { SCHEMA_VERSION } from '../format.ts';

type Path = readonly PropertyKey[];

/** Other names for a field, valid wherever that field exists and the other name does not. */
const ALIASES = new Map([
  ['objective', 'prompt'],
  ['cwd', 'repo'],
  ['id', 'task_id'],
]);

const FLAGS = new Map(Object.entries({ true: true, yes: true, on: true, false: false, no: false, off: false }));

/**
 * Checks a value that a person or a model typed. Letter case, camelCase, null for absent, "3" for 3 and one item for
 * a list are read as meant; anything else wrong is a fault that names the field.
 */
export function readAs<Schema extends z.ZodType>(schema: Schema, value: unknown, path: Path = []): z.output<Schema> {
  const parsed = schema.safeParse(tidy(schema, value, path), { error: describeMissing });
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.slice(0, 5).map((issue) => describeIssue(issue, path));
  throw new Fault('invalid', problems.join('; '));
}

export function refuseNewerFormat(value: unknown, name: string, newest: number = SCHEMA_VERSION): void {
  const version = isObject(value) ? Number(value.schema_version) : 0;
  if (version > newest) {
    const message = `${name} has schema_version ${version}, and this intray reads up to ${newest}`;
    throw new Fault('newer_format', message, 'Upgrade intray.');
  }
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** A name without its letter case and separators. */
export function fold(name: string): string {
  return name.toLowerCase().replace(/[\s_-]/g, '');
}

/** The field that a key of a task means, however it is spelt, folded. */
export function foldKey(key: string): string {
  return fold(ALIASES.get(fold(key)) ?? key);
}

function tidy(schema: z.core.$ZodType, value: unknown, path: Path): unknown {
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodDefault) return tidy(schema.unwrap(), value, path);
  if (schema instanceof z.ZodUnion) return tidy(branchFor(schema.options, value), value, path);
  if (schema instanceof z.ZodObject) return isObject(value) ? tidyObject(schema, value, path) : value;
  if (schema instanceof z.ZodRecord && isObject(value)) {
    // Where text is kept by name, as variables are, true means "true".
    const isText = schema.valueType instanceof z.ZodString;
    const entries = Object.entries(value).map(([key, item]) => [
      key,
      isText && typeof item === 'boolean' ? String(item) : tidy(schema.valueType, item, [...path, key]),
    ]);
    return Object.fromEntries(entries);
  }
  if (schema instanceof z.ZodArray) {
    const items: unknown[] = Array.isArray(value) ? value : value === '' ? [] : [value];
    return items.map((item, index) => tidy(schema.element, item, [...path, index]));
  }
  if (schema instanceof z.ZodString) return typeof value === 'number' ? String(value) : value;
  if (typeof value !== 'string') return value;
  if (schema instanceof z.ZodEnum) return schema.options.find((name) => fold(String(name)) === fold(value)) ?? value;
  if (schema instanceof z.ZodBoolean) return FLAGS.get(fold(value)) ?? value;
  // "1.000" is a thousand to some people and one to others, so it stays a string and is refused.
  if (schema instanceof z.ZodNumber && /^\s*[+-]?\d+(\.\d{1,2})?\s*$/.test(value)) return Number(value);
  return value;
}

function tidyObject(schema: z.ZodObject, value: Record<string, unknown>, path: Path): unknown {
  const known = Object.keys(schema.shape);
  const typedAs = new Map<string, string>();
  const tidied: Record<string, unknown> = {};
  for (const [typed, item] of Object.entries(value)) {
    const name = known.includes(typed) ? typed : findField(known, typed);
    if (name === undefined) {
      if (!schema.def.catchall) continue;
      const nearest = closest(clip(typed, 64).toLowerCase(), known);
      throw new Fault('invalid', at(path, `Unknown key "${clip(typed, 64)}". Did you mean "${nearest}"?`));
    }
    if (item === null || item === undefined) continue;
    const earlier = typedAs.get(name);
    if (earlier) throw new Fault('invalid', at(path, `Duplicate key: "${earlier}" and "${typed}" both set "${name}"`));
    typedAs.set(name, typed);
    tidied[name] = tidy(schema.shape[name], item, [...path, name]);
  }
  return tidied;
}

function findField(known: string[], typed: string): string | undefined {
  return known.find((name) => fold(name) === fold(typed)) ?? known.find((name) => name === ALIASES.get(fold(typed)));
}

/**
 * An object is read by the branch whose `type` it names, or the first for objects. Anything else is read by the first,
 * unless that is a flag and the value is none.
 */
function branchFor(branches: readonly z.core.$ZodType[], value: unknown): z.core.$ZodType {
  const [first = z.unknown(), second = first] = branches;
  if (first instanceof z.ZodBoolean) return typeof tidy(first, value, []) === 'boolean' ? first : second;
  if (!isObject(value)) return first;
  const type = Object.entries(value).find(([key]) => fold(key) === 'type')?.[1];
  const objects = branches.filter((branch) => branch instanceof z.ZodObject);
  const named = objects.find(
    ({ shape }) => shape.type instanceof z.ZodEnum && shape.type.options[0] === fold(String(type)),
  );
  return named ?? objects.find(({ shape }) => !shape.type) ?? z.unknown();
}

function describeMissing(issue: z.core.$ZodRawIssue): string | undefined {
  return issue.input === undefined ? 'is required' : undefined;
}

function describeIssue(issue: z.core.$ZodIssue, path: Path): string {
  const whole = [...path, ...issue.path];
  // Of a union's branches, the one that got past the value's type has the useful complaint.
  const inner = issue.code === 'invalid_union' && issue.errors.flat().find((it) => it.path.length > 0);
  return inner ? describeIssue(inner, whole) : at(whole, issue.message);
}

function at(path: Path, message: string): string {
  return path.length > 0 ? `${toDotPath(path)}: ${message}` : message;
}
