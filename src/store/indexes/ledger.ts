import fs from 'node:fs';
import { join } from 'node:path';
import type { Verdict } from '../../protocol/answers.ts';
import type { Diffstat, Reason } from '../../protocol/evidence.ts';
import type { StackPlace } from '../../protocol/landing.ts';
import type { StateName } from '../../protocol/lifecycle.ts';
import type { PullRequestStatus } from '../../protocol/pull-request.ts';
import { tolerating } from '../../system/errors.ts';
import { parseOwn, readSlice, readText, statOf } from '../../system/files.ts';
import type { Home } from '../home.ts';

/** A task at a glance. */
export interface Row {
  task_id: string;
  folder: string;
  title: string;
  state: StateName;
  verdict: Verdict | null;
  reason: Reason | null;
  /** The repository's root; null for a file that was rejected. */
  repo: string | null;
  base_branch: string | null;
  branch: string | null;
  commit: string | null;
  diffstat: Diffstat | null;
  /** Its change is in the user's folder already. */
  in_place?: true;
  /** For a resolution: the task whose clash it puts right, and as part of which it lands. */
  resolves?: string;
  /** For a task that is ready to land: how it fits with the rest. */
  stack?: StackPlace;
  pull_request?: PullRequestStatus;
  seconds: number;
  tokens: number;
  updated_at: string;
  /** Landed, replaced by a task that redoes it, or with its branch merged or deleted by the user. */
  settled?: 'landed' | 'redone' | 'handled';
  /** For a task that is running or queued: what it does or waits for. */
  activity?: string;
  progress?: number;
  /** It was running when its agent died, and no other agent runs. */
  interrupted?: true;
}

/** The ledger has a row for each time a task stopped, so that listing them needs one read. The last row counts. */
export function ledgerPath(home: Home): string {
  return join(home.agent, 'ledger.jsonl');
}

export function appendRow(home: Home, row: Row): void {
  // A missing ledger stays missing, which is the sign that it must be rebuilt.
  const descriptor = tolerating(['ENOENT'], () =>
    fs.openSync(ledgerPath(home), fs.constants.O_WRONLY | fs.constants.O_APPEND),
  );
  if (descriptor === undefined) return;
  try {
    fs.writeFileSync(descriptor, toLine(row));
    fs.fdatasyncSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

/** The newline comes first, so that a line cut short by a crash cannot spoil the next. */
export function toLine(row: Row): string {
  return `\n${JSON.stringify(row)}`;
}

/** By folder, in the order in which they last stopped. */
export function readLedger(home: Home): Map<string, Row> {
  return addLines(new Map(), readText(ledgerPath(home)) ?? '');
}

/** A `readLedger` for a process that stays: each call parses only what was appended, and returns copies of the rows. */
export function followLedger(home: Home): () => Row[] {
  let known = { file: '', size: 0, offset: 0, rows: new Map<string, Row>() };
  return () => {
    const { ino, birthtimeMs, size = 0 } = statOf(ledgerPath(home)) ?? {};
    const file = `${ino} ${birthtimeMs}`;
    if (file !== known.file || size < known.size) known = { file, size, offset: 0, rows: new Map() };
    const added = tolerating(['ENOENT'], () => readSlice(ledgerPath(home), known.offset, size - known.offset));
    addLines(known.rows, added?.toString() ?? '');
    // The last line may be half written, so it is read again next time.
    known.offset += Math.max(0, added?.lastIndexOf('\n') ?? 0);
    known.size = size;
    return Array.from(known.rows.values(), (row) => ({ ...row }));
  };
}

function addLines(rows: Map<string, Row>, text: string): Map<string, Row> {
  for (const line of text.split('\n')) {
    const row = parseOwn<Row>(line);
    if (!row) continue;
    rows.delete(row.folder);
    rows.set(row.folder, row);
  }
  return rows;
}
