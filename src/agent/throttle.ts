import type { Logger } from 'pino';
import { SetAside } from '../runner/breaker.ts';
import type { Home } from '../store/home.ts';
import { isHeld, liftPause, readPause } from '../store/queue/pause.ts';
import { pauseQueue } from '../store/queue/queue-fault.ts';
import type { QueueFault } from '../system/errors.ts';

const UNRECORDED_PAUSE_MS = 5000;
const AWAKE_PAUSE_MS = 6 * 3_600_000;

/** Whether tasks may start: freely, not at all, or one, to try whether a fault of the queue is over. */
export class Throttle {
  readonly #home: Home;
  readonly #log: Logger;
  /** On a full disk the pause cannot be written, and is kept here. */
  #unrecordedUntil = 0;

  constructor(home: Home, log: Logger) {
    this.#home = home;
    this.#log = log;
  }

  mode(): 'open' | 'closed' | 'probing' {
    if (isHeld(this.#home) || Date.now() < this.#unrecordedUntil) return 'closed';
    const pause = readPause(this.#home);
    if (!pause) return 'open';
    return Date.now() < Date.parse(pause.resume_at) ? 'closed' : 'probing';
  }

  /** A sleeping machine would miss the end of a pause. One that lasts for days must not keep it awake. */
  isWorthWaking(): boolean {
    const pause = readPause(this.#home);
    return !isHeld(this.#home) && (!pause || Date.parse(pause.resume_at) - Date.parse(pause.since) < AWAKE_PAUSE_MS);
  }

  pause(fault: QueueFault): void {
    if (fault instanceof SetAside) return;
    try {
      const { resume_at } = pauseQueue(this.#home, fault);
      this.#log.warn({ code: fault.code }, `The queue is paused until ${resume_at}: ${fault.message}`);
    } catch (error) {
      this.#unrecordedUntil = Date.now() + UNRECORDED_PAUSE_MS;
      this.#log.error({ err: error }, `The queue is paused (${fault.message}), and that cannot be written down`);
    }
  }

  /** Something has worked, or there is nothing left to try, so a pause whose time is up is over. */
  readonly lift = (): void => {
    if (this.mode() !== 'probing') return;
    liftPause(this.#home);
    this.#log.info('The queue goes on');
  };
}
