import type { Settings } from '../protocol/settings.ts';
import type { State } from '../protocol/state.ts';
import { appendHistory, writeState } from '../store/tasks/records.ts';
import type { TaskEvent } from '../task/events.ts';
import { isFact } from '../task/facts.ts';
import { next } from '../task/next.ts';
import { remarksOn } from '../task/remarks.ts';

/** When an event must be on disk, most urgent first. A number is a delay in milliseconds. */
const URGENCIES = ['flushed', 'now', 100, 250, 'with the next'] as const;

/**
 * `flushed` survives a power cut; losing `now` to one only repeats a step. A crash just after a delayed event costs no
 * model call, so it may share the write of the command that follows it.
 */
const WRITTEN: Record<TaskEvent['type'], (typeof URGENCIES)[number]> = {
  planned: 'flushed',
  committed: 'flushed',
  adopted: 'flushed',
  reviewed: 'flushed',
  handed_over: 'flushed',
  stopped: 'flushed',
  reported: 'flushed',
  interrupted: 'flushed',
  replied: 'flushed',
  unblocked: 'flushed',
  rebuilt: 'flushed',
  started: 'now',
  command_started: 'now',
  thread_lost: 'now',
  job_offered: 'now',
  job_heard: 'now',
  prepared: 100,
  executed: 100,
  gated: 100,
  thread_started: 100,
  activity: 250,
  base_pinned: 'with the next',
  gates_settled: 'with the next',
  attempt_begun: 'with the next',
  tokens_used: 'with the next',
  paths_hidden: 'with the next',
  change_read: 'with the next',
  published: 'with the next',
  job_ended: 'with the next',
};

interface Parts {
  /** The task's folder. */
  path: string;
  settingsFor: (state: State) => Settings;
  /** Aborts when the claim on the task is taken away. */
  lost: AbortSignal;
  onEvent(event: TaskEvent, state: State): void;
  onError(error: unknown): void;
}

/** The one place where an accepted task's state changes: an event goes through `next`, and the result goes to disk. */
export class StateWriter {
  readonly #parts: Parts;
  #state: State;
  #delayed: { timer: NodeJS.Timeout; ms: number } | undefined;

  constructor(state: State, parts: Parts) {
    this.#state = state;
    this.#parts = parts;
  }

  get state(): State {
    return this.#state;
  }

  /** Applies events in one write, so a crash keeps all or none. `beforeWrite` sees the result first, and may throw. */
  record(events: readonly TaskEvent[], beforeWrite?: (state: State) => void): void {
    const { path, settingsFor, lost } = this.#parts;
    const now = new Date().toISOString();
    let state = this.#state;
    const steps = events.map((event) => ({
      event,
      before: state,
      after: (state = next(state, event, settingsFor, now)),
    }));
    const urgency = URGENCIES.find((it) => events.some(({ type }) => WRITTEN[type] === it));
    beforeWrite?.(state);

    const transitions = steps.filter(({ event }) => !isFact(event));
    if (transitions.length > 0) lost.throwIfAborted();
    for (const { event, before, after } of transitions) {
      appendHistory(path, after, event.type, remarksOn(event, before, after));
    }
    if (urgency === 'flushed' || urgency === 'now') this.#write(state, { flushFolder: urgency === 'flushed' });
    else if (typeof urgency === 'number') this.#writeWithin(urgency);
    this.#state = state;
    for (const { event, after } of steps) this.#parts.onEvent(event, after);
  }

  /** Drops any write that is still to come. */
  close(): void {
    clearTimeout(this.#delayed?.timer);
    this.#delayed = undefined;
  }

  #write(state: State, options: { flushFolder: boolean }): void {
    this.close();
    this.#parts.lost.throwIfAborted();
    writeState(this.#parts.path, state, options);
  }

  #writeWithin(ms: number): void {
    if (this.#delayed && this.#delayed.ms <= ms) return;
    this.close();
    const write = (): void => {
      try {
        this.#write(this.#state, { flushFolder: false });
      } catch (error) {
        this.#parts.onError(error);
      }
    };
    this.#delayed = { timer: setTimeout(write, ms), ms };
  }
}
