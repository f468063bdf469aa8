import { Fault } from '../../system/errors.ts';
import { oneLine } from '../../system/text.ts';
import { type ProviderCode, queueFault } from '../provider-faults.ts';

/** The wording of Codex's own `turn.failed`. Each is anchored, since the rest of a message may quote anything. */
const QUEUE_FAILURES: [ProviderCode, RegExp][] = [
  ['usage_limit', /^(You.ve hit your usage limit|Quota exceeded|To use Codex with your ChatGPT plan)/],
  [
    'login_required',
    /^(unexpected status 40[13]\b|Your access token could not be refreshed|Missing environment variable)/,
  ],
  ['rate_limit', /^(exceeded retry limit, last status: 429|rate limit exceeded|unexpected status 429)/],
  [
    'outage',
    /^(We.re currently experiencing high demand|Selected model is at capacity|Connection failed|stream disconnected|request timed out|(unexpected status|exceeded retry limit, last status:) (408|5\d\d))/,
  ],
];

export function classifyFailure(message: string, now = new Date()): Fault {
  const code = QUEUE_FAILURES.find(([, pattern]) => pattern.test(message))?.[0];
  if (code) return queueFault(code, message, { until: resetTime(message, now) });
  if (message.startsWith('Codex ran out of room')) {
    return new Fault('context_full', message, 'Split the task into smaller ones.');
  }
  return new Fault('codex_failed', `Codex failed: ${oneLine(message, 1000)}`);
}

/** Codex gives local time to the minute, with a date unless it is today's. */
function resetTime(message: string, now: Date): Date | undefined {
  const [, date, time] = /try again at (?:(\w+ \d+)\w*(?=, \d{4}), \d{4} )?(\d+:\d+ [AP]M)/i.exec(message) ?? [];
  if (!time) return undefined;
  const day = date ? `${date} ${/, (\d{4}) /.exec(message)?.[1]}` : now.toDateString();
  return new Date(Date.parse(`${day} ${time}`) + 60_000);
}
