const SECOND = 1000;
const FIRST_OUTAGE_WAIT = 5 * SECOND;
/** GitHub asks for at least a minute after a secondary limit that names no time. */
const FIRST_LIMIT_WAIT = 60 * SECOND;
const LONGEST_BACKOFF = 15 * 60 * SECOND;
const LONGEST_WAIT = 24 * 3600 * SECOND;

const paces = new Map<string, Pace>();

/** A limit belongs to an account on a forge, so all of its repositories share one pace. */
export function paceOf(account: string): Pace {
  const pace = paces.get(account) ?? new Pace();
  paces.set(account, pace);
  return pace;
}

/** When a forge may be asked again. */
export class Pace {
  /** Nothing is sent before this, since GitHub may ban a client that goes on asking. */
  limitedUntil = 0;
  #failures = 0;

  /** Takes in an answer, and returns when to ask again if it was a rate limit or an outage. */
  note(status: number, headers: Headers, text: string): number | undefined {
    const isSpent = headers.get('x-ratelimit-remaining') === '0';
    const reset = isSpent ? timeOf(Number(headers.get('x-ratelimit-reset')) * SECOND, headers) : undefined;
    const named = retryAfter(headers);
    if (status === 429 || (status === 403 && (isSpent || named || /rate limit|abuse detection/i.test(text)))) {
      this.limitedUntil = Math.max(named ?? 0, reset ?? 0) || this.#backOff(FIRST_LIMIT_WAIT);
      return this.limitedUntil;
    }
    if (status >= 500 || status === 408) return named ?? this.noteOutage();
    if (reset) this.limitedUntil = reset;
    this.#failures = 0;
    return undefined;
  }

  noteOutage(): number {
    return this.#backOff(FIRST_OUTAGE_WAIT);
  }

  #backOff(first: number): number {
    return Date.now() + Math.min(first * 2 ** this.#failures++, LONGEST_BACKOFF);
  }
}

function retryAfter(headers: Headers): number | undefined {
  const value = headers.get('retry-after') ?? '';
  return /^\d+$/.test(value) ? after(Number(value) * SECOND) : timeOf(Date.parse(value), headers);
}

/** A time on the forge's clock, on this machine's. */
function timeOf(time: number, headers: Headers): number | undefined {
  return time ? after(time - (Date.parse(headers.get('date') ?? '') || Date.now())) : undefined;
}

function after(wait: number): number {
  return Date.now() + Math.min(Math.max(wait, SECOND), LONGEST_WAIT);
}
