import type { Logger } from 'pino';
import { SetAside } from '../runner/asking/breaker.ts';
import { BackendPaused } from '../runner/asking/paused.ts';
import type { Home } from '../store/home.ts';
import { isDue, isHeld, readPauses } from '../store/queue/pause.ts';
import { liftPause, pauseQueue } from '../store/queue/queue-fault.ts';
import type { QueueFault } from '../system/errors.ts';

const UNRECORDED_PAUSE_MS = 5000;
const AWAKE_PAUSE_MS = 6 * 3_600_000;

type Paused = 'closed' | 'probing';

/** Whether tasks may start: freely, not at all, or one, to try whether a fault of the queue or a backend is over. */
export class Throttle {
  readonly #home: Home;
  readonly #log: Logger;
  /** On a full disk the pause cannot be written, and is kept here. */
  #unrecordedUntil = 0;

  constructor(home: Home, log: Logger) {
    this.#home = home;
    this.#log = log;
  }

  /** Of the whole queue. */
  mode(): 'open' | Paused {
    if (isHeld(this.#home) || Date.now() < this.#unrecordedUntil) return 'closed';
    const pause = readPauses(this.#home).find(({ backend }) => backend === undefined);
    if (!pause) return 'open';
    return isDue(pause) ? 'probing' : 'closed';
  }

  pausedBackends(): Map<string, Paused> {
    return new Map(
      readPauses(this.#home).flatMap((pause) =>
        pause.backend === undefined ? [] : [[pause.backend, isDue(pause) ? 'probing' : 'closed'] as const],
      ),
    );
  }

  /** A sleeping machine would miss the end of a pause. One that lasts for days must not keep it awake. */
  isWorthWaking(): boolean {
    const [pause] = readPauses(this.#home);
    return !isHeld(this.#home) && (!pause || Date.parse(pause.resume_at) - Date.parse(pause.since) < AWAKE_PAUSE_MS);
  }

  pause(fault: QueueFault): void {
    if (fault instanceof SetAside || fault instanceof BackendPaused) return;
    try {
      const { resume_at } = pauseQueue(this.#home, fault);
      this.#log.warn({ code: fault.code }, `The queue is paused until ${resume_at}: ${fault.message}`);
    } catch (error) {
      this.#unrecordedUntil = Date.now() + UNRECORDED_PAUSE_MS;
      this.#log.error({ err: error }, `The queue is paused (${fault.message}), and that cannot be written down`);
    }
  }

  /** Something has worked, or there is nothing left to try, so the queue's pause is over if its time is up. */
  lift(): void {
    if (this.mode() !== 'probing') return;
    liftPause(this.#home);
    this.#log.info('The queue goes on');
  }

  liftBackend(backend: string): void {
    if (this.pausedBackends().get(backend) !== 'probing') return;
    liftPause(this.#home, backend);
    this.#log.info({ backend }, `${backend} is no longer paused`);
  }

  readonly onModelHeard = (backend: string): void => {
    this.lift();
    this.liftBackend(backend);
  };
}
