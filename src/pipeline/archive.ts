import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SCHEMA_VERSION } from '../protocol/format.ts';
import { toJson } from '../system/files.ts';
import type { TaskRun } from './run.ts';

/** Keeps a copy with the attempt, for people to read. Nothing goes on from it, so it is whole but not flushed. */
export function archive(run: TaskRun, name: string, value: object): void {
  const path = join(run.attemptPath, name);
  writeFileSync(`${path}.new`, toJson({ schema_version: SCHEMA_VERSION, ...value }));
  renameSync(`${path}.new`, path);
}
