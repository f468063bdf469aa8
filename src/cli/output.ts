import type { Verdict } from '../protocol/answers.ts';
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

/** JSON leaves some controls raw that a terminal would obey. */
export function printJson(value: unknown): void {
  print(
    JSON.stringify(value, null, 2).replace(
      /[\u007f-\u009f]/g,
      (control) => `\\u00${control.charCodeAt(0).toString(16)}`,
    ),
  );
}

/** Prints data as JSON, or as the words for it. */
export function present({ json }: Common, value: unknown, words: () => string): void {
  if (json) printJson(value);
  else print(words());
}

export function paintVerdict(verdict: Verdict | null, text: string = verdict ?? 'WAITING'): string {
  return paint(verdict === 'PASS' ? 'green' : verdict === 'FAIL' || verdict === 'BLOCKED' ? 'red' : 'yellow', text);
}

export const NO_AGENT = 'No agent is running. Start one with `intray run`.';

/** Tells a person at a terminal what a slow command is doing. */
export function tell(words: string): void {
  if (process.stderr.isTTY) warn(oneLine(words));
}
