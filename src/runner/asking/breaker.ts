import { join } from 'node:path';
import { isProviderCode, ProviderFault } from '../../backends/provider-faults.ts';
import type { Home } from '../../store/home.ts';
import { Fault, QueueFault } from '../../system/errors.ts';
import { readCache, remove, writeJson } from '../../system/files.ts';

// Whether a provider's failure is the task's or the account's shows in who else meets it, whatever its wording.

/** The task waits while the others show whether they fail too. */
export class SetAside extends QueueFault {}

export interface Call {
  task: string;
  /** The backend's name. */
  provider: string;
  beganAt: number;
  isResumed: boolean;
  /** The model did something before the call failed. */
  wasHeard: boolean;
}

/** A task's latest failure. */
interface Strike {
  task: string;
  provider: string;
  /** The message without its ids, times and counts. */
  words: string;
  isKnown: boolean;
  at: number;
  /** Since then the provider has answered another task. */
  isRefuted: boolean;
  /** How often it has failed at once, right after others were answered. */
  lone: number;
  tries: number;
}

const MEMORY_MS = 3_600_000;
const MOST_TRIES = 3;
/** A call that gets some way before it fails costs tokens, so even in company it is not repeated for ever. */
const MOST_PAID_TRIES = { known: 50, unknown: 10 };
/** A rate limit may well strike one task a few times running, so a known wording needs more evidence. */
const MOST_LONE = { known: 4, unknown: 2 };

export function noteAnswer(home: Home, { task, provider, beganAt }: Call): void {
  const strikes = readStrikes(home);
  if (strikes.length === 0) return;
  const others = strikes.filter((strike) => strike.task !== task || strike.provider !== provider);
  for (const strike of others) strike.isRefuted ||= strike.provider === provider && strike.at <= beganAt;
  writeStrikes(home, others);
}

/** What to throw for a call's error: a pause, `SetAside`, a lost thread, or the fault that ends the task. */
export function judgeFailure(home: Home, call: Call, error: unknown): unknown {
  const isKnown = error instanceof QueueFault && isProviderCode(error.code);
  if (!(error instanceof ProviderFault) && !(isKnown && !error.until)) return error;
  const { task, provider, wasHeard } = call;
  const strikes = readStrikes(home);
  const last = strikes.find((strike) => strike.task === task && strike.provider === provider);
  const others = strikes.filter((strike) => strike !== last);
  const words = error.message.replace(/\S*\d\S*/g, '#');
  // Two tasks that both fail while others are answered must not vouch for each other.
  const vouches = (other: Strike): boolean =>
    other.provider === provider && other.words === words && !other.isRefuted && other.lone === 0;
  const isShared = isKnown || others.some(vouches);
  const lone = wasHeard ? 0 : (last?.lone ?? 0) + Number(last?.isRefuted ?? false);
  const tries = (last?.isKnown === isKnown ? last.tries : 0) + Number(wasHeard || !isShared);
  writeStrikes(home, [...others, { task, provider, words, isKnown, at: Date.now(), isRefuted: false, lone, tries }]);

  const wording = isKnown ? 'known' : 'unknown';
  const isTheTasks = lone >= MOST_LONE[wording] || tries >= (isShared ? MOST_PAID_TRIES[wording] : MOST_TRIES);
  if (isTheTasks) return endAlone(call, error);
  if (isKnown) return error;
  const cure = 'Different tasks have failed alike, so check the account, the network and the provider.';
  return new (isShared ? QueueFault : SetAside)('provider_failure', error.message, cure, { cause: error });
}

/** A retry by the lead starts with a clean record. */
export function forgetStrikes(home: Home, task: string): void {
  const strikes = readStrikes(home);
  const kept = strikes.filter((strike) => strike.task !== task);
  if (kept.length < strikes.length) writeStrikes(home, kept);
}

/** The provider may be refusing the thread's history, so a new thread is the last try. */
function endAlone({ isResumed }: Call, error: Fault): Fault {
  if (isResumed) return new Fault('thread_lost', error.message, error.cure, { cause: error });
  if (error instanceof ProviderFault) return error;
  return new Fault('backend_failed', `Only this task keeps failing: ${error.message}`, undefined, { cause: error });
}

function strikesPath(home: Home): string {
  return join(home.agent, 'strikes.json');
}

function readStrikes(home: Home): Strike[] {
  return (readCache<Strike[]>(strikesPath(home)) ?? []).filter(({ at }) => Date.now() - at < MEMORY_MS);
}

function writeStrikes(home: Home, strikes: Strike[]): void {
  if (strikes.length > 0) writeJson(strikesPath(home), strikes);
  else remove(strikesPath(home));
}
