import { Fault } from './errors.ts';

interface Entry {
  /** Names the work that a job needs done, or that a spare job does. */
  topics: readonly string[];
  /** Stops a spare job. Other jobs have none. */
  oust?: AbortController;
}

/** Lets a limited number of jobs run at once, in the order they came. The limit may change at any time. */
export class Semaphore {
  readonly #limit: () => number;
  readonly #waiting = new Map<Entry, () => void>();
  readonly #running = new Set<Entry>();

  constructor(limit: () => number) {
    this.#limit = limit;
  }

  /** A spare job that does one of the things that this job `needs` is left to finish. */
  take<T>(signal: AbortSignal, job: () => Promise<T>, needs: readonly string[] = []): Promise<T> {
    return this.#hold({ topics: needs }, signal, job);
  }

  /** As `take`, but the job goes last, and its signal aborts when another job has to wait and none needs what it `does`. */
  takeSpare<T>(
    signal: AbortSignal,
    job: (signal: AbortSignal) => Promise<T>,
    does: readonly string[] = [],
  ): Promise<T> {
    const oust = new AbortController();
    return this.#hold({ topics: does, oust }, signal, () => job(AbortSignal.any([signal, oust.signal])));
  }

  async #hold<T>(entry: Entry, signal: AbortSignal, job: () => Promise<T>): Promise<T> {
    signal.throwIfAborted();
    await new Promise<void>((start, fail) => {
      const leave = (): void => {
        this.#waiting.delete(entry);
        this.#admit();
        fail(signal.reason);
      };
      signal.addEventListener('abort', leave);
      this.#waiting.set(entry, () => {
        signal.removeEventListener('abort', leave);
        start();
      });
      this.#admit();
    });
    try {
      return await job();
    } finally {
      this.#running.delete(entry);
      this.#admit();
    }
  }

  #admit(): void {
    for (const [entry, enter] of [...this.#waiting].toSorted(([a], [b]) => Number(!!a.oust) - Number(!!b.oust))) {
      if (this.#running.size >= this.#limit()) break;
      this.#waiting.delete(entry);
      this.#running.add(entry);
      enter();
    }
    this.#oustSpares();
  }

  /** Stops one spare job for each job that waits, the latest first. */
  #oustSpares(): void {
    const waiting = [...this.#waiting.keys()].filter(({ oust }) => !oust);
    const running = [...this.#running];
    const needed = [...waiting, ...running].flatMap(({ oust, topics }) => (oust ? [] : topics));
    const leaving = running.filter(({ oust }) => oust?.signal.aborted).length;
    running
      .filter(({ oust, topics }) => oust && !oust.signal.aborted && !topics.some((topic) => needed.includes(topic)))
      .toReversed()
      .slice(0, Math.max(0, waiting.length - leaving))
      .forEach(({ oust }) => oust?.abort(new Fault('interrupted', 'Another job wants its place')));
  }
}
