import fs from 'node:fs';
import { join } from 'node:path';
import type { Verdict } from '../../protocol/answers.ts';
import type { Diffstat, Reason } from '../../protocol/evidence.ts';
import type { StackPlace } from '../../protocol/landing.ts';
import type { StateName } from '../../protocol/lifecycle.ts';
import { tolerating } from '../../system/errors.ts';
import { parseOwn, readText } from '../../system/files.ts';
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
  seconds: number;
  tokens: number;
  updated_at: string;
  /** Landed, replaced by a task that redoes it, or with its branch merged or deleted by the user. */
  settled?: 'landed' | 'redone' | 'handled';
  /** For a task that is running or queued: what it does or waits for. */
  activity?: string;
  progress?: number;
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
  const rows = new Map<string, Row>();
  for (const line of readText(ledgerPath(home))?.split('\n') ?? []) {
    const row = parseOwn<Row>(line);
    if (!row) continue;
    rows.delete(row.folder);
    rows.set(row.folder, row);
  }
  return rows;
}
