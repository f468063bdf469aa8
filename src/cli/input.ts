import { readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { readOptions } from '../client/submitting/options.ts';
import { readJsonc } from '../protocol/reading/jsonc.ts';
import { isObject } from '../protocol/reading/lenient.ts';
import { glance, readMarkdown } from '../protocol/reading/markdown.ts';
import { markdownTask, withPathsFrom } from '../store/intake/paths.ts';
import { codeOf, Fault, messageOf } from '../system/errors.ts';
import { expandPath } from '../system/files.ts';

/** The bytes of a file, or of stdin for `-`. */
export async function readInput(path: string): Promise<Buffer> {
  try {
    return await (path === '-' ? buffer(process.stdin) : readFile(path));
  } catch (error) {
    throw new Fault('usage', `Cannot read ${path} (${codeOf(error)})`);
  }
}

/** The folder from which the relative paths in a file count. */
export function folderOf(path: string): string {
  return path === '-' ? process.cwd() : dirname(resolve(path));
}

/** What a file or stdin holds, as JSON or as a Markdown task. Where the name does not tell which, the start does. */
export async function parseInput(path: string, bytes: Buffer, attach: string[] = []): Promise<unknown> {
  const startsAsJson = /^\s*(\{|\[\s*([[{\]"/]|$)|\/[/*]|$)/.test(glance(bytes.subarray(0, 4096)));
  const isJson = /\.jsonc?$/i.test(path) || (startsAsJson && !/\.(md|markdown)$/i.test(path));
  const attached = attach.map((file) => expandPath(file.trim(), '.'));
  if (!isJson) return markdownTask(await readMarkdown(bytes), folderOf(path), attached);
  const value = readJsonc(bytes);
  const place = (task: unknown): unknown =>
    isObject(task) ? withPathsFrom(folderOf(path), task, ['attachments']) : task;
  return Array.isArray(value) ? value.map(place) : place(value);
}

/** Task options from `--set key=value`. */
export function parseSettings(pairs: readonly string[] = []): Record<string, unknown> {
  const split = pairs.map((pair) => {
    const [, key, text] = /^([\w-]+)=(.*)$/s.exec(pair) ?? [];
    if (key === undefined || text === undefined) throw new Fault('usage', `--set takes key=value, not "${pair}"`);
    return [key, text] as const;
  });
  try {
    return readOptions(split);
  } catch (error) {
    throw new Fault('usage', `--set: ${messageOf(error)}`);
  }
}
