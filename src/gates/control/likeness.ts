import { matcher } from '../../ecosystems/index.ts';
import { digest, oneLine } from '../../system/text.ts';

/** The wordings that many tools share. Each ecosystem adds its own. */
export const ASSERTION =
  /Assertion(Error|Failed)|\bassertion\b.*failed|^\s*(Expected|Received|expected|actual):|^\s*\w*(Error|Exception)( \[\w+\])?: /;
export const TROUBLE = /\b(error|fail(ed|ure)?|fatal|exception|not ok)\b/i;
export const isNoise = matcher(({ output }) => output?.noise);

const SUCCESS = /^\W*(ok|pass(ed)?)\b|\b(ok|pass(ed)?)\W*$|[✓✔√]/i;
const STACK_FRAME = /^\s+(at |from \S+:\d|File ")/;
const ABSOLUTE_PATH = /(?<![\w.@-])\/[^\s'"`:,()]+/g;
const RELATIVE_PATH = /\S*(\/|\w\.[a-z])\S*/g;
const DATE_WORD = /\b(Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|AM|PM)\b/g;
/** Times, counts, ports and most ids have a digit. An id without one is long hexadecimal, or follows "tmp". */
const VARYING_WORD = /\d|^[a-f]{7,}$|^tmp./;
const UNIT = /^(ms|s|m|secs?|seconds?|mins?|minutes?|[kmg]i?b)$/i;

/**
 * A short hash of what a line says, without what differs between two runs of one failure: paths, times, ids and counts.
 * Undefined for a line that tells nothing of a failure, such as that of a test which passed.
 */
export function lineKey(line: string): string | undefined {
  const isTrouble = TROUBLE.test(line) || ASSERTION.test(line);
  if (STACK_FRAME.test(line) || (!isTrouble && (SUCCESS.test(line) || isNoise(line)))) return undefined;
  // Which of the project's files fails is part of a failure. Which ones are compiled on the way to it is not.
  const words = line
    .replace(isTrouble ? ABSOLUTE_PATH : RELATIVE_PATH, ' ')
    .replace(DATE_WORD, ' ')
    .split(/\s+/)
    .flatMap((chunk) => (/^\W*[\da-f]{8}-[\da-f-]{27}/i.test(chunk) ? [] : chunk.split(/[^\p{L}\p{N}_]+/u)))
    .filter((word) => word && !VARYING_WORD.test(word) && !UNIT.test(word))
    // "1 file" becomes "2 files".
    .map((word) => word.replace(/s$/, ''));
  return words.length > 0 ? digest(words, 8) : undefined;
}

interface FailedRun {
  exitCode: number | null;
  timedOut: boolean;
  lineKeys: readonly string[];
}

/** Whether a run ended as the base's did, and printed nothing that the base's did not. It needs no known format. */
export function looksAlike(run: FailedRun, base: FailedRun): boolean {
  // Two runs that were cut off have got to different places, so their output is not compared.
  if (run.timedOut || base.timedOut) return run.timedOut && base.timedOut;
  if (run.exitCode !== base.exitCode) return false;
  const known = new Set(base.lineKeys);
  return run.lineKeys.length > 0 ? run.lineKeys.every((key) => known.has(key)) : known.size === 0;
}

/** The line of a failed gate's output that is likeliest to say why: its first error, or else its last line. */
export function causeIn(output: string): string {
  const lines = output.split('\n').filter((line) => /\p{L}/u.test(line) && !STACK_FRAME.test(line));
  const cause = lines.find((line) => ASSERTION.test(line)) ?? lines.find((line) => TROUBLE.test(line));
  return oneLine(cause ?? lines.at(-1) ?? '', 300);
}
