import { type ChildProcess, spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { tolerating } from '../../system/errors.ts';

const START_SECONDS = 60;
const STOP_MS = 10_000;
const LOG_LENGTH = 4000;

interface Options {
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** For a shell command, whose children must be stopped with it. */
  hasOwnGroup?: boolean;
  stopSignal?: NodeJS.Signals;
  input?: string;
}

/** A child of the launcher, with the end of what it has printed. */
export class Server {
  log = '';
  /** How it ended, once it has. */
  ending: string | undefined;
  readonly #child: ChildProcess;
  readonly #options: Options;
  readonly #closed: Promise<void>;

  constructor([program = '', ...args]: readonly string[], options: Options) {
    const { cwd, env, hasOwnGroup, input } = options;
    const child = spawn(program, args, { cwd, env, detached: hasOwnGroup });
    [this.#child, this.#options] = [child, options];
    child.stdin.on('error', () => {}).end(input);
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding('utf8').on('data', (text: string) => (this.log = (this.log + text).slice(-LOG_LENGTH)));
    }
    this.#closed = new Promise((resolve) => {
      child.on('error', (error) => (this.ending ??= `could not be run (${error.message})`));
      // The pipes close only when its children have ended too.
      child.on('close', (code, signal) => {
        this.ending ??= code === null ? `was ended by ${signal}` : `exited with ${code}`;
        resolve();
      });
    });
  }

  /** Throws, with the log, if it ends first or takes too long. */
  async until(isReady: () => boolean | Promise<boolean>, pauseMs = 10): Promise<void> {
    const deadline = performance.now() + START_SECONDS * 1000;
    for (;;) {
      const ready = await isReady();
      if (this.ending) throw new Error(`it ${this.ending}\n${this.log}`);
      if (ready) return;
      if (performance.now() > deadline) throw new Error(`it was not ready after ${START_SECONDS} s\n${this.log}`);
      await sleep(pauseMs);
    }
  }

  /** Waits for a short command, and says whether it succeeded. */
  async succeeds(): Promise<boolean> {
    await this.#endsWithin(STOP_MS);
    await this.stop();
    return this.#child.exitCode === 0;
  }

  /** Gives it time to save its data for the next gate. */
  async stop(): Promise<void> {
    for (const signal of [this.#options.stopSignal ?? 'SIGTERM', 'SIGKILL'] as const) {
      const { pid } = this.#child;
      if (this.ending || pid === undefined) return;
      if (this.#options.hasOwnGroup) tolerating(['ESRCH', 'EPERM'], () => process.kill(-pid, signal));
      else this.#child.kill(signal);
      await this.#endsWithin(STOP_MS);
    }
  }

  async #endsWithin(ms: number): Promise<void> {
    await Promise.race([this.#closed, sleep(ms, null, { ref: false })]);
  }
}
