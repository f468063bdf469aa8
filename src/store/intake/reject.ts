import { linkSync } from 'node:fs';
import { join } from 'node:path';
import type { Reason } from '../../protocol/evidence.ts';
import { SCHEMA_VERSION } from '../../protocol/format.ts';
import { numbered } from '../../protocol/names.ts';
import { Outcome } from '../../protocol/outcome.ts';
import { hasFrontMatter } from '../../protocol/reading/markdown.ts';
import { succeeds, tolerating } from '../../system/errors.ts';
import {
  flush,
  makeFolder,
  moveFile,
  readSlice,
  remove,
  statOf,
  tryRename,
  writeAtomic,
  writeJson,
} from '../../system/files.ts';
import { fenced, paragraphs } from '../../system/text.ts';
import type { Taken } from '../handover.ts';
import { commandLine, type Home, ORIGINAL, taskPath } from '../home.ts';
import { appendRow } from '../indexes/ledger.ts';
import { faultRow } from '../indexes/rows.ts';
import { queueNotice } from '../outbox/notices.ts';
import { readOutbox } from '../outbox/outbox.ts';

/** Answers a file that cannot be used with an escalation, and keeps its bytes beside that. Returns the folder. */
export function reject(home: Home, file: Taken, reason: Reason, metadata?: unknown): string {
  const at = new Date().toISOString();
  const draft = join(home.outbox, `.rejected-${file.key}`);
  const extension = isMarkdown(file.path) ? 'md' : 'json';
  const tryFolder = (folder: string): boolean => {
    const target = join(home.outbox, folder);
    // A process that died may have come this far already.
    if (!isFree(home, folder)) return readOutbox(home, folder)?.outcome.drop === file.key;
    const hasOriginal = keepOriginal(file.path, join(makeFolder(draft), ORIGINAL));
    const outcome = Outcome.parse({
      schema_version: SCHEMA_VERSION,
      task_id: folder,
      state: 'error',
      verdict: 'BLOCKED',
      summary: `${file.name}.${extension} was rejected: ${reason.message}`,
      metadata,
      finished_at: at,
      reason,
      questions: [],
      request_id: null,
      original: hasOriginal ? join(target, ORIGINAL) : undefined,
      drop: file.key,
    });
    writeRejection(home, draft, outcome);
    return tryRename(draft, target);
  };
  const folder = firstName(file.name, tryFolder);
  flush(home.outbox);
  announce(home, folder, reason, at);
  remove(file.path);
  return folder;
}

/** A task gets its own name even if a rejected file had it first, as when a file is mended and dropped again. */
export function moveRejectionAside(home: Home, name: string): void {
  const current = join(home.outbox, name);
  if (!statOf(current) || statOf(taskPath(home, name))) return;
  const outcome = readOutbox(home, name)?.outcome;
  const folder = firstName(name, (other) => other !== name && isFree(home, other));
  const target = join(home.outbox, folder);
  if (!tryRename(current, target) || !outcome?.drop) return;
  writeRejection(home, target, { ...outcome, task_id: folder, original: outcome.original && join(target, ORIGINAL) });
}

/** The first of `name`, `name-rejected`, `name-rejected-2` and so on that `serves`. */
function firstName(name: string, serves: (folder: string) => boolean): string {
  let folder = name;
  for (let number = 1; !serves(folder); number++) folder = numbered(`${name}-rejected`, number);
  return folder;
}

function isMarkdown(path: string): boolean {
  const start = statOf(path)?.isFile() && tolerating(['EACCES'], () => readSlice(path, 0, 4096));
  return Boolean(start && hasFrontMatter(start));
}

function isFree(home: Home, folder: string): boolean {
  return !statOf(join(home.outbox, folder)) && !statOf(taskPath(home, folder));
}

/** A link, a pipe or a device has no bytes of its own to keep. */
function keepOriginal(from: string, to: string): boolean {
  if (statOf(to)) return true;
  if (!statOf(from)?.isFile()) return false;
  if (!succeeds(['EXDEV', 'EPERM', 'ENOTSUP'], () => linkSync(from, to))) moveFile(from, to);
  return true;
}

function writeRejection(home: Home, folderPath: string, outcome: Outcome): void {
  const nextSteps = outcome.original ? [commandLine(home, 'validate', outcome.original)] : [];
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
