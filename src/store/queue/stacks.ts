import { writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { SCHEMA_VERSION } from '../../protocol/format.ts';
import type { StackPlace } from '../../protocol/landing.ts';
import { safeName } from '../../protocol/names.ts';
import { listFolder, listPaths, makeFolder, readCache, remove, writeJson } from '../../system/files.ts';
import { digest } from '../../system/text.ts';
import type { Home } from '../home.ts';

/** What the agent last found when it tried a branch's passed tasks together. It is for reading: `land` asks git. */
export interface StackFile {
  repo: string;
  branch: string;
  tip: string | null;
  /** The tip with the stacked tasks on it. */
  commit: string | null;
  tried_at: string;
  /** Stands for all that the result depends on; null if it is to be tried again. */
  key: string | null;
  tasks: ({ task_id: string; commit: string } & StackPlace)[];
}

export function stackName(repo: string, branch: string): string {
  return `${safeName(`${basename(repo)}-${branch}`)}+${digest([repo, branch], 8)}`;
}

/** By name. */
export function readStacks(home: Home): Map<string, StackFile> {
  const files = listPaths(stacksPath(home), /\.json$/).flatMap((path) => readCache<StackFile>(path) ?? []);
  return new Map(files.map((file) => [stackName(file.repo, file.branch), file]));
}

export function writeStack(home: Home, stack: StackFile): void {
  const path = join(makeFolder(stacksPath(home)), `${stackName(stack.repo, stack.branch)}.json`);
  writeJson(path, { schema_version: SCHEMA_VERSION, ...stack }, { flushFolder: false });
}

export function removeStack(home: Home, name: string): void {
  remove(join(stacksPath(home), `${name}.json`));
}

export function stacksPath(home: Home, ...parts: string[]): string {
  return join(home.agent, 'stacks', ...parts);
}

/** Marks a task that has passed, so that the agent finds those to stack without reading every task. */
export function markPassed(home: Home, folder: string): void {
  writeFileSync(join(makeFolder(stacksPath(home, 'passed')), folder), '');
}

export function listPassed(home: Home): string[] {
  return listFolder(stacksPath(home, 'passed'));
}

export function unmarkPassed(home: Home, folder: string): void {
  remove(stacksPath(home, 'passed', folder));
}
