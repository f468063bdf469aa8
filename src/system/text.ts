import { createHash } from 'node:crypto';
import { stripVTControlCharacters } from 'node:util';
import { grouped } from './figures.ts';

/** A short, stable name for a value. */
export function digest(value: unknown, length = 12): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, length);
}

/** Makes text safe to print, by removing terminal escapes, control characters and direction overrides. */
export function plain(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, '');
}

export function clip(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).toWellFormed()}…`;
}

export function clipBytes(text: string, bytes: number): string {
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(bytes)).read);
}

export function oneLine(text: string, length = 200): string {
  return clip(
    plain(text.slice(0, length * 20))
      .replace(/\s+/g, ' ')
      .trim(),
    length,
  );
}

/** The first line of a text, without the marks of a Markdown heading. */
export function titleOf(text: string, length: number): string {
  return oneLine(
    text
      .trimStart()
      .split('\n', 1)[0]
      ?.replace(/^#{1,6} +/, '') ?? '',
    length,
  );
}

export function shellQuote(word: string): string {
  return /^[\p{L}\p{N}_./:=@%+,-]+$/u.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

export function plural(count: number, noun: string): string {
  return `${grouped(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** The first few items, and how many were left out. */
export function someOf(items: readonly string[], most = 10): string {
  return items.slice(0, most).join(', ') + (items.length > most ? ` and ${items.length - most} more` : '');
}

/** How a command that did not succeed came to its end. */
export function describeExit(exitCode: number | null, timedOut: boolean): string {
  if (timedOut) return 'timed out';
  return exitCode === null ? 'was killed' : `exited with ${exitCode}`;
}

/** A Markdown code block, with a fence longer than any in its content. */
export function fenced(text: string, language = ''): string {
  const longest = (text.match(/`{3,}/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}${language}\n${text.trimEnd()}\n${fence}`;
}

/** Joins the parts that are there into paragraphs. */
export function paragraphs(...parts: (string | false | null | undefined)[]): string {
  return parts.filter(Boolean).join('\n\n');
}

/** A Markdown section; nothing when it has no content. */
export function section(title: string, content: string | readonly string[] | null | undefined): string {
  const body = typeof content === 'string' ? content : content?.map((item) => `- ${item}`).join('\n');
  return body ? `## ${title}\n${body}` : '';
}
