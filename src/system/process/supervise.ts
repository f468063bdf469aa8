import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAwake } from '../awake.ts';
import { BoundedLog } from './bounded-log.ts';
import { endProcesses, signal } from './kill.ts';
import { newMark, RUN_VARIABLE } from './owner.ts';
import { findProcess, type ProcessId } from './process-table.ts';

export interface Command {
  argv: readonly string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  input?: string;
  /** Takes stdout, and stderr too unless that has a log of its own. */
  log: string;
  errorLog?: string;
  timeoutSeconds: number;
  /** True where a pid namespace already ends whatever the command leaves running. */
  contained?: boolean;
  /** The chunk is emptied once this returns. */
  onOutput?: (chunk: Buffer) => void;
}

/** The task or CLI command on whose behalf a command runs. */
export interface Supervisor {
  signal: AbortSignal;
  /** The command is held back until this returns, so that its pid is on disk before it does anything. */
  onSpawn(child: ProcessId, name: string): void;
}

export interface Exit {
  /** Null when a signal ended the command, or intray did. */
  exitCode: number | null;
  timedOut: boolean;
  durationMs: number;
}

/** The first line of stdin is the go-ahead; if the agent dies first, `read` fails and nothing runs. */
const WAIT_THEN_EXEC = 'read -r _ && exec "$@"';

/** Runs a command to its end and leaves none of its processes behind. Throws the signal's reason on abort. */
export async function supervise(name: string, command: Command, supervisor: Supervisor): Promise<Exit> {
  supervisor.signal.throwIfAborted();
  const began = performance.now();
  const mark = newMark();
  const logs = [command.log, command.errorLog].flatMap((path) => (path ? [new BoundedLog(path)] : []));
  const stop = new AbortController();
  const onAbort = (): void => stop.abort(supervisor.signal.reason);
  const timer = afterAwake(command.timeoutSeconds, () => stop.abort('timeout'));
  supervisor.signal.addEventListener('abort', onAbort);
  try {
    const script = command.errorLog ? WAIT_THEN_EXEC : `${WAIT_THEN_EXEC} 2>&1`;
    const child = spawn('/bin/sh', ['-c', script, 'intray', ...command.argv], {
      cwd: command.cwd,
      env: { ...command.env, [RUN_VARIABLE]: mark },
      stdio: ['pipe', 'pipe', command.errorLog ? 'pipe' : 'ignore'],
      detached: true,
    });
    const { pid } = child;
    if (pid === undefined) throw (await once(child, 'error'))[0];
    // A command that exits without reading its input says why through its exit code.
    for (const pipe of child.stdio) pipe?.on('error', () => {});
    const leader = { pid, started: findProcess(pid)?.started ?? '' };
    const streams = [child.stdout, child.stderr].filter((stream) => stream !== null);
    streams.forEach((stream, index) =>
      onData(stream, stop, (chunk) => {
        logs[index]?.write(chunk);
        if (index === 0) command.onOutput?.(chunk);
      }),
    );
    const ended = Promise.race([once(child, 'exit'), once(stop.signal, 'abort')]);
    try {
      supervisor.onSpawn(leader, name);
      child.stdin?.end(`\n${command.input ?? ''}`);
    } catch (error) {
      stop.abort(error);
    }
    await ended;
    timer.cancel();

    if (stop.signal.aborted || !command.contained || signal(-pid, 'SIGTERM')) await endProcesses(mark, [leader]);
    if (!stop.signal.aborted) signal(-pid, 'SIGKILL');
    await drain(streams);
    const timedOut = stop.signal.reason === 'timeout';
    if (stop.signal.aborted && !timedOut) throw stop.signal.reason;
    // A command that is asked to stop may exit 0, which is no success.
    return {
      exitCode: timedOut ? null : child.exitCode,
      timedOut,
      durationMs: Math.round(performance.now() - began),
    };
  } finally {
    timer.cancel();
    supervisor.signal.removeEventListener('abort', onAbort);
    for (const log of logs) log.close();
  }
}

/** Output that cannot be stored, on a full disk say, stops the command. */
function onData(stream: Readable, stop: AbortController, consume: (chunk: Buffer) => void): void {
  stream.on('data', (chunk: Buffer<ArrayBuffer>) => {
    try {
      consume(chunk);
      // This frees the chunk. V8 would let 64 MB of them pile up first.
      if (chunk.length === chunk.buffer.byteLength) chunk.buffer.transfer(0);
    } catch (error) {
      stop.abort(error);
    }
  });
}

/** A process that cannot be proved ours may hold the pipes open for ever, so the wait is bounded. */
async function drain(streams: Readable[]): Promise<void> {
  const open = streams.filter((stream) => !stream.readableEnded);
  if (open.length === 0) return;
  await Promise.race([Promise.allSettled(open.map((stream) => finished(stream))), sleep(2000, null, { ref: false })]);
  for (const stream of open) stream.destroy();
}
