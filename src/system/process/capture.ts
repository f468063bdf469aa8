import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { afterAwake } from '../awake.ts';
import { endChild } from './kill.ts';
import { newMark, RUN_VARIABLE } from './owner.ts';

export interface CaptureOptions {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  input?: string | Buffer;
  /** When it has passed, the tool is ended and has no exit code. */
  timeoutSeconds?: number;
  /** Ends the tool at once, and has the reason thrown. */
  signal?: AbortSignal;
}

export interface Captured {
  exitCode: number | null;
  stdout: Buffer;
  stderr: string;
}

/** Runs a short, trusted tool such as git. Anything that a model may have written goes through `supervise`. */
export async function capture(
  [file = '', ...args]: readonly string[],
  options: CaptureOptions = {},
): Promise<Captured> {
  const { cwd, env = process.env, input, timeoutSeconds, signal } = options;
  signal?.throwIfAborted();
  const mark = newMark();
  const child = spawn(file, args, {
    cwd,
    env: { ...env, [RUN_VARIABLE]: mark },
    stdio: [input === undefined ? 'ignore' : 'pipe', 'pipe', 'pipe'],
    // Ctrl-C reaches the terminal's whole group, and must not break the git that is saving a task's work.
    detached: true,
  });
  const stdout: Buffer[] = [];
  const stderr: Buffer[] = [];
  child.stdout?.on('data', (chunk: Buffer) => stdout.push(chunk));
  child.stderr?.on('data', (chunk: Buffer) => stderr.push(chunk));
  // A tool that exits without reading its input says why through its exit code.
  child.stdin?.on('error', () => {}).end(input);

  let ending: Promise<void> | undefined;
  const end = (): void => void (ending ??= endChild(child, mark));
  const timer = timeoutSeconds ? afterAwake(timeoutSeconds, end) : undefined;
  signal?.addEventListener('abort', end);
  try {
    await once(child, 'close');
    await ending;
  } finally {
    timer?.cancel();
    signal?.removeEventListener('abort', end);
  }
  signal?.throwIfAborted();
  return {
    exitCode: ending ? null : child.exitCode,
    stdout: Buffer.concat(stdout),
    stderr: Buffer.concat(stderr).toString().trim(),
  };
}
