import type { Verdict } from '../protocol/answers.ts';
import type { PullRequestStatus } from '../protocol/pull-request.ts';
import { paint } from '../system/terminal.ts';
import { oneLine } from '../system/text.ts';

export interface Common {
  home?: string;
  json?: boolean;
}

export function print(text: string): void {
  process.stdout.write(`${text}\n`);
}

export function warn(text: string): void {
  process.stderr.write(`${text}\n`);
}

export function printJson(value: unknown): void {
  print(toSafeJson(value));
}

/** JSON leaves some controls raw that a terminal would obey. */
export function toSafeJson(value: unknown, indent = 2): string {
  const escape = (control: string): string => `\\u00${control.charCodeAt(0).toString(16)}`;
  return JSON.stringify(value, null, indent).replace(/[\u007f-\u009f]/g, escape);
}

/** Prints data as JSON, or as the words for it. */
export function present({ json }: Common, value: unknown, words: () => string): void {
  if (json) printJson(value);
  else print(words());
}

export function paintVerdict(verdict: Verdict | null, text: string = verdict ?? 'WAITING'): string {
  const isBad = verdict === 'FAIL' || verdict === 'BLOCKED';
  return paint(verdict === 'PASS' ? 'green' : isBad ? 'red' : 'yellow', text);
}

export const NO_AGENT = 'No agent is running. Start one with `intray run`.';

/** Tells a person at a terminal what a slow command is doing. */
export function tell(words: string): void {
  if (process.stderr.isTTY) warn(oneLine(words));
}

/** Its state and address, then what holds it up and the cure. */
export function describePullRequest({ state, url, problem }: PullRequestStatus): string[] {
  const unopened = state === 'pending' ? 'not opened yet' : 'none is needed';
  return [url ? `${state}: ${url}` : unopened, problem?.message, problem?.cure].flatMap((line) => line ?? []);
}
