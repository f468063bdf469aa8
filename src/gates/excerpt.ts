import { gather, matcher } from '../ecosystems/index.ts';
import { readTail, statOf } from '../system/files.ts';
import { clipBytes, plain } from '../system/text.ts';
import { ASSERTION, isNoise, TROUBLE } from './control/likeness.ts';
import type { RewritePaths } from './output-paths.ts';
import { scanLog } from './reading.ts';

/** With its instructions, a repair request stays under 8 KB. */
const BUDGET_BYTES = 6000;
const [BEFORE, AFTER, TAIL] = [3, 25, 12];
const MOST_CANDIDATES = 3000;

const BLANK_OR_RULE = /^\s*([-=⎯_.]{3,})?$/;

const isAssertion = matcher(({ output }) => output?.assertion);
const isDetailsStart = matcher(({ output }) => output?.detailsStart);
const isTestHeading = matcher(({ output }) => output?.testHeading);

/** Some runners print a failure's details under its bare name, away from the line that identifies it. */
const HEADINGS = [...gather(({ output }) => output?.failureHeading), ...gather(({ output }) => output?.testHeading)];
const headingIn = (line: string): string | undefined =>
  HEADINGS.map((pattern) => pattern.exec(line)?.[1]).find(Boolean);
const bareName = (id: string): string => id.split('::').slice(1).join('.') || (id.split(' > ').at(-1) ?? id);

interface Candidate {
  number: number;
  text: string;
  /** The lower, the sooner it is chosen. */
  cost: number;
}

/**
 * The part of a failed gate's log that explains the failure: all of a short log, and of a long one the assertions and
 * diagnostics with their surroundings, the first ones most fully. Failures in `known` give way to the others.
 */
export async function excerpt(log: string, rewrite: RewritePaths, known: readonly string[] = []): Promise<string> {
  if ((statOf(log)?.size ?? 0) <= BUDGET_BYTES / 2) return tailOf(log, rewrite, BUDGET_BYTES);
  const knownIds = new Set(known);
  const knownNames = new Set(known.map(bareName));
  let candidates: Candidate[] = [];
  const recent: Candidate[] = [];
  const seen = new Set<string>();
  let [number, marks, penalty] = [0, 0, 0];
  let anchor = { number: -Infinity, cost: 0 };

  await scanLog(log, rewrite, (line, failures) => {
    const heading = failures.length > 0 ? undefined : headingIn(line);
    const added = failures.filter((id) => !knownIds.has(id));
    for (const id of added) knownNames.delete(bareName(id));
    if (heading) penalty = knownNames.has(heading) ? 1000 : 0;
    else if (failures.length > 0) penalty = added.length > 0 ? 0 : 1000;
    if (isDetailsStart(line)) marks = 0;
    if (BLANK_OR_RULE.test(line) || isNoise(line)) return;
    const isNamed = failures.length > 0 || (heading !== undefined && !isTestHeading(line));
    const candidate = { number: ++number, text: clipBytes(line, 400), cost: Infinity };
    const isMark = isNamed || ASSERTION.test(line) || isAssertion(line);
    if (isMark || TROUBLE.test(line)) {
      // A line that was seen before, as in a log that prints one error a thousand times, says little.
      const cost =
        penalty +
        (seen.has(line) && !isNamed ? 500 : 0) +
        (isNamed ? Math.min(marks++, 30) : isMark ? Math.min(marks, 30) - 2 : 60);
      if (seen.size < MOST_CANDIDATES) seen.add(line);
      candidate.cost = cost;
      if (cost <= anchor.cost + (number - anchor.number) || number - anchor.number > AFTER || penalty > 0) {
        anchor = { number, cost };
      }
      for (const earlier of recent.slice(-BEFORE)) {
        earlier.cost = Math.min(earlier.cost, cost + 3 * (number - earlier.number));
      }
    }
    if (number - anchor.number <= AFTER) {
      candidate.cost = Math.min(candidate.cost, anchor.cost + number - anchor.number);
    }
    recent.push(candidate);
    const settled = recent.length > TAIL ? recent.shift() : undefined;
    if (settled && (settled.cost < Infinity || settled.number <= 40)) {
      candidates.push({ ...settled, cost: Math.min(settled.cost, 2000) });
    }
    if (candidates.length > MOST_CANDIDATES) candidates = cheapest(candidates);
  });

  const tail = recent.map((candidate) => ({
    ...candidate,
    cost: Math.min(candidate.cost, 2 + 3 * (number - candidate.number)),
  }));
  const chosen = cheapest([...candidates, ...tail]).toSorted((a, b) => a.number - b.number);
  return chosen
    .map(({ number: at, text }, index) => (at > (chosen[index - 1]?.number ?? 0) + 1 ? `[…]\n${text}` : text))
    .join('\n');
}

export function tailOf(log: string, rewrite: RewritePaths, bytes: number): string {
  return rewrite(plain(readTail(log, bytes))).trim();
}

function cheapest(candidates: Candidate[]): Candidate[] {
  let room = BUDGET_BYTES;
  return candidates
    .toSorted((a, b) => a.cost - b.cost || a.number - b.number)
    .filter(({ text }) => (room -= Buffer.byteLength(text) + 7) >= 0);
}
