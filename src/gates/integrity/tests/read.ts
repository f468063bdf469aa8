import { type Declaration, type SyntaxNode, unformatted } from '../../../ecosystems/language.ts';
import { oneLine } from '../../../system/text.ts';
import { headOf, holds, isStatement, marksIn, nodeAt, outwards, type Parsed, placeOf } from '../syntax.ts';

export interface Test extends Declaration {
  source: Parsed;
  file: string;
  line: number;
  title: string;
  /** The body without its formatting. */
  content: string;
  assertions: Assertion[];
  /** Whether it is declared through a name that may skip it. */
  isAliased: boolean;
}

export interface Assertion {
  statement: SyntaxNode;
  /** What it checks, without spaces: the statement, or the condition under which the statement fails the test. */
  claim: string;
}

export function testsIn(source: Parsed): Test[] {
  const { file, language, nodes, root, testParts } = source;
  if (testParts.length === 0 || !language.testFiles.test(file)) return [];
  const aliases = marksIn(source, language.tests.skipAlias).map(({ match }) => match[1] ?? '');
  const offsets = assertionOffsets(source);
  const describe = (declaration: Declaration, title: string): Test => ({
    ...declaration,
    ...placeOf(source, declaration.name.from),
    source,
    title,
    content: unformatted(declaration.body.code),
    assertions: assertionsAt(offsets, declaration.body, source),
    isAliased: aliases.includes(declaration.whole.children[0]?.code ?? ''),
  });
  const tests = nodes
    .flatMap((node) => language.tests.declaredBy(node, aliases) ?? [])
    .map((declaration) => describe(declaration, declaration.name.code.replace(/^['"`]|['"`]$/g, '')));
  // A script of bare assertions is one test.
  const isScript = tests.length === 0 && root.children.some(({ bare }) => /^assert\b/.test(bare));
  return isScript ? [describe({ name: { ...root, to: 0, code: '', bare: '' }, body: root, whole: root }, file)] : tests;
}

export function named({ title }: Test): string {
  return `"${oneLine(title, 100)}"`;
}

/** The innermost test at an offset. */
export function testAt(tests: readonly Test[], source: Parsed, at: number): Test | undefined {
  return tests.findLast((test) => test.source === source && holds(test.whole, at));
}

/** Where the file asserts, or calls a helper that does: one of its own, or one that is named like a check. */
function assertionOffsets(source: Parsed): number[] {
  const direct = marksIn(source, source.language.tests.assertion).map(({ at }) => at);
  const helpers = source.nodes
    .filter(
      (node) => node.role === 'function' && node.parent?.type !== 'ArgList' && direct.some((at) => holds(node, at)),
    )
    .map((node) => (node.parent?.role === 'assignment' ? node.parent.bare : headOf(node)))
    .flatMap((head) => /\b(?:function|def|func|fn|const|void) (\w+)/.exec(head)?.[1] ?? []);
  const calls = new RegExp(
    String.raw`\b(?:${[...new Set(helpers), String.raw`_?(?:check|verify)\w*`].join('|')})!?\(`,
    'g',
  );
  return [...direct, ...marksIn(source, calls).map(({ at }) => at)].toSorted((a, b) => a - b);
}

function assertionsAt(offsets: number[], body: SyntaxNode, { language }: Parsed): Assertion[] {
  const statements = offsets
    .filter((at) => holds(body, at))
    .map((at) => outwards(nodeAt(body, at), body).find(isStatement) ?? body);
  return [...new Set(statements)].map((statement) => {
    const branch = [statement.parent, statement.parent?.parent].find((node) => node?.role === 'branch');
    const claim = branch && language.tests.failure.test(statement.bare) ? headOf(branch) : statement.code;
    return { statement, claim: claim.replace(/\s|;\s*$|,(?=\s*[)\]}])/g, '').replaceAll("'", '"') };
  });
}
