/** A sleep that `ring()` ends early. A ring between two sleeps ends the second at once, so no wake-up is missed. */
export class Alarm {
  #hasRung = false;
  #wake: (() => void) | undefined;

  readonly ring = (): void => {
    this.#hasRung = true;
    this.#wake?.();
  };

  async sleep(ms: number): Promise<void> {
    if (!this.#hasRung) {
      let timer: NodeJS.Timeout | undefined;
      await new Promise<void>((wake) => {
        this.#wake = wake;
        timer = setTimeout(wake, ms);
      });
      clearTimeout(timer);
    }
    this.#hasRung = false;
    this.#wake = undefined;
  }
}
