import { readTail, statOf } from '../../system/files.ts';
import { findRecords } from './threads.ts';

const TAIL_BYTES = 1024 * 1024;
const RECORD_KIND = /"type":"response_item","payload":\{"type":"(\w+)"/g;

/**
 * Whether a run that has been silent is at work all the same. Codex's events cannot tell a command that the model waits
 * for from a server left in the background, and leave out polls and compactions. Its record of the thread has them all.
 */
export function isAtWork(thread: string | undefined, silentSeconds: number, hasCommands: boolean): boolean {
  const record = thread && findRecords(thread).get(thread);
  if (!record) return hasCommands;
  if (Date.now() - (statOf(record)?.mtimeMs ?? 0) < silentSeconds * 1000) return true;
  const last = [...readTail(record, TAIL_BYTES).matchAll(RECORD_KIND)].at(-1)?.[1];
  return last ? last.endsWith('_call') : hasCommands;
}
