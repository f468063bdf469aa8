import { copyFileSync, linkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { kindOf, Outcome } from '../../protocol/outcome.ts';
import { refuseNewerFormat } from '../../protocol/reading/lenient.ts';
import {
  flush,
  listFolder,
  makeFolder,
  moveFile,
  readCache,
  remove,
  statOf,
  writeAtomic,
  writeJson,
} from '../../system/files.ts';
import { type Home, taskPath } from '../home.ts';
import { PATCH } from '../tasks/attempts.ts';

const OUTCOME_FILES = ['report.json', 'escalation.json', 'request.json'];
const COMPANIONS = [PATCH, 'summary.md'];

export interface StoredOutcome {
  outcome: Outcome;
  path: string;
}

/**
 * Writes a task's outbox files into its own folder. They move to the outbox once the state says that the task has
 * stopped, so whatever crashes, a lead gets them once, and a folder that the lead deleted stays deleted.
 */
export function stageOutcome(
  home: Home,
  folder: string,
  outcome: Outcome,
  summary: string,
  patch: string | undefined,
): void {
  const staging = stagingPath(home, folder);
  remove(staging);
  makeFolder(staging);
  if (patch) copyFileSync(patch, join(staging, PATCH));
  else writeFileSync(join(staging, PATCH), '');
  flush(join(staging, PATCH));
  writeAtomic(join(staging, 'summary.md'), summary, { flushFolder: false });
  const kept = taskPath(home, folder, 'outcome.json');
  writeJson(kept, outcome, { flushFolder: false });
  linkSync(kept, join(staging, `${kindOf(outcome)}.json`));
  flush(staging);
}

export function isStaged(home: Home, folder: string): boolean {
  return statOf(stagingPath(home, folder)) !== undefined;
}

/** Moves what is staged to the outbox, the outcome last. After a crash `announce` may be called a second time. */
export function deliverOutcome(home: Home, folder: string, announce: (stored: StoredOutcome) => void): void {
  if (!isStaged(home, folder)) return;
  const staging = stagingPath(home, folder);
  const staged = listFolder(staging);
  const target = join(home.outbox, folder);
  if (staged.length > 0) {
    makeFolder(target);
    for (const name of [...COMPANIONS, ...OUTCOME_FILES]) {
      if (staged.includes(name)) moveFile(join(staging, name), join(target, name));
    }
    flush(target);
  }
  const outcome = readStored(taskPath(home, folder, 'outcome.json'))?.outcome;
  if (outcome) announce({ outcome, path: join(target, `${kindOf(outcome)}.json`) });
  remove(staging);
}

/** Takes a task's old outcome out of the outbox before the task moves on. A lead's own files there stay. */
export function withdrawOutcome(home: Home, folder: string): void {
  const target = join(home.outbox, folder);
  remove(stagingPath(home, folder));
  if (!statOf(target)) return;
  for (const name of [...OUTCOME_FILES, ...COMPANIONS]) remove(join(target, name));
  flush(target);
  if (listFolder(target).length === 0) remove(target);
}

export function readOutbox(home: Home, folder: string): StoredOutcome | undefined {
  return OUTCOME_FILES.map((name) => readStored(join(home.outbox, folder, name))).find(Boolean);
}

/** The outcome of a task that has stopped, also after the lead has deleted it from the outbox. */
export function readOutcome(home: Home, folder: string): StoredOutcome | undefined {
  return readOutbox(home, folder) ?? readStored(taskPath(home, folder, 'outcome.json'));
}

function readStored(path: string): StoredOutcome | undefined {
  const value = readCache(path);
  if (value === undefined) return undefined;
  refuseNewerFormat(value, path);
  const outcome = Outcome.safeParse(value).data;
  return outcome && { outcome, path };
}

function stagingPath(home: Home, folder: string): string {
  return taskPath(home, folder, 'outgoing');
}
