/** Lets a limited number of jobs run at once, in the order they came. The limit may change at any time. */
export class Semaphore {
  readonly #limit: () => number;
  readonly #waiting = new Set<() => void>();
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
    });
    try {
      return await job();
    } finally {
      this.#running--;
      this.#admit();
    }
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
