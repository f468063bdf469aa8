import { unformatted } from '../../ecosystems/language.ts';
import type { Finding } from '../../protocol/findings.ts';

/** A changed file's text on both sides; empty where it does not exist. */
export interface Edit {
  path: string;
  before: string;
  after: string;
  isNew: boolean;
  isDeleted: boolean;
}

/** The repository as the base has it, and every path that the change touches. */
export interface Surroundings {
  paths: readonly string[];
  changed: readonly string[];
  read(paths: string[]): Promise<string[]>;
}

export interface Occurrence {
  file: string;
  line: number;
  /** The whole line, trimmed. */
  text: string;
  match: RegExpExecArray;
}

export function occurrences(file: string, text: string, pattern: RegExp): Occurrence[] {
  let [line, counted] = [1, 0];
  return [...text.matchAll(pattern)].map((match) => {
    for (; counted < match.index; counted++) if (text[counted] === '\n') line++;
    const end = text.indexOf('\n', match.index);
    return {
      file,
      line,
      text: text.slice(text.lastIndexOf('\n', match.index) + 1, end < 0 ? undefined : end).trim(),
      match,
    };
  });
}

/** Splits `after` into what `before` already had, by `keyOf`, and the rest; and gives what is left of `before`. */
export function pairUp<T>(
  before: readonly T[],
  after: readonly T[],
  keyOf: (item: T) => string,
): { pairs: [T, T][]; gone: T[]; added: T[] } {
  const waiting = Map.groupBy(before, keyOf);
  const pairs: [T, T][] = [];
  const added = after.filter((item) => {
    const earlier = waiting.get(keyOf(item))?.shift();
    if (earlier !== undefined) pairs.push([earlier, item]);
    return earlier === undefined;
  });
  return { pairs, gone: [...waiting.values()].flat(), added };
}

/** What `after` has more of than `before`. A match whose line only moved, or was edited in its file, is not new. */
export function newOccurrences<T extends Occurrence>(before: readonly T[], after: readonly T[]): T[] {
  const sameLine = pairUp(before, after, ({ text }) => unformatted(text));
  return pairUp(sameLine.gone, sameLine.added, ({ file, match }) => `${file} ${unformatted(match[0])}`).added;
}

export function firstChangedLine({ before, after }: Edit): number {
  const old = before.split('\n');
  return lineWhere(after, (line, index) => line !== old[index]);
}

export function lineWith(text: string, needle: string): number {
  return lineWhere(text, (line) => line.includes(needle));
}

/** Counts from 1, which is also the answer when no line fits. */
function lineWhere(text: string, fits: (line: string, index: number) => boolean): number {
  return text.split('\n').findIndex(fits) + 1 || 1;
}

export function findingAt(
  kind: Finding['kind'],
  { file, line }: { file: string; line: number },
  message: string,
): Finding {
  return { kind, file, line, message };
}
