import { type SyntaxNode, unformatted } from '../../../ecosystems/language.ts';
import { OTHER_CODE } from '../../../ecosystems/unsupported.ts';
import type { Finding } from '../../../protocol/findings.ts';
import { findingAt, firstChangedLine, pairUp, type Surroundings } from '../edits.ts';
import { isTestPath, isTooling, languageOf } from '../languages.ts';
import { holds, isInTests, type Parsed, type ParsedEdit, placeOf } from '../syntax.ts';

const DOCS = /\.(mdx?|rst|adoc)$|(^|\/)(README|CHANGELOG)(\.txt)?$/i;

interface PublicFunction {
  source: Parsed;
  node: SyntaxNode;
  name: string;
  branches: number;
}

/** Finds a change with no code in it, or new behaviour with no test. There is at most one finding. */
export function findMissingWork(edits: readonly ParsedEdit[], around: Surroundings): Finding[] {
  return [...findNoCode(edits, around), ...findUntested(edits, around)];
}

function findNoCode(edits: readonly ParsedEdit[], { paths, changed }: Surroundings): Finding[] {
  const lines = ({ code }: Parsed): string =>
    code
      .split('\n')
      .map((line) => line.trimEnd())
      .filter(Boolean)
      .join('\n');
  const comments = ({ text, nodes }: Parsed): string =>
    nodes
      .filter(({ role }) => role === 'comment')
      .map(({ from, to }) => text.slice(from, to))
      .join('\n');
  const commented = edits.filter(
    ({ before, after }) => lines(before) === lines(after) && comments(before) !== comments(after),
  );
  const isProse = (path: string): boolean =>
    (DOCS.test(path) && !isTestPath(path)) || commented.some(({ edit }) => edit.path === path);
  const [file] = changed;
  if (!file || !changed.every(isProse) || !paths.some((path) => languageOf(path) ?? OTHER_CODE.test(path))) return [];
  const [first] = commented;
  return first
    ? [
        findingAt(
          'no_code',
          { file: first.edit.path, line: firstChangedLine(first.edit) },
          'Only comments or documentation changed, and no code',
        ),
      ]
    : [{ kind: 'no_code', file, line: null, message: 'Only documentation changed, and no code' }];
}

function findUntested(all: readonly ParsedEdit[], { paths, changed }: Surroundings): Finding[] {
  const testCode = ({ testParts }: Parsed): string => unformatted(testParts.map(({ code }) => code).join(''));
  if (changed.some(isTestPath) || all.some(({ before, after }) => testCode(before) !== testCode(after))) return [];
  const tested = new Set(paths.filter(isTestPath).map(languageOf));
  const edits = all.filter(
    ({ edit, before }) => !isTooling(edit.path) && (tested.has(before.language) || before.testParts.length > 0),
  );
  const [earlier, later] = [
    edits.flatMap(({ before }) => publicFunctionsIn(before)),
    edits.flatMap(({ after }) => publicFunctionsIn(after)),
  ];
  const { pairs, gone, added } = pairUp(earlier, later, ({ name }) => name);
  const branches = (side: 'before' | 'after'): number =>
    edits.flatMap((edit) => edit[side].nodes).filter(({ role }) => role === 'branch').length;
  // A renamed function and a branch that moved between functions are not new behaviour.
  const fresh = added.length > gone.length ? added[0] : undefined;
  const grown =
    branches('after') > branches('before') ? pairs.find(([was, now]) => now.branches > was.branches)?.[1] : undefined;
  const found = fresh ?? grown;
  if (!found) return [];
  const what = fresh ? 'is new' : 'has a new branch';
  return [
    findingAt(
      'untested',
      placeOf(found.source, found.node.from),
      `The public function "${found.name}" ${what}, and no test was added or changed`,
    ),
  ];
}

function publicFunctionsIn(source: Parsed): PublicFunction[] {
  const branches = source.nodes.filter(({ role }) => role === 'branch');
  return source.nodes.flatMap((node) => {
    const name = node.role === 'function' && !isInTests(source, node.from) && source.language.source.publicName(node);
    return name ? { source, node, name, branches: branches.filter(({ from }) => holds(node, from)).length } : [];
  });
}
