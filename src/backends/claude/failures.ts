import { Fault, QueueFault } from '../../system/errors.ts';
import { readTail } from '../../system/files.ts';
import type { Exit } from '../../system/process/supervise.ts';
import { describeExit, oneLine } from '../../system/text.ts';
import type { Turn } from '../backend.ts';
import { type ProviderCode, ProviderFault, queueFault } from '../provider-faults.ts';
import type { Stream } from './stream.ts';

export const LOG_IN = 'Run `claude auth login` as the user that runs the agent, or mend the API key.';

/** Claude Code's words for the failures that have a known cure; the breaker deals with any other. */
const CODES: Partial<Record<string, ProviderCode>> = {
  usage_limit_reached: 'usage_limit',
  billing_error: 'usage_limit',
  authentication_failed: 'login_required',
  rate_limit: 'rate_limit',
  server_error: 'outage',
  overloaded: 'outage',
};

export function explainFailure({ exitCode, timedOut }: Exit, stream: Stream, turn: Turn): Fault {
  const { result, resetsAt } = stream;
  if (result?.is_error) {
    const message = `Claude Code: ${oneLine(result.result || result.errors?.join(' ') || result.subtype, 1000)}`;
    if (result.startup_failure_reason === 'resume_target_not_found') return new Fault('thread_lost', message);
    if (result.terminal_reason === 'prompt_too_long' || result.terminal_reason === 'blocking_limit') {
      return new Fault('context_full', message, 'Split the task into smaller ones.');
    }
    if (resetsAt && result.api_error_status === 429) return queueFault('usage_limit', message, { until: resetsAt });
    const code = CODES[result.api_error ?? ''] ?? CODES[stream.errorKind ?? ''];
    return code ? knownFault(code, message) : new ProviderFault('backend_failed', message);
  }
  if (timedOut && stream.retry) return stallFault(stream, turn);
  if (timedOut) {
    const message = `Claude Code was still working after ${turn.timeoutSeconds} s`;
    return new Fault('timed_out', message, 'Raise "timeout_seconds", or split the task.');
  }
  const stderr = oneLine(readTail(`${turn.files}stderr.log`, 1000), 1000);
  return new ProviderFault(
    'backend_failed',
    `Claude Code ${describeExit(exitCode, timedOut)} before it finished its turn. ${stderr}`.trim(),
    '`intray doctor` checks the installation.',
  );
}

export function stallFault({ retry }: Stream, { settings }: Turn): Fault {
  if (retry) return knownFault(CODES[retry.kind] ?? 'outage', retry.message);
  return new ProviderFault(
    'backend_failed',
    `Claude Code made no progress for ${settings.stall_seconds} s`,
    'Raise "stall_seconds" if the model needs longer to think.',
  );
}

function knownFault(code: ProviderCode, message: string): QueueFault {
  return code === 'login_required' ? new QueueFault(code, message, LOG_IN) : queueFault(code, message);
}
