import { Fault, QueueFault } from '../system/errors.ts';
import { oneLine } from '../system/text.ts';

const CURES = {
  usage_limit: "Wait for the limit to reset, or raise the account's plan, credits or spending cap.",
  rate_limit: 'Wait, or lower "concurrency".',
  login_required: 'Log in again as the user that runs the agent (`codex login`), or mend the API key.',
  outage: "Check the network and the provider's status.",
};

export type ProviderCode = keyof typeof CURES;

export function isProviderCode(code: string): code is ProviderCode {
  return Object.hasOwn(CURES, code);
}

/** A call failed for a cause that nothing knows. It may be this task's, or strike them all. */
export class ProviderFault extends Fault {}

/** A provider's trouble would strike any task, so it pauses the queue. */
export function queueFault(
  code: ProviderCode,
  message: string,
  options?: { until?: Date; cause?: unknown },
): QueueFault {
  return new QueueFault(code, oneLine(message, 1000), CURES[code], options);
}
