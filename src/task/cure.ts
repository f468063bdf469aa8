import { REASONS } from '../protocol/reasons.ts';
import type { Settings } from '../protocol/settings.ts';
import { evidenceOf, type State, tokensUsed } from '../protocol/state.ts';

/** The option that lifts the reason for which a task stopped, as `--set` takes it. */
export function curingOption(settings: Settings, state: State): string | undefined {
  if (!state.reason) return undefined;
  return REASONS[state.reason.code].option?.({
    tokens: tokensUsed(state),
    timeoutSeconds: settings.timeout_seconds,
    isReviewCut: Boolean(evidenceOf(state)?.review?.unseen.length),
  });
}
