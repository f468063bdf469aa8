import stringWidth from 'string-width';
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

export function widthOf(text: string): number {
  return /^[ -~]*$/.test(text) ? text.length : stringWidth(text);
}

/** One line of exactly `width` columns on a terminal, whatever its script. */
export function fit(text: string, width: number): string {
  let characters = Array.from(oneLine(text, width * 4));
  if (widthOf(characters.join('')) > width) {
    characters = characters.slice(0, width * 2);
    while (characters.length > 0 && widthOf(characters.join('')) > width - 1) characters.pop();
    characters.push('…');
  }
  const line = characters.join('');
  return line + ' '.repeat(Math.max(0, width - widthOf(line)));
}

export function duration(seconds: number): string {
  if (seconds < 60) return `${seconds < 10 && !Number.isInteger(seconds) ? seconds.toFixed(1) : Math.round(seconds)}s`;
  const minutes = Math.round(seconds / 60);
  return minutes < 60
    ? `${minutes}m`
    : minutes < 2880
      ? `${Math.floor(minutes / 60)}h${String(minutes % 60).padStart(2, '0')}`
      : `${Math.round(minutes / 1440)}d`;
}

export function compact(count: number): string {
  const [divisor, unit] = count >= 999_500 ? [1e6, 'M'] : count >= 1000 ? [1e3, 'k'] : [1, ''];
  return `${Number((count / divisor).toFixed(count / divisor < 10 ? 1 : 0))}${unit}`;
}

export const NO_AGENT = 'No agent is running. Start one with `intray run`.';
