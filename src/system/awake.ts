import { type ChildProcess, spawn } from 'node:child_process';
import { findProgram, systemProgram } from './process/programs.ts';

const SLICE_MS = 1000;

export interface AwakeTimer {
  /** Starts the count again, also once it has run out. */
  refresh(): void;
  cancel(): void;
}

/** A timeout that counts only the time for which this process ran: a sleep or a freeze costs it one slice at most. */
export function afterAwake(seconds: number, onTime: () => void): AwakeTimer {
  let timer: NodeJS.Timeout | undefined;
  const count = (leftMs: number): void => {
    clearTimeout(timer);
    timer = setTimeout(leftMs > SLICE_MS ? () => count(leftMs - SLICE_MS) : onTime, Math.min(leftMs, SLICE_MS));
  };
  count(seconds * 1000);
  return { refresh: () => count(seconds * 1000), cancel: () => clearTimeout(timer) };
}

/** Each keeps the machine awake for as long as the command that follows it runs. */
const INHIBITORS = [
  ['caffeinate', '-i'],
  ['systemd-inhibit', '--what=sleep:idle', '--who=intray', '--why=Tasks are running'],
];
/** Short work needs no lock, and so costs no process. */
const LOCK_AFTER_MS = 2000;

/** Keeps the machine from sleeping, where it has a way to. The lock ends with this process, however that ends. */
export class WakeLock {
  #pending: NodeJS.Timeout | undefined;
  #holder: ChildProcess | undefined;

  set(isWanted: boolean): void {
    if (isWanted) {
      this.#pending ??= setTimeout(() => this.#take(), LOCK_AFTER_MS).unref();
      return;
    }
    clearTimeout(this.#pending);
    this.#holder?.stdin?.destroy();
    this.#pending = this.#holder = undefined;
  }

  #take(): void {
    for (const [name = '', ...args] of INHIBITORS) {
      const program = findProgram(name);
      if (!program) continue;
      // A server has no session to ask and does not sleep, so a refusal is no error.
      this.#holder = spawn(program, [...args, systemProgram('cat')], { stdio: ['pipe', 'ignore', 'ignore'] });
      this.#holder.on('error', () => {}).unref();
      return;
    }
  }
}
