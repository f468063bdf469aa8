import type { State } from '../../protocol/state.ts';
import { paragraphs } from '../../system/text.ts';

/** The reasons that a wrong version of a tool can cause with no fault in the work. */
const OF_SETUP_OR_BASE = /^(setup_failed|gate_needs_\w+|gate_fails_on_base|preexisting_failures)$/;

/** The pins that were not met when the gates ran or, before that, when the task began. */
export function unmetPins({ evidence, work }: State): string[] {
  return evidence?.gates?.unmet_pins ?? work.base?.unmet_pins ?? [];
}

/** The state's reason, starting with the unmet pins where they are its likeliest cause. */
export function reasonWithPins(state: State): State['reason'] {
  const { reason } = state;
  if (!reason || !OF_SETUP_OR_BASE.test(reason.code)) return reason;
  return { ...reason, message: paragraphs(unmetPins(state).join(' '), reason.message) };
}
