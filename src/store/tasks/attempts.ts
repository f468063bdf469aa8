import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SCHEMA_VERSION } from '../../protocol/format.ts';
import { listFolder, listPaths, statOf, toJson } from '../../system/files.ts';
import { type Home, taskPath } from '../home.ts';

export const PATCH = 'changes.patch';

export function attemptPath(home: Home, folder: string, attempt: number): string {
  return taskPath(home, folder, `attempt-${attempt}`);
}

/** The numbers of the attempts that have a folder, in order. */
export function listAttempts(home: Home, folder: string): number[] {
  return listFolder(taskPath(home, folder))
    .flatMap((name) => /^attempt-(\d+)$/.exec(name)?.[1] ?? [])
    .map(Number)
    .toSorted((a, b) => a - b);
}

/** The paths of the files with matching names, in all of a task's attempts. */
export function listAttemptFiles(home: Home, folder: string, names: RegExp): string[] {
  return listAttempts(home, folder).flatMap((attempt) => listPaths(attemptPath(home, folder, attempt), names));
}

/** A task's logs that hold anything, oldest first. */
export function listLogs(home: Home, folder: string): string[] {
  return listAttempts(home, folder).flatMap((attempt) =>
    listPaths(attemptPath(home, folder, attempt), /(\.log|events\.jsonl)$/)
      .map((path) => ({ path, stats: statOf(path) }))
      .filter(({ stats }) => stats?.size)
      .toSorted((a, b) => (a.stats?.mtimeMs ?? 0) - (b.stats?.mtimeMs ?? 0))
      .map(({ path }) => path),
  );
}

/** The patch of the task's latest commit, if it has one. */
export function findPatch(home: Home, folder: string): string | undefined {
  return listAttempts(home, folder)
    .map((attempt) => join(attemptPath(home, folder, attempt), PATCH))
    .findLast((path) => statOf(path));
}

/** Keeps a copy with an attempt, for people to read. Nothing goes on from it, so it is whole but not flushed. */
export function archive(attempt: string, name: string, value: object): void {
  const path = join(attempt, name);
  writeFileSync(`${path}.new`, toJson({ schema_version: SCHEMA_VERSION, ...value }));
  renameSync(`${path}.new`, path);
}
