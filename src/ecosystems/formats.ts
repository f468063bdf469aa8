import type { Tally } from '../protocol/evidence.ts';

export interface Sink {
  /** Names a failing test or a diagnostic, in words that stay the same from run to run and when lines move. */
  failure(id: string): void;
  count(tally: Partial<Tally>): void;
}

/** Reads one tool's output a line at a time. Every format sees every line, since a gate may run several tools. */
export type Format = (sink: Sink) => (line: string) => void;

const numberOf = (line: string, word: string): number =>
  Number(new RegExp(`(\\d+) (?:${word})\\b`).exec(line)?.[1] ?? 0);

/** A tool that names each failure on one line. The groups of `pattern` make up the name. */
export function failures(pattern: RegExp): Format {
  return (sink) => (line) => {
    const match = pattern.exec(line);
    if (match) sink.failure(match.slice(1).filter(Boolean).join(' '));
  };
}

/** A line of totals such as "3 passed, 1 failed". `words` says which words count towards each total. */
export function summary(pattern: RegExp, words: Record<keyof Tally, string[]>): Format {
  return (sink) => (line) => {
    if (!pattern.test(line)) return;
    const sum = (key: keyof Tally): number => words[key].reduce((total, word) => total + numberOf(line, word), 0);
    sink.count({ passed: sum('passed'), failed: sum('failed'), skipped: sum('skipped') });
  };
}

/** A tool that prints a message, and then its place on a line such as "--> src/a.rs:3:1". */
export function messageThenPlace(isMessage: RegExp): Format {
  return (sink) => {
    let message = '';
    return (line) => {
      const file = /^\s*--> (.+?):\d+:\d+/.exec(line)?.[1];
      if (file && message) sink.failure(`${file} ${message}`);
      message = isMessage.test(line) ? line : '';
    };
  };
}
