import { basename, relative } from 'node:path';
import { LONGEST_EVENT, parseEvent } from '../../backends/codex/events.ts';
import { narrate } from '../../backends/codex/narrate.ts';
import { type Home, taskPath } from '../../store/home.ts';
import { listLogs } from '../../store/tasks/attempts.ts';
import { requireTask } from '../../store/tasks/records.ts';
import { Fault } from '../../system/errors.ts';
import { grouped } from '../../system/figures.ts';
import { readSlice, statOf } from '../../system/files.ts';
import { plain } from '../../system/text.ts';

const TEXT_BYTES = 200_000;
const LONGEST_PIECE = 20_000;
const NEWLINE = 10;
const LOG_NAME = /^attempt-(\d+)\/[^/\0]*(\.log|events\.jsonl)$/;

export interface LogName {
  /** Its path in the task's folder. */
  name: string;
  /** With the attempt counted from 1, as everywhere in the page. */
  label: string;
}

export interface LogPiece {
  kind: 'command' | 'output' | 'text';
  text: string;
}

export interface LogPart {
  pieces: LogPiece[];
  /** The byte from which to read on. */
  next: number;
  /** Whether more is there to read already. */
  hasMore: boolean;
}

/** What a log holds from a byte on. The page appends each part, so the text that it shows never shifts. */
export function readLog(home: Home, id: string, name: string, from: number): LogPart {
  const path = taskPath(home, requireTask(home, id), name);
  const stats = LOG_NAME.test(name) ? statOf(path) : undefined;
  if (!stats?.isFile()) throw new Fault('unknown_log', `The task has no log "${name}"`);
  if (!Number.isSafeInteger(from) || from < 0) throw new Fault('usage', '"from" must be a number of bytes');
  // A log can shrink, since a resumed command truncates the earlier run's tail.
  const start = Math.min(from, stats.size);
  return name.endsWith('.jsonl') ? readEventsFrom(path, start) : readTextFrom(path, start, stats.size);
}

/** A task's logs, oldest first. */
export function nameLogs(home: Home, id: string): LogName[] {
  const folder = requireTask(home, id);
  return listLogs(home, folder).map((path) => {
    const name = relative(taskPath(home, folder), path);
    const what = basename(name)
      .replace(/^events\.jsonl$/, 'executor')
      .replace(/(-events\.jsonl|\.log)$/, '');
    return { name, label: `Attempt ${Number(LOG_NAME.exec(name)?.[1]) + 1}: ${what}` };
  });
}

/** Each event is shortened on its own, so that one command's output crowds out no other command. */
function readEventsFrom(path: string, start: number): LogPart {
  const bytes = readSlice(path, start, LONGEST_EVENT);
  const hasMore = bytes.length === LONGEST_EVENT;
  const end = bytes.lastIndexOf(NEWLINE) + 1;
  if (end === 0 && hasMore) return { pieces: [leftOut(bytes.length)], next: start + bytes.length, hasMore };
  const lines = bytes.toString('utf8', 0, end).split('\n');
  return { pieces: lines.flatMap((line) => pieceOf(line) ?? []), next: start + end, hasMore };
}

function pieceOf(line: string): LogPiece | undefined {
  const whole = narrate(line);
  if (!whole) return undefined;
  const event = parseEvent(line);
  const isCommand = event && 'item' in event && event.item.command;
  const kind = !isCommand ? 'text' : event.type === 'item.started' ? 'command' : 'output';
  const excess = whole.length - LONGEST_PIECE;
  const half = LONGEST_PIECE / 2;
  const text =
    excess > 0 ? `${whole.slice(0, half)}\n${leftOut(excess, 'characters').text}${whole.slice(-half)}` : whole;
  return { kind, text: `${plain(text.toWellFormed())}\n` };
}

function readTextFrom(path: string, from: number, size: number): LogPart {
  const start = Math.max(from, size - TEXT_BYTES);
  const bytes = readSlice(path, start, TEXT_BYTES);
  // An unfinished last line comes with the next part, so that no character or escape is split.
  const end = bytes.lastIndexOf(NEWLINE) + 1 || bytes.length;
  const pieces: LogPiece[] = end > 0 ? [{ kind: 'text', text: plain(bytes.toString('utf8', 0, end)) }] : [];
  return {
    pieces: start > from ? [leftOut(start - from), ...pieces] : pieces,
    next: start + end,
    hasMore: false,
  };
}

function leftOut(count: number, unit = 'bytes'): LogPiece {
  return { kind: 'text', text: `[${grouped(count)} ${unit} are left out. “intray logs” prints them.]\n` };
}
