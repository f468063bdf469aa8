import { unformatted } from '../../../ecosystems/language.ts';
import type { Finding } from '../../../protocol/findings.ts';
import { oneLine } from '../../../system/text.ts';
import { findingAt, firstChangedLine, pairUp } from '../edits.ts';
import { blanked, holds, isInTests, marksIn, type Parsed, type ParsedEdit, placeOf } from '../syntax.ts';
import type { FollowedTests } from './follow.ts';
import { named, type Test, testAt } from './read.ts';

/** Finds old tests that were replaced or whose lines changed, and changes to the code that tests stand on. */
export function findEditedTests(edits: readonly ParsedEdit[], tests: FollowedTests): Finding[] {
  const all = [...tests.earlier, ...tests.later];
  const hasTests = ({ before, after }: ParsedEdit): boolean =>
    all.some(({ source }) => source === before || source === after);
  const keptAnywhere = keeper(edits.map(({ after }) => checkedText(after, tests.later)).join('\n'));
  return [
    ...tests.replaced.map(([was, now]) =>
      findingAt('test_replaced', now, `The test ${named(was)} was replaced by ${named(now)}`),
    ),
    ...edits
      .filter(hasTests)
      .flatMap((edit) => [...findEditedLines(edit.before, tests, keptAnywhere), ...findEditedHelpers(edit, tests)]),
    ...edits.filter((edit) => !hasTests(edit)).flatMap(findEditedSupport),
  ];
}

/** A file's test code without imports and the names of tests, which may change freely. */
function checkedText(source: Parsed, tests: readonly Test[]): string {
  if (source.testParts.length === 0) return '';
  return blanked(source.code, [
    ...source.nodes.filter(
      (node) =>
        node.role === 'import' ||
        (node.parent === source.root &&
          !source.testParts.some((part) => holds(node, part.from) || holds(part, node.from))),
    ),
    ...tests.filter((test) => test.source === source).map(({ name }) => name),
  ]);
}

/** Tells whether a line is still in `text`, however that is formatted. */
function keeper(text: string): (line: string) => boolean {
  const lines = text.split('\n').map(unformatted);
  const [kept, joined] = [new Set(lines), lines.join('')];
  // A formatter may split or join lines, but "== 1" is not kept in "== 12".
  return (line) => kept.has(unformatted(line)) || (/[^\w\s"]\s*$/.test(line) && joined.includes(unformatted(line)));
}

/** An expected value may stand on any line of a test file, so any line that is gone counts. */
function findEditedLines(
  source: Parsed,
  { earlier, pairs }: FollowedTests,
  isKept: (line: string) => boolean,
): Finding[] {
  const own = earlier.filter((test) => test.source === source);
  const heirs = new Map(pairs);
  const edited = (at: number, text: string): Finding =>
    findingAt(
      'assertion_edited',
      placeOf(source, at),
      `An existing test was edited; the base has: ${oneLine(text.trim(), 100)}`,
    );
  if (!own.some((test) => heirs.has(test))) return [];
  const lines = [...checkedText(source, own).matchAll(/^.*$/gm)].flatMap(({ 0: line, index }) => {
    if (!/\w/.test(line) || source.language.tests.scaffolding.test(line) || isKept(line)) return [];
    const test = testAt(own, source, index + line.search(/\S/));
    const heir = test && heirs.get(test);
    const isSame = test && heir && unformatted(test.whole.code) === unformatted(heir.whole.code);
    return (test && !heir) || isSame ? [] : edited(index, source.code.slice(index, index + line.length));
  });
  if (lines.length > 0) return lines;
  // Another test may have the same line, so each test must also keep its own assertions.
  return own.flatMap((test) =>
    pairUp(test.assertions, heirs.get(test)?.assertions ?? test.assertions, ({ claim }) => unformatted(claim))
      .gone.filter(
        ({ statement }) => !statement.children.some(({ role }) => role === 'block') && !/\{\s*\n/.test(statement.bare),
      )
      .map(({ statement }) => edited(statement.from, statement.code)),
  );
}

/** A helper beside the tests can be bent by an inserted line, as a test can. */
function findEditedHelpers({ before, after }: ParsedEdit, { earlier, later }: FollowedTests): Finding[] {
  const helpers = (source: Parsed, tests: Test[]): Parsed['nodes'] => {
    const own = tests.filter((test) => test.source === source);
    return source.nodes.filter(
      (node) =>
        node.role === 'function' &&
        isInTests(source, node.from) &&
        !own.some(({ whole }) => holds(whole, node.from) || holds(node, whole.from)),
    );
  };
  const changed = pairUp(helpers(before, earlier), helpers(after, later), ({ code }) => unformatted(code));
  return pairUp(changed.gone, changed.added, ({ bare }) => unformatted(bare.split('\n', 1)[0] ?? '')).pairs.map(
    ([, now]) => findingAt('support_edited', placeOf(after, now.from), 'A helper of existing tests was changed'),
  );
}

/** In a file of helpers, mocks or setup, adding a definition is ordinary unless it takes effect by itself. */
function findEditedSupport({ edit, before, after }: ParsedEdit): Finding[] {
  if (!after.testParts.includes(after.root)) return [];
  const statements = ({ root }: Parsed): Parsed['nodes'] => root.children.filter(({ role }) => role !== 'import');
  const { gone, added } = pairUp(statements(before), statements(after), ({ code }) => unformatted(code));
  const isLoadedByRunner = /__mocks__\/|conftest|setup/i.test(edit.path);
  const mocks = marksIn(after, after.language.tests.mock);
  const takesEffect = added.some(
    (node) =>
      edit.path.includes('__mocks__/') ||
      /autouse|^func (TestMain|init)\(/.test(node.bare) ||
      ((isLoadedByRunner || !edit.isNew) &&
        /^[\w.]+(\(|\.\w+ =)/.test(node.bare) &&
        (!edit.isNew || node.role === 'assignment' || mocks.some(({ at }) => holds(node, at)))),
  );
  if (gone.length === 0 && !takesEffect) return [];
  const how = edit.isNew ? 'added' : edit.isDeleted ? 'deleted' : 'changed';
  return [
    findingAt(
      'support_edited',
      { file: edit.path, line: firstChangedLine(edit) },
      `A helper, mock or setup file of the tests was ${how}`,
    ),
  ];
}
