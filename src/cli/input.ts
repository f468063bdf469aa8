import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { readAs } from '../protocol/reading/lenient.ts';
import { Task } from '../protocol/task.ts';
import { codeOf, Fault, messageOf } from '../system/errors.ts';

/** The bytes of a file, or of stdin for `-`. */
export async function readInput(path: string): Promise<Buffer> {
  try {
    return await (path === '-' ? buffer(process.stdin) : readFile(path));
  } catch (error) {
    throw new Fault('usage', `Cannot read ${path} (${codeOf(error)})`);
  }
}

/** Task options from `--set key=value`. A value that starts with [ or { is JSON; a key given twice makes a list. */
export function parseSettings(pairs: readonly string[] = []): Record<string, unknown> {
  if (pairs.length === 0) return {};
  const options = new Map<string, unknown>();
  for (const pair of pairs) {
    const [, key, text] = /^([\w-]+)=(.*)$/s.exec(pair) ?? [];
    if (key === undefined || text === undefined) throw new Fault('usage', `--set takes key=value, not "${pair}"`);
    const value = /^(\[["{\]]|\{\s*["}])/.test(text) ? parseValue(key, text) : text;
    options.set(key, options.has(key) ? [options.get(key), value].flat() : value);
  }
  const settings = Object.fromEntries(options);
  try {
    readAs(Task.partial(), settings);
  } catch (error) {
    throw new Fault('usage', `--set: ${messageOf(error)}`);
  }
  return settings;
}

function parseValue(key: string, text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new Fault('usage', `--set ${key}: the value is not valid JSON`);
  }
}
