import * as z from 'zod';
import { Fault } from '../../system/errors.ts';
import { parseOwn } from '../../system/files.ts';
import { oneLine } from '../../system/text.ts';
import { type ProviderCode, ProviderFault, queueFault } from '../provider-faults.ts';

/**
 * The wordings of Codex's own `turn.failed` that have a known cure; the breaker deals with any other. Each is anchored,
 * since the rest of a message may quote anything.
 */
const QUEUE_FAILURES: [ProviderCode, RegExp][] = [
  [
    'usage_limit',
    /^(You.ve hit your usage limit|Quota exceeded|To use Codex with your ChatGPT plan|Your workspace is out of credits|You hit your spend cap|unexpected status 402|[\w ]* has reached its spend limit)/,
  ],
  [
    'login_required',
    /^(unexpected status 40[13]\b|Your access token could not be refreshed|Missing environment variable)/,
  ],
  ['rate_limit', /^(exceeded retry limit, last status: 429|rate limit exceeded|unexpected status 429)/],
  [
    'outage',
    /^(We.re currently experiencing high demand|Selected model is at capacity|Flex capacity unavailable|Access blocked by Cloudflare|workspace routing discovery failed|Error while reading the server response|Connection failed|stream disconnected|request timed out|(unexpected status|exceeded retry limit, last status:) (408|5\d\d))/,
  ],
];

/** How llama.cpp refuses a long request. Codex does not know it, and passes the body on. */
const ContextOverflow = z.object({
  error: z.object({ type: z.literal('exceed_context_size_error'), message: z.string() }),
});

export function classifyFailure(message: string, now = new Date()): Fault {
  // These come in the wording of an outage and of a rate limit, and no wait cures them.
  if (/^stream disconnected.*content_filter/.test(message)) {
    return new Fault(
      'codex_failed',
      `The provider's filter refused this task: ${oneLine(message, 1000)}`,
      'Reword it.',
    );
  }
  if (/^stream disconnected.*Incomplete response returned, reason: max_output_tokens/.test(message)) {
    return new Fault(
      'codex_failed',
      "The model's answer kept running into the provider's limit on output tokens",
      'Raise that limit, lower "reasoning_effort", or split the task.',
    );
  }
  if (/^(Codex ran out of room|(rate limit exceeded|stream disconnected[^:]*): Request too large)/.test(message)) {
    return new Fault('context_full', message, 'Split the task into smaller ones.');
  }
  const overflow = ContextOverflow.safeParse(parseOwn(message)).data;
  if (overflow) {
    return new Fault(
      'context_full',
      `The task does not fit the server's context window: ${oneLine(overflow.error.message, 1000)}`,
      'Give the server a larger window, set model_context_window to it in the Codex config, or split the task.',
    );
  }
  const code = QUEUE_FAILURES.find(([, pattern]) => pattern.test(message))?.[0];
  if (code) return queueFault(code, message, { until: resetTime(message, now) });
  return new ProviderFault('codex_failed', `Codex failed: ${oneLine(message, 1000)}`);
}

/** Codex gives local time to the minute, with a date unless it is today's. */
function resetTime(message: string, now: Date): Date | undefined {
  const [, date, time] = /try again at (?:(\w+ \d+)\w*(?=, \d{4}), \d{4} )?(\d+:\d+ [AP]M)/i.exec(message) ?? [];
  if (!time) return undefined;
  const day = date ? `${date} ${/, (\d{4}) /.exec(message)?.[1]}` : now.toDateString();
  return new Date(Date.parse(`${day} ${time}`) + 60_000);
}
