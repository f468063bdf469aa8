import { fstatSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import pino, { type DestinationStream, type Logger } from 'pino';
import type { State } from '../protocol/state.ts';
import type { Home } from '../store/home.ts';
import { tolerating } from '../system/errors.ts';
import { parseOwn, statOf } from '../system/files.ts';
import { mapStackTrace } from '../system/stack-trace.ts';
import { paint } from '../system/terminal.ts';
import { oneLine } from '../system/text.ts';
import type { TaskEvent } from '../task/events.ts';

type Entry = Partial<Record<'time' | 'level' | 'task' | 'msg' | 'verdict', string>> & { err?: { message: string } };

const LARGEST_LOG = 8 * 1024 * 1024;
const MOST_BUFFERED = 1024 * 1024;
const LINES_BETWEEN_CHECKS = 100;

/** Logs to `state/_agent/agent.log` as JSON, and if `echo`, to stdout: readable lines if `text`, as on a terminal, and JSON otherwise. */
export function createLog(home: Home, { echo, text }: { echo: boolean; text?: boolean }): Logger {
  const streams = [
    rotatingFile(join(home.agent, 'agent.log')),
    ...(echo ? [standardOutput(text ?? process.stdout.isTTY)] : []),
  ];
  const options = {
    base: { pid: process.pid },
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (level: string) => ({ level }) },
    serializers: { err: serializeError },
  };
  return pino(options, { write: (line) => streams.forEach((stream) => stream.write(line)) });
}

export function logTransition(log: Logger, state: State, event: TaskEvent['type']): void {
  const { task_id: task, phase, progress, attempt, verdict } = state;
  const { instruction } = state.executor;
  const facts = { task, event, state: state.state, phase, progress, attempt };
  if (event === 'reported') {
    const words =
      verdict === 'PASS'
        ? `PASS${state.work.branch ? ` on ${state.work.branch.name}` : ''}`
        : `${verdict ?? 'Waiting'}: ${state.activity}`;
    log[verdict === 'PASS' || verdict === null ? 'info' : 'warn'](
      { ...facts, verdict, reason: state.reason?.code },
      words,
    );
  } else if (event === 'handed_over') {
    log.info(facts, `Handed over to ${state.executor.backend}`);
  } else if (event === 'replied' && state.state === 'pending') {
    log.info(facts, 'Got a reply, and is queued again');
  } else if (event !== 'committed' && phase !== 'report') {
    log.info(
      facts,
      phase === 'execute' && instruction?.kind === 'repair' && event !== 'interrupted'
        ? `Repair ${state.executor.repairs.length}: ${instruction.problem}`
        : state.activity,
    );
  }
}

function serializeError(error: unknown): unknown {
  if (!(error instanceof Error)) return error;
  const serialized = pino.stdSerializers.err(error);
  return { ...serialized, stack: mapStackTrace(serialized.stack) };
}

/** Synchronous, so that a SIGKILL loses nothing; on a full disk lines are dropped, and the agent goes on. */
function rotatingFile(path: string): DestinationStream {
  const file = pino.destination({ dest: path, sync: true, mkdir: true, maxLength: MOST_BUFFERED });
  file.on('error', () => {});
  let lines = 0;
  return {
    write(line) {
      if (lines++ % LINES_BETWEEN_CHECKS === 0) {
        if ((statOf(path)?.size ?? 0) > LARGEST_LOG) tolerating(['ENOENT'], () => renameSync(path, `${path}.1`));
        // Another agent of the home may have been the one to move it.
        if ('fd' in file && statOf(path)?.ino !== fstatSync(Number(file.fd)).ino) {
          tolerating(['ENOSPC', 'EDQUOT'], () => file.reopen());
        }
      }
      file.write(line);
    },
  };
}

/** A reader that has stalled or gone costs lines, and never holds the agent up. */
function standardOutput(isText: boolean): DestinationStream {
  process.stdout.removeAllListeners('error').on('error', () => {});
  return {
    write(line) {
      if (process.stdout.writableLength < MOST_BUFFERED) {
        process.stdout.write(isText ? readable(line) : line);
      }
    },
  };
}

function readable(line: string): string {
  const { time = '', level, task, msg = '', verdict, err } = parseOwn<Entry>(line) ?? {};
  const words = oneLine(err ? `${msg}: ${err.message}` : msg, 300);
  const colour = verdict === 'PASS' ? 'green' : level === 'error' ? 'red' : level === 'warn' ? 'yellow' : undefined;
  return `${paint('dim', new Date(time).toTimeString().slice(0, 8))} ${task ? `${paint('bold', oneLine(task, 60))} ` : ''}${colour ? paint(colour, words) : words}\n`;
}
