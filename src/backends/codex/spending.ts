import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { Usage } from '../../protocol/evidence.ts';
import { codexHome } from '../../sandbox/user-folders.ts';
import { tolerating } from '../../system/errors.ts';
import { parseOwn } from '../../system/files.ts';
import { readLines } from '../../system/lines.ts';
import type { Spending } from '../backend.ts';
import { readEvents } from './events.ts';

const LONGEST_LINE = 64 * 1024;
const TokenCount = z.object({ payload: z.object({ info: z.object({ total_token_usage: Usage }) }) });

/**
 * What the threads of a run that failed, or was stopped, have used. Codex's events give tokens only when a turn
 * completes; its own record of the thread has the running total after each response.
 */
export async function readUnfinishedSpending(files: string): Promise<Spending[]> {
  const threads = new Set<string>();
  await readEvents(files, (event) => event.type === 'thread.started' && threads.add(event.thread_id));
  const spent: Spending[] = [];
  for (const key of threads) {
    const record = findThreadRecord(key);
    const tokens = record && (await lastTotal(record));
    if (tokens) spent.push({ key, tokens });
  }
  return spent;
}

export function findThreadRecord(thread: string): string | undefined {
  const sessions = join(codexHome(), 'sessions');
  const records = tolerating(['ENOENT'], () => readdirSync(sessions, { recursive: true, encoding: 'utf8' })) ?? [];
  const name = records.find((record) => record.endsWith(`-${thread}.jsonl`));
  return name && join(sessions, name);
}

async function lastTotal(record: string): Promise<Usage | undefined> {
  let total: Usage | undefined;
  await readLines(record, LONGEST_LINE, (line) => {
    if (line.includes('"token_count"')) {
      total = TokenCount.safeParse(parseOwn(line)).data?.payload.info.total_token_usage ?? total;
    }
  });
  return total;
}
