import { Fault } from './errors.ts';

/** Lets a limited number of jobs run at once, in the order they came. The limit may change at any time. */
export class Semaphore {
  readonly #limit: () => number;
  readonly #waiting = new Set<() => void>();
  /** Stops the job that has a place only while nobody else wants it. */
  #spare: AbortController | undefined;
  #running = 0;

  constructor(limit: () => number) {
    this.#limit = limit;
  }

  async take<T>(signal: AbortSignal, job: () => Promise<T>): Promise<T> {
    signal.throwIfAborted();
    await new Promise<void>((start, fail) => {
      const leave = (): void => {
        this.#waiting.delete(enter);
        fail(signal.reason);
      };
      const enter = (): void => {
        signal.removeEventListener('abort', leave);
        start();
      };
      signal.addEventListener('abort', leave);
      this.#waiting.add(enter);
      this.#admit();
      this.#oustSpare();
    });
    try {
      return await job();
    } finally {
      this.#running--;
      this.#admit();
    }
  }

  /** As `take`, but the job's signal aborts as soon as another job has to wait. One such job runs at a time. */
  takeSpare<T>(signal: AbortSignal, job: (signal: AbortSignal) => Promise<T>): Promise<T> {
    return this.take(signal, async () => {
      this.#spare = new AbortController();
      this.#oustSpare();
      try {
        return await job(AbortSignal.any([signal, this.#spare.signal]));
      } finally {
        this.#spare = undefined;
      }
    });
  }

  #oustSpare(): void {
    if (this.#waiting.size > 0) this.#spare?.abort(new Fault('interrupted', 'Another job wants its place'));
  }

  #admit(): void {
    for (const enter of this.#waiting) {
      if (this.#running >= this.#limit()) return;
      this.#waiting.delete(enter);
      this.#running++;
      enter();
    }
  }
}
