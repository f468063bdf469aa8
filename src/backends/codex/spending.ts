import * as z from 'zod';
import { Usage } from '../../protocol/evidence.ts';
import { parseOwn } from '../../system/files.ts';
import { readLines } from '../../system/lines.ts';
import type { Answer, Spending } from '../backend.ts';
import { readEvents } from './events.ts';
import { findRecords } from './threads.ts';

const LONGEST_LINE = 64 * 1024;
const TokenCount = z.object({ payload: z.object({ info: z.object({ total_token_usage: Usage }) }) });

/** Codex's events give a thread's own tokens and leave out those of its sub-agents, which have their own records. */
export async function withSubagents(answer: Answer): Promise<Answer> {
  if (!answer.usage) return answer;
  const records = findRecords(answer.usage.key);
  records.delete(answer.usage.key);
  return { ...answer, subagents: await readTotals(records) };
}

/**
 * What the threads of a turn that has run have used. Codex's events give tokens only when a turn completes; its own
 * record of a thread has the running total after each response.
 */
export async function readSpending(files: string, answer: Answer | undefined): Promise<Spending[]> {
  if (answer?.usage) return [answer.usage, ...((await withSubagents(answer)).subagents ?? [])];
  const threads = new Set<string>();
  await readEvents(files, (event) => event.type === 'thread.started' && threads.add(event.thread_id));
  return readTotals([...threads].flatMap((thread) => [...findRecords(thread)]));
}

async function readTotals(records: Iterable<[thread: string, path: string]>): Promise<Spending[]> {
  const spent: Spending[] = [];
  for (const [key, path] of records) {
    const tokens = await lastTotal(path);
    if (tokens) spent.push({ key, tokens });
  }
  return spent;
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
