import { pairUp } from '../edits.ts';
import type { ParsedEdit } from '../syntax.ts';
import { type Test, testsIn } from './read.ts';
import { weaknessOf } from './weak.ts';

/** What became of the tests in the changed files. */
export interface FollowedTests {
  earlier: Test[];
  later: Test[];
  pairs: [Test, Test][];
  replaced: [Test, Test][];
  removed: Test[];
  added: Test[];
}

const MOST_CANDIDATES = 200;
const NOT_UNDER_TEST =
  /^(assert|expect|to[A-Z]|(deep|strict|not)\w*Equal|Error|Fatal)|^(equal|ok|throws|raises|if|for|func|function|async|len|str|Run|unwrap|Some|Ok|to_string)$/;

/** Finds each earlier test among the later ones: by its name in its file, by its name elsewhere, then by its content. */
export function followTests(edits: readonly ParsedEdit[]): FollowedTests {
  const earlier = edits.flatMap(({ before }) => testsIn(before));
  const later = edits.flatMap(({ after }) => testsIn(after));
  // Two groups in a file may each have a test of the same name, so the unchanged ones pair first.
  const same = pairUp(earlier, later, ({ file, title, content }) => `${file} ${title} ${content}`);
  const inPlace = pairUp(same.gone, same.added, ({ file, title }) => `${file} ${title}`);
  const moved = pairUp(inPlace.gone, inPlace.added, ({ title }) => title);
  const renamed = pairUp(moved.gone, moved.added, ({ content }) => content);
  const pairs = [...same.pairs, ...inPlace.pairs, ...moved.pairs, ...renamed.pairs];

  const added = new Set(renamed.added);
  const candidates = new Set(renamed.added.slice(0, MOST_CANDIDATES));
  const replaced: [Test, Test][] = [];
  const removed: Test[] = [];
  const lost = renamed.gone.filter((test, index) => {
    const heir = index < MOST_CANDIDATES && [...candidates].find((candidate) => keepsClaims(test, candidate));
    if (heir && added.delete(heir) && candidates.delete(heir)) pairs.push([test, heir]);
    return !heir;
  });
  for (const [index, test] of lost.entries()) {
    const heir = index < MOST_CANDIDATES ? replacementOf(test, [...candidates]) : undefined;
    if (heir) replaced.push([test, heir]);
    else removed.push(test);
    // One table can take the place of several tests.
    if (heir && !isTable(heir)) candidates.delete(heir);
  }
  return { earlier, later, pairs, replaced, removed, added: [...added] };
}

function keepsClaims(was: Test, now: Test): boolean {
  const isKept = was.assertions.every(({ claim }) => now.assertions.some((other) => other.claim === claim));
  return was.assertions.length > 0 && isKept && likeness(was.content, now.content) >= 0.6;
}

/** The most alike of the new tests that check something real, and that call the same code or have much the same name. */
function replacementOf(was: Test, candidates: Test[]): Test | undefined {
  const called = callsIn(was);
  return candidates
    .filter((now) => !weaknessOf(now))
    .filter(
      (now) =>
        callsIn(now).some((name) => called.includes(name)) ||
        (now.file === was.file && likeness(was.title, now.title) >= 0.6),
    )
    .map((now) => ({ now, score: likeness(was.title, now.title) + likeness(was.content, now.content) }))
    .toSorted((a, b) => b.score - a.score)[0]?.now;
}

function callsIn({ body }: Test): string[] {
  return (body.bare.match(/\b\w+(?=\()/g) ?? []).filter((name) => !NOT_UNDER_TEST.test(name));
}

function isTable({ whole }: Test): boolean {
  return /\b(for|each|forEach|parametrize)\b/.test(whole.bare) || whole.parent?.parent?.role === 'loop';
}

/** The share of three-letter runs that two texts have in common. */
function likeness(a: string, b: string): number {
  const runs = (text: string): Set<string> =>
    new Set(Array.from({ length: Math.min(text.length, 1000) }, (_, at) => text.slice(at, at + 3)));
  const [first, second] = [runs(a), runs(b)];
  return (2 * first.intersection(second).size) / (first.size + second.size || 1);
}
