import { Fault } from '../../system/errors.ts';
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

export function classifyFailure(message: string, now = new Date()): Fault {
  // These two come in the wording of an outage and of a rate limit, and no wait cures them.
  if (/^stream disconnected.*content_filter/.test(message)) {
    return new Fault(
      'codex_failed',
      `The provider's filter refused this task: ${oneLine(message, 1000)}`,
      'Reword it.',
    );
  }
  if (/^(Codex ran out of room|(rate limit exceeded|stream disconnected[^:]*): Request too large)/.test(message)) {
    return new Fault('context_full', message, 'Split the task into smaller ones.');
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
