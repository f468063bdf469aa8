import type { Logger } from 'pino';
import type { State } from '../../protocol/state.ts';
import { messageOf } from '../../system/errors.ts';
import { oneLine } from '../../system/text.ts';

const TIMEOUT_MS = 2000;
/** A receiver that is down for long costs posts, not memory or sockets. */
const MOST_TASKS = 200;

/** Posts each task's progress to `progress_url`, in order, without ever holding the task up. */
export class ProgressPosts {
  readonly #log: Logger;
  readonly #highest = new Map<string, number>();
  readonly #queues = new Map<string, Promise<void>>();

  constructor(log: Logger) {
    this.#log = log;
  }

  post(url: string | undefined, state: State): void {
    const { task_id: task, progress } = state;
    if (!url) return;
    // A repair takes a task back to 10, which a receiver has already heard.
    const isNews = progress > (this.#highest.get(task) ?? -1);
    if (state.finished_at) this.#highest.delete(task);
    else if (isNews) this.#highest.set(task, progress);
    if (!isNews || (this.#queues.size >= MOST_TASKS && !this.#queues.has(task))) return;

    const note = oneLine(progress === 100 ? `${state.verdict}: ${state.activity}` : state.activity);
    const sent = (this.#queues.get(task) ?? Promise.resolve()).then(async () => {
      await this.#send(url, { agent: 'intray', task, progress, note });
      if (this.#queues.get(task) === sent) this.#queues.delete(task);
    });
    this.#queues.set(task, sent);
  }

  async drained(): Promise<void> {
    await Promise.all(this.#queues.values());
  }

  async #send(url: string, body: object): Promise<void> {
    try {
      const request = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
      const response = await fetch(url, { ...request, signal: AbortSignal.timeout(TIMEOUT_MS) });
      await response.body?.cancel();
      if (!response.ok) throw new Error(`HTTP ${response.status}`);
    } catch (error) {
      this.#log.warn(`progress_url did not take a post: ${messageOf(error).replaceAll(url, '')}`);
    }
  }
}
