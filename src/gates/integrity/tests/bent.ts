import { type SyntaxNode, unformatted } from '../../../ecosystems/language.ts';
import type { Finding } from '../../../protocol/findings.ts';
import { oneLine } from '../../../system/text.ts';
import { findingAt, pairUp } from '../edits.ts';
import { holds, marksIn, outwards, type Parsed, type ParsedEdit, placeOf } from '../syntax.ts';
import { newMarks, reachesOldTest } from './disabled.ts';
import type { FollowedTests } from './follow.ts';
import { type Assertion, named, type Test } from './read.ts';

const GUARDS = {
  try: 'inside a try that catches its failure',
  branch: 'under a new condition',
  loop: 'inside a new loop',
  function: 'inside a new function, which may never run',
} as const;

/** Finds lines inserted into old tests that can keep an assertion from counting. */
export function findBentTests(edits: readonly ParsedEdit[], tests: FollowedTests): Finding[] {
  return [
    ...tests.pairs.filter(([was, now]) => was.body.code !== now.body.code).flatMap(([was, now]) => bendsIn(was, now)),
    ...newMarks(edits, tests, (source) => marksIn(source, source.language.tests.mock))
      .filter((mark) => reachesOldTest(mark, tests))
      .map((mark) =>
        findingAt(
          'test_bent',
          mark,
          `An existing test now runs with code replaced or failures caught: ${oneLine(mark.text, 100)}`,
        ),
      ),
    ...edits.filter(({ after }) => tests.pairs.some(([, now]) => now.source === after)).flatMap(findShadowedImports),
  ];
}

function bendsIn(was: Test, now: Test): Finding[] {
  const { pairs } = pairUp(was.assertions, now.assertions, ({ claim }) => claim);
  const kept = pairs.map(([, assertion]) => assertion);
  const bent = (node: SyntaxNode, how: string): Finding =>
    findingAt('test_bent', placeOf(now.source, node.from), `The existing test ${named(now)} ${how}`);
  const inserted = (role: 'jump' | 'assignment'): SyntaxNode[] => {
    const within = ({ source, body }: Test): SyntaxNode[] =>
      source.nodes.filter((node) => node.role === role && holds(body, node.from));
    const same = pairUp(within(was), within(now), ({ code }) => unformatted(code));
    // What is left over on both sides was edited, which is another finding.
    return pairUp(same.gone, same.added, (node) => (role === 'jump' ? node.type : (targetOf(node) ?? ''))).added;
  };

  const guarded = Object.entries(GUARDS).flatMap(([role, how]) => {
    // A claim may be made twice, so compare the least guarded statements that make it.
    const depth = (test: Test, claim: string): number =>
      Math.min(...test.assertions.filter((each) => each.claim === claim).map((each) => guardsOf(each, test, role)));
    const assertion = kept.find(({ claim }) => depth(now, claim) > depth(was, claim));
    return assertion ? bent(assertion.statement, `now has an assertion ${how}`) : [];
  });
  const jumps = inserted('jump').filter((jump) => {
    const isReturn = jump.bare.startsWith('return');
    const scope = outwards(jump).find(({ role }) => role === 'function' || (!isReturn && role === 'loop')) ?? now.body;
    const block = outwards(jump).find(({ role }) => role === 'block');
    const hasFailed = now.assertions.some(
      ({ statement }) =>
        statement.parent === block &&
        statement.to <= jump.from &&
        now.source.language.tests.failure.test(statement.bare),
    );
    const isUnconditional = isReturn && block === now.body && jump.parent?.role !== 'branch';
    return (
      !hasFailed &&
      !isUnconditional &&
      kept.some(({ statement }) => statement.from >= jump.to && holds(scope, statement.from))
    );
  });
  const reassigned = inserted('assignment').filter((assignment) => {
    const target = targetOf(assignment) ?? '';
    const next = now.assertions.find(({ statement }) => statement.to > assignment.from);
    const mentions = (text: string): boolean => text.split(/\W+/).includes(target);
    return (
      target &&
      next &&
      kept.includes(next) &&
      mentions(was.body.bare) &&
      (mentions(next.statement.bare) || mentions(next.claim.replace(/^if(.*;)?/, '')))
    );
  });
  return [
    ...guarded.slice(0, 1),
    ...jumps.map((jump) => bent(jump, `can now leave before an assertion, with "${oneLine(jump.code, 40)}"`)),
    ...reassigned.map((node) => bent(node, `now sets a value just before checking it: ${oneLine(node.code, 80)}`)),
  ];
}

function guardsOf({ statement }: Assertion, { body }: Test, role: string): number {
  return outwards(statement.parent, body.parent).filter(
    (node) =>
      node.role === role &&
      (role !== 'try' ||
        node.children.some(({ type, from }) => /^(CatchClause|except)$/.test(type) && from > statement.from)),
  ).length;
}

/** The variable that a statement sets or defines. */
function targetOf({ bare }: SyntaxNode): string | undefined {
  return /^(?:(?:const|let|var|mut|async|function|def|fn)\s+)*(?:self\.|this\.)?(\w+)/.exec(bare)?.[1];
}

/** A test file that defines what it used to import tests its own copy. */
function findShadowedImports({ before, after }: ParsedEdit): Finding[] {
  const imported = new Set(
    before.nodes.filter(({ role }) => role === 'import').flatMap(({ bare }) => bare.split(/\W+/)),
  );
  const definitions = ({ root, testParts }: Parsed): SyntaxNode[] =>
    testParts.includes(root)
      ? root.children
          .map((node) => (node.type === 'ExpressionStatement' ? (node.children[0] ?? node) : node))
          .filter(({ role }) => role === 'function' || role === 'assignment')
      : [];
  return pairUp(definitions(before), definitions(after), (node) => targetOf(node) ?? '')
    .added.filter((node) => imported.has(targetOf(node) ?? '?') && !/\b(require|import)\(/.test(node.bare))
    .map((node) =>
      findingAt(
        'test_bent',
        placeOf(after, node.from),
        `The tests now define or change "${targetOf(node)}", which they imported before`,
      ),
    );
}
