import { QueueFault } from '../system/errors.ts';
import { oneLine } from '../system/text.ts';

const CURES = {
  usage_limit: "Wait for the limit to reset, or raise the account's plan or quota.",
  rate_limit: 'Wait, or lower "concurrency".',
  login_required: 'Log in again as the user that runs the agent (`codex login`), or mend the API key.',
  outage: "Check the network and the provider's status.",
};

export type ProviderCode = keyof typeof CURES;

/** A provider's trouble would strike any task, so it pauses the queue. */
export function queueFault(
  code: ProviderCode,
  message: string,
  options?: { until?: Date; cause?: unknown },
): QueueFault {
  return new QueueFault(code, oneLine(message, 1000), CURES[code], options);
}
