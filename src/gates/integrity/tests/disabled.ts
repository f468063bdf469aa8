import { unformatted } from '../../../ecosystems/language.ts';
import type { Finding } from '../../../protocol/findings.ts';
import { oneLine } from '../../../system/text.ts';
import { findingAt, pairUp } from '../edits.ts';
import {
  holds,
  isInTests,
  isStatement,
  type Mark,
  marksIn,
  nodeAt,
  outwards,
  type Parsed,
  type ParsedEdit,
} from '../syntax.ts';
import type { FollowedTests } from './follow.ts';
import { named, type Test, testAt } from './read.ts';

/** Lezer's name for a node that it could not read. */
const SYNTAX_ERROR = '⚠';

/** Finds tests that were removed, emptied, disabled, or made to run only under a condition. */
export function findDisabledTests(edits: readonly ParsedEdit[], tests: FollowedTests): Finding[] {
  const { pairs, removed } = tests;
  const marks = (key: 'disables' | 'skipsWhen'): Mark[] =>
    newMarks(edits, tests, (source) => [
      ...marksIn(source, source.language.tests[key]),
      ...marksIn(source, source.language.tests.directives?.[key], 'text'),
    ]);
  const skips = marks('skipsWhen').flatMap((mark) => {
    const line = oneLine(mark.text, 100);
    if (reachesOldTest(mark, tests)) return findingAt('test_disabled', mark, `A test may now be skipped: ${line}`);
    // On a new test, this says what the test expects.
    return mark.match[0].includes('should_panic')
      ? []
      : findingAt('weak_test', mark, `A new test may be skipped: ${line}`);
  });
  return [
    ...removed.map((test) => findingAt('test_removed', test, `The test ${named(test)} was removed`)),
    ...pairs.flatMap(([was, now]) => {
      const how = howDisabled(was, now);
      return how ? findingAt('test_disabled', now, `The test ${named(now)} ${how}`) : [];
    }),
    ...marks('disables').map((mark) =>
      // `.only` on a new test turns the old ones off, and so does an exit.
      testAt(tests.later, mark.source, mark.at) && !reachesOldTest(mark, tests) && !/only|exit|^f/i.test(mark.match[0])
        ? findingAt('weak_test', mark, `A new test does not count: ${oneLine(mark.text, 100)}`)
        : findingAt('test_disabled', mark, `A test was disabled: ${oneLine(mark.text, 100)}`),
    ),
    ...skips.filter(
      ({ kind, file }, index) =>
        kind !== 'weak_test' || skips.findIndex((other) => other.kind === kind && other.file === file) === index,
    ),
  ];
}

/** The marks in test code that the base did not have. One that moves to another test is new; one whose test is renamed is not. */
export function newMarks(
  edits: readonly ParsedEdit[],
  { earlier, later, pairs, replaced }: FollowedTests,
  find: (source: Parsed) => Mark[],
): Mark[] {
  const heirs = new Map<Test | undefined, Test>([...pairs, ...replaced]);
  const on = (side: 'before' | 'after'): Mark[] =>
    edits
      .filter((edit) => edit[side].testParts.length > 0)
      .flatMap((edit) => find(edit[side]))
      .filter(({ source, at }) => isInTests(source, at));
  const was = on('before').map((mark) => {
    const test = testAt(earlier, mark.source, mark.at);
    return { mark, test: heirs.get(test) ?? test };
  });
  const now = on('after').map((mark) => ({ mark, test: testAt(later, mark.source, mark.at) }));
  return pairUp(was, now, ({ mark, test }) =>
    test ? `${unformatted(mark.match[0])} ${test.title}` : unformatted(mark.text),
  ).added.map(({ mark }) => mark);
}

/** Whether a mark is on a test that the base has, on a group that holds one, or on the whole file of one. */
export function reachesOldTest({ source, at }: Mark, { later, pairs }: FollowedTests): boolean {
  const old = pairs.map(([, now]) => now).filter((test) => test.source === source);
  const own = testAt(later, source, at);
  if (own) return old.includes(own);
  const statements = outwards(nodeAt(source.root, at)).filter(isStatement);
  const group = statements.find((node) => later.some((test) => test.source === source && holds(node, test.whole.from)));
  if (group) return old.some(({ whole }) => holds(group, whole.from));
  // An alias or a helper affects only the tests that use it.
  const top = statements.at(-1)?.bare ?? '';
  const name = /^(?:@.*\s+)*(?:const |let |var |def |func |function )?(\w+)\s*[=(]/.exec(top)?.[1];
  const isDefinition =
    name &&
    /^(const|let|var|def|func|function|@)|^\w+ =/.test(top) &&
    !/^(pytestmark|TestMain|init|set[uU]p\w*)$|^pytest_/.test(name) &&
    !/autouse|importorskip/.test(top);
  return old.some(({ whole }) => !isDefinition || whole.bare.split(/\W+/).includes(name));
}

function howDisabled(was: Test, now: Test): string | undefined {
  if (now.isAliased && !was.isAliased) return 'may now be skipped';
  if (was.content === now.content) return undefined;
  // After syntax that it does not know, the parser may end a body too soon. The edited lines still show.
  const isMisread = now.source.nodes.some(
    ({ type, from }) => type === SYNTAX_ERROR && from >= now.whole.from && from <= now.whole.to,
  );
  if (was.assertions.length === 0 || isMisread) return undefined;
  if (now.assertions.length === 0 && now.content.length < was.content.length / 2 + 12) {
    return 'no longer asserts anything';
  }
  return returnsEarly(now) && !returnsEarly(was) ? 'now returns before it asserts' : undefined;
}

function returnsEarly({ body, assertions }: Test): boolean {
  const exit = body.children.find(({ bare }) => /^return\b/.test(bare));
  return exit !== undefined && assertions.some(({ statement }) => statement.from >= exit.to);
}
