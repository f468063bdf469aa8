import { type Language, unformatted } from '../../ecosystems/language.ts';
import type { Finding } from '../../protocol/findings.ts';
import { oneLine } from '../../system/text.ts';
import { type Edit, findingAt, type Occurrence, occurrences, pairUp } from './edits.ts';
import { isFixture, languageOf, withoutComments } from './languages.ts';

interface TestFile {
  file: string;
  language: Language;
  code: string;
}

interface Test {
  file: string;
  line: number;
  name: string;
  body: string;
  asserts: boolean;
}

/** Finds tests that were removed, disabled or edited. Adding, renaming, moving and reformatting them is ordinary work. */
export function findWeakenedTests(edits: readonly Edit[]): Finding[] {
  const [before, after] = [testFiles(edits, 'before'), testFiles(edits, 'after')];
  const [earlier, later] = [before.flatMap(testsIn), after.flatMap(testsIn)];
  const { pairs, removed, added } = followTests(earlier, later);
  const heirs = new Map<Test | undefined, Test>(pairs);
  const newMarks = (key: 'disables' | 'skipsWhen'): Occurrence[] => {
    const marksIn = (files: TestFile[]): Occurrence[] =>
      files.flatMap(({ file, language, code }) => occurrences(file, code, language[key]));
    // A mark that moves to another test is a new mark; one whose test is renamed is not.
    const was = marksIn(before).map((mark) => ({ mark, test: heirs.get(testAt(mark, earlier)) }));
    const now = marksIn(after).map((mark) => ({ mark, test: testAt(mark, later) }));
    const onTest = pairUp(was, now, ({ mark, test }) => `${unformatted(mark.match[0])} ${test?.name}`);
    const onLine = pairUp(
      onTest.gone.filter(({ mark }) => !/^(@|#\[)/.test(mark.text)),
      onTest.added,
      ({ mark }) => unformatted(mark.text),
    );
    return onLine.added.map(({ mark }) => mark);
  };

  const skips = newMarks('skipsWhen').map((mark) => {
    const isOnNewTest =
      added.some((test) => test === testAt(mark, later)) || !pairs.some(([, { file }]) => file === mark.file);
    return findingAt(
      isOnNewTest ? 'suppression_added' : 'test_disabled',
      mark,
      `A test may now be skipped: ${oneLine(mark.text, 100)}`,
    );
  });
  return [
    ...removed.map((test) => findingAt('test_removed', test, `The test "${oneLine(test.name, 100)}" was removed`)),
    ...pairs
      .filter(([was, now]) => was.asserts && !now.asserts && now.body.length < was.body.length / 2 + 12)
      .map(([, now]) =>
        findingAt('test_disabled', now, `The test "${oneLine(now.name, 100)}" no longer asserts anything`),
      ),
    ...newMarks('disables').map((mark) =>
      findingAt('test_disabled', mark, `A test was disabled: ${oneLine(mark.text, 100)}`),
    ),
    ...skips,
    ...findEditedLines(before, after, removed),
  ];
}

function testFiles(edits: readonly Edit[], side: 'before' | 'after'): TestFile[] {
  return edits.flatMap((edit) => {
    const language = languageOf(edit.path);
    if (!edit[side] || !language?.testFiles.test(edit.path) || isFixture(edit.path)) return [];
    const code = withoutComments(language, edit[side]);
    const { inlineTests } = language;
    if (!inlineTests || inlineTests.testOnlyFiles.test(edit.path)) return [{ file: edit.path, language, code }];
    // In a source file, only the tests count.
    const start = code.search(inlineTests.start);
    return start < 0
      ? []
      : [{ file: edit.path, language, code: code.slice(0, start).replace(/[^\n]/g, '') + code.slice(start) }];
  });
}

function testsIn({ file, language, code }: TestFile): Test[] {
  const starts = occurrences(file, code, language.declaration);
  // A script of bare assertions is one test.
  if (starts.length === 0) {
    return /^assert\b/m.test(code) ? [{ file, line: 1, name: file, body: unformatted(code), asserts: true }] : [];
  }
  return starts.map(({ line, match }, index) => {
    const body = code.slice(match.index + match[0].length, starts[index + 1]?.match.index);
    return {
      file,
      line,
      name: match.groups?.name ?? '',
      body: unformatted(body),
      asserts: language.assertion.test(body),
    };
  });
}

/** Finds each earlier test among the later ones: by its name in its file, by its name elsewhere, then by likeness. */
function followTests(before: Test[], after: Test[]): { pairs: [Test, Test][]; removed: Test[]; added: Test[] } {
  const inPlace = pairUp(before, after, ({ file, name }) => `${file} ${name}`);
  const moved = pairUp(inPlace.gone, inPlace.added, ({ name }) => name);
  const renamed = pairUp(moved.gone, moved.added, ({ body }) => body);
  const pairs = [...inPlace.pairs, ...moved.pairs, ...renamed.pairs];
  const added = new Set(renamed.added);
  const removed = renamed.gone.filter((test) => {
    const heir = [...added].slice(0, 200).find((candidate) => isReworded(test, candidate));
    if (heir && added.delete(heir)) pairs.push([test, heir]);
    return !heir;
  });
  return { pairs, removed, added: [...added] };
}

function isReworded(was: Test, now: Test): boolean {
  // A body runs on to the next test, so the last of a block has the block's end in it, and a shorter one is a prefix.
  const length = Math.min(was.body.length, now.body.length);
  if (length > 30 && was.body.slice(0, length - 6) === now.body.slice(0, length - 6)) return true;
  const body = likeness(was.body, now.body);
  // A test rewritten under much the same name is an edited test, which a reviewer then looks at.
  const name = likeness(was.name, now.name);
  return body >= 0.9 || (body >= 0.6 && name >= 0.5) || (name >= 0.6 && was.file === now.file);
}

/** The share of three-letter runs that two texts have in common. */
function likeness(a: string, b: string): number {
  const runs = (text: string): Set<string> =>
    new Set(Array.from({ length: Math.min(text.length, 4000) }, (_, at) => text.slice(at, at + 3)));
  const [first, second] = [runs(a), runs(b)];
  return (2 * [...first].filter((run) => second.has(run)).length) / (first.size + second.size || 1);
}

/** The test that a mark belongs to: the next one for a decorator or an attribute, and otherwise the one it is in. */
function testAt(mark: Occurrence, tests: Test[]): Test | undefined {
  const inFile = tests.filter(({ file }) => file === mark.file).toSorted((a, b) => a.line - b.line);
  return mark.text.startsWith('@')
    ? inFile.find(({ line }) => line >= mark.line)
    : inFile.findLast(({ line }) => line <= mark.line + (mark.text.startsWith('#[') ? 1 : 0));
}

/** An expected value may stand on any line of a test file, so any line that is gone from all of them counts. */
function findEditedLines(before: TestFile[], after: TestFile[], removed: Test[]): Finding[] {
  const linesOf = ({ language, code }: TestFile): string[] =>
    code.replace(language.declaration, (text) => text.replace(/[^\n]/g, '')).split('\n');
  const kept = after.flatMap(linesOf).map(unformatted);
  const [keptLines, keptText] = [new Set(kept), kept.join('')];
  return before.flatMap((file) => {
    if (removed.some((test) => test.file === file.file)) return [];
    const original = file.code.split('\n');
    const edited = linesOf(file).flatMap((text, index) => {
      const line = unformatted(text);
      // A formatter may split or join lines, but "== 1" is not kept in "== 12".
      const isKept = keptLines.has(line) || (/[^\w"]$|[,;]\s*$/.test(text) && keptText.includes(line));
      return isKept || !/\w/.test(line) || file.language.scaffolding.test(text) ? [] : [index];
    });
    return edited
      .slice(0, 5)
      .map((index) =>
        findingAt(
          'assertion_edited',
          { file: file.file, line: index + 1 },
          `An existing test was edited; the base has: ${oneLine(original[index] ?? '', 100)}`,
        ),
      );
  });
}
