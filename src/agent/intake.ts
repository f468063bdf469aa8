import type { Logger } from 'pino';
import type { Home } from '../store/home.ts';
import { type Seen, sweepInbox } from '../store/intake/inbox.ts';
import { messageOf } from '../system/errors.ts';
import type { LiveConfig } from './live-config.ts';

interface Parts {
  home: Home;
  log: Logger;
  live: LiveConfig;
  signal: AbortSignal;
  onAccepted(folder: string): void;
  onSwept(): void;
}

/** Takes in the inbox beside the running of tasks, so that a burst of files holds none of them up. */
export class IntakeLoop {
  /** The sweep that is under way, if one is. */
  sweeping: Promise<void> | undefined;
  readonly #parts: Parts;
  readonly #seen: Seen = { unfinished: new Map(), foreign: new Map(), isSettling: false };
  #mentioned = new Set<string>();
  #isAskedAgain = false;
  #lastProblem = '';

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  get hasFailed(): boolean {
    return this.#lastProblem !== '';
  }

  /** Whether a task is being taken in, or is about to be. */
  get isBusy(): boolean {
    return this.sweeping !== undefined || this.#seen.isSettling;
  }

  /** Any number of calls during a sweep make one more. */
  sweep(): void {
    this.#isAskedAgain = true;
    this.sweeping ??= this.#sweepWhileAsked();
  }

  async #sweepWhileAsked(): Promise<void> {
    do {
      this.#isAskedAgain = false;
      await this.#sweepOnce();
    } while (this.#isAskedAgain && !this.#parts.signal.aborted);
    this.sweeping = undefined;
    this.#parts.onSwept();
  }

  async #sweepOnce(): Promise<void> {
    const { home, log, live, signal } = this.#parts;
    try {
      live.reload(log);
      await sweepInbox(
        {
          home,
          config: live.config,
          locations: new Map(),
          onAccepted: ({ task_id, folder, repeated }) => {
            log.info({ task: task_id }, repeated ? 'Accepted before; nothing to do' : 'Accepted');
            if (!repeated) this.#parts.onAccepted(folder);
          },
          onRejected: (folder, { message }) => log.warn({ task: folder }, `Rejected: ${message}`),
        },
        this.#seen,
        signal,
      );
      this.#lastProblem = '';
    } catch (error) {
      // The files stay where they are, and the next sweep tries again.
      if (this.#lastProblem !== messageOf(error).split(',')[0]) log.error({ err: error }, 'Cannot take in the inbox');
      this.#lastProblem = messageOf(error).split(',')[0] ?? '';
      this.#isAskedAgain = false;
    }
    const notes = [
      ...[...this.#seen.unfinished.keys()].map(
        (name) => `${name} does not parse yet, so it is left for its writer to finish`,
      ),
      ...[...this.#seen.foreign.keys()].map(
        (name) => `${name} has no front matter that names a repo, so it is left alone`,
      ),
    ];
    for (const note of notes) if (!this.#mentioned.has(note)) log.info(note);
    this.#mentioned = new Set(notes);
  }
}
