import type { Redact } from '../../sandbox/redact.ts';
import { Fault } from '../../system/errors.ts';
import { digest, oneLine } from '../../system/text.ts';
import { type CodexEvent, isWrapper, withoutShell } from './events.ts';

/** Well above what a model needs to wait for a server, or to try a flaky test again. */
const MOST_REPEATS = 20;

/**
 * Notices a model that goes round in circles, which would otherwise spend tokens until the timeout. A command is a repeat
 * if the run has already had it with the same output, so a cycle of any length counts. Anything new starts the count again.
 */
export class LoopWatch {
  readonly #seen = new Set<string>();
  #repeats = 0;

  /** Returns the fault that should end the run, once there is one. It is this task's alone, and pauses nothing. */
  add(event: CodexEvent, redact: Redact): Fault | undefined {
    if (event.type !== 'item.completed' || isWrapper(event)) return undefined;
    const { type, command, aggregated_output, status } = event.item;
    if (type === 'agent_message' || type === 'reasoning') return undefined;
    // The event of a patch or of another tool does not say enough to compare it.
    const key = command === undefined ? undefined : digest([command, aggregated_output, status]);
    this.#repeats = key && this.#seen.has(key) ? this.#repeats + 1 : 0;
    if (key) this.#seen.add(key);
    if (this.#repeats < MOST_REPEATS) return undefined;
    return new Fault(
      'codex_failed',
      `The model is in a loop: its last ${MOST_REPEATS} commands repeated earlier ones, with the same output. The last was: ${oneLine(redact(withoutShell(command ?? '')), 200)}`,
      'Reword the task, or use a stronger model.',
    );
  }
}
