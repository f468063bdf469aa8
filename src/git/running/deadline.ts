import { afterAwake, type AwakeTimer } from '../../system/awake.ts';
import { Fault, type FaultCode } from '../../system/errors.ts';
import { duration } from '../../system/figures.ts';

/** A task that is being stopped still needs git to commit its edits, so each call gets this long after an abort. */
const GRACE_SECONDS = 5;

/** intray ended a git command that had not finished. Trying it another way would only hang again. */
export class GitKilled extends Fault {}

export interface Deadline {
  /** Git's subcommand, and the folder that it runs in. */
  command: string;
  cwd: string;
  seconds: number;
  signal: AbortSignal | undefined;
}

/** Runs `call` with a signal that aborts with a `GitKilled`: at the deadline, or a little after `signal` has aborted. */
export async function withDeadline<T>(
  { command, cwd, seconds, signal }: Deadline,
  call: (kill: AbortSignal) => Promise<T>,
): Promise<T> {
  const kill = new AbortController();
  const killAfter = (delay: number, code: FaultCode, what: string): AwakeTimer =>
    afterAwake(delay, () => {
      const message = `git ${command} ${what} in ${cwd}. A filter, Git LFS, a merge driver, a fetch or the disk may be hanging.`;
      const cure =
        "Find what `git status` or `git lfs pull` waits for in the repository, then try again. A task's uncommitted edits stay in its workspace, and a retry commits them.";
      kill.abort(new GitKilled(code, message, cure));
    });

  const timers = [killAfter(seconds, 'git_failed', `timed out after ${duration(seconds)}`)];
  const startGrace = (): void => void timers.push(killAfter(GRACE_SECONDS, 'interrupted', 'was stopped unfinished'));
  if (signal?.aborted) startGrace();
  else signal?.addEventListener('abort', startGrace);
  try {
    return await call(kill.signal);
  } finally {
    for (const timer of timers) timer.cancel();
    signal?.removeEventListener('abort', startGrace);
  }
}

/** A `catch` handler that runs `fallback` when git failed by itself, and rethrows when intray killed it. */
export function unlessKilled<T>(fallback: () => Promise<T>): (error: unknown) => Promise<T> {
  return (error) => (error instanceof GitKilled ? Promise.reject(error) : fallback());
}
