import { linkSync } from 'node:fs';
import { join } from 'node:path';
import type { Reason } from '../protocol/evidence.ts';
import { SCHEMA_VERSION } from '../protocol/format.ts';
import { numbered } from '../protocol/names.ts';
import { Outcome } from '../protocol/outcome.ts';
import { tolerating } from '../system/errors.ts';
import { flush, makeFolder, moveFile, remove, statOf, tryRename, writeAtomic, writeJson } from '../system/files.ts';
import { fenced, paragraphs, shellQuote } from '../system/text.ts';
import type { Taken } from './handover.ts';
import { type Home, taskPath } from './home.ts';
import { appendRow } from './ledger.ts';
import { queueNotice } from './notices.ts';
import { readOutbox } from './outbox.ts';
import { faultRow } from './rows.ts';

const ORIGINAL = 'original.txt';

/** Answers a file that cannot be used with an escalation, and keeps its bytes beside that. Returns the folder. */
export function reject(home: Home, file: Taken, reason: Reason, metadata?: unknown): string {
  const draft = join(home.outbox, `.rejected-${file.key}`);
  const at = new Date().toISOString();
  for (const folder of namesFor(file.name)) {
    const target = join(home.outbox, folder);
    const isDone = statOf(target) && readOutbox(home, folder)?.outcome.drop === file.key;
    if (!isDone) {
      if (statOf(target) || statOf(taskPath(home, folder))) continue;
      const hasOriginal = keepOriginal(file.path, join(makeFolder(draft), ORIGINAL));
      const original = hasOriginal ? join(target, ORIGINAL) : undefined;
      writeRejection(
        draft,
        Outcome.parse({
          schema_version: SCHEMA_VERSION,
          task_id: folder,
          state: 'error',
          verdict: 'BLOCKED',
          summary: `${file.name}.json was rejected: ${reason.message}`,
          metadata,
          finished_at: at,
          reason,
          questions: [],
          request_id: null,
          original,
          drop: file.key,
        }),
      );
      if (!tryRename(draft, target)) continue;
      flush(home.outbox);
    }
    announce(home, folder, reason, at);
    remove(file.path);
    return folder;
  }
  throw new Error('unreachable: the names never run out');
}

/** A task gets its own name even if a rejected file had it first, as when a file is mended and dropped again. */
export function moveRejectionAside(home: Home, name: string): void {
  const current = join(home.outbox, name);
  if (!statOf(current) || statOf(taskPath(home, name))) return;
  const outcome = readOutbox(home, name)?.outcome;
  for (const folder of namesFor(name)) {
    const target = join(home.outbox, folder);
    if (statOf(target) || statOf(taskPath(home, folder)) || folder === name) continue;
    if (!tryRename(current, target) || !outcome?.drop) return;
    return writeRejection(target, {
      ...outcome,
      task_id: folder,
      original: outcome.original && join(target, ORIGINAL),
    });
  }
}

function* namesFor(name: string): Generator<string, never> {
  yield name;
  for (let number = 1; ; number++) yield numbered(`${name}-rejected`, number);
}

/** A link, a pipe or a device has no bytes of its own to keep. */
function keepOriginal(from: string, to: string): boolean {
  if (statOf(to)) return true;
  if (!statOf(from)?.isFile()) return false;
  if (!tolerating(['EXDEV', 'EPERM', 'ENOTSUP'], () => (linkSync(from, to), true))) moveFile(from, to);
  return true;
}

function writeRejection(folderPath: string, outcome: Outcome): void {
  const nextSteps = outcome.original ? [`intray validate ${shellQuote(outcome.original)}`] : [];
  const advice = outcome.original && `The file is kept here as ${ORIGINAL}. Mend it and drop it again.`;
  writeAtomic(
    join(folderPath, 'summary.md'),
    `${paragraphs(`# ${outcome.task_id}: rejected`, fenced(outcome.summary), advice)}\n`,
  );
  writeJson(join(folderPath, 'escalation.json'), { ...outcome, next_steps: nextSteps });
}

function announce(home: Home, folder: string, reason: Reason, at: string): void {
  appendRow(home, faultRow(folder, reason, at));
  const stored = readOutbox(home, folder);
  if (stored) queueNotice(home, stored.outcome, stored.path);
}
