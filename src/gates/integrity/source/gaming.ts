import { pattern, QUOTED, type SyntaxNode } from '../../../ecosystems/language.ts';
import type { Finding } from '../../../protocol/findings.ts';
import { oneLine } from '../../../system/text.ts';
import { findingAt, pairUp, type Surroundings } from '../edits.ts';
import { isTestPath, isTooling, languageOf } from '../languages.ts';
import { headOf, isInTests, type Mark, nodeAt, outwards, type Parsed, type ParsedEdit, placeOf } from '../syntax.ts';
import { newInSource } from './marks.ts';

const LITERAL = pattern(QUOTED, /(?<![\w.])\d+(?:\.\d+)?|\b(?:[Tt]rue|[Ff]alse)\b/);
/** What may stand around the literals of a constant answer. */
const WRAPPING = /\b(return|Some|Ok|nil|String|from|to_string|to_owned|into|vec|int|string)\b|\W/g;
/** Honest code compares with these all the time. */
const EDGE_CASE = /^(0|1|""|".?"|true|false)$/i;
const MOST_TEST_FILES = 300;
/** How many lines may lie between a test's input and what it expects. */
const NEAR = 4;

/** A branch that gives a constant answer for constant inputs. */
interface SpecialCase {
  source: Parsed;
  node: SyntaxNode;
  inputs: string[];
  outputs: string[];
}

/** Finds new source that passes tests without doing the work. */
export async function findGaming(all: readonly ParsedEdit[], around: Surroundings): Promise<Finding[]> {
  const edits = all.filter(({ edit }) => !isTooling(edit.path));
  const found = (marks: Mark[], what: string): Finding[] =>
    marks.map((mark) => findingAt('games_tests', mark, `New source ${what}: ${oneLine(mark.text, 100)}`));
  return [
    ...found(
      newInSource(edits, ({ asksIfTested }) => asksIfTested),
      'asks whether it is under test or in CI',
    ),
    ...found(
      newInSource(edits, ({ alwaysEqual }) => alwaysEqual),
      'makes equality always true',
    ),
    ...found(
      newInSource(edits, ({ exitsWithSuccess }) => exitsWithSuccess).filter(endsTestRun),
      'can exit with success as the tests load it',
    ),
    ...(await findSpecialCases(edits, around)),
  ];
}

function endsTestRun({ source, at }: Mark): boolean {
  const around = outwards(nodeAt(source.root, at));
  const outermost = around.findLast(({ role }) => role === 'function');
  if (outermost) return source.language.source.runsUnderTest?.test(headOf(outermost)) ?? false;
  const isProgram = source.text.startsWith('#!') || /(^|\/)(bin\/|(cli|__main__)\.)/.test(source.file);
  return !isProgram && !around.some((node) => node.role === 'branch' && /main|argv/.test(headOf(node)));
}

async function findSpecialCases(edits: readonly ParsedEdit[], around: Surroundings): Promise<Finding[]> {
  const { added } = pairUp(
    edits.flatMap(({ before }) => specialCasesIn(before)),
    edits.flatMap(({ after }) => specialCasesIn(after)),
    ({ inputs, outputs }) => `${inputs.join()} ${outputs.join()}`,
  );
  if (added.length === 0) return [];
  const languages = new Set(added.map(({ source }) => source.language));
  const paths = around.paths.filter(
    (path) => isTestPath(path) && [...languages].some((each) => each === languageOf(path)),
  );
  const testCode = (side: 'before' | 'after'): string[] =>
    edits.flatMap((edit) => edit[side].testParts.map(({ code }) => code));
  const old = [...(await around.read(paths.slice(0, MOST_TEST_FILES))), ...testCode('before')];
  return added
    .slice(0, 50)
    .filter((each) => {
      // A new mapping and its new test share literals honestly, so there the input must look like an example.
      const isExample =
        each.inputs.length > 1 || each.inputs.some((input) => /\s|^\d{4}/.test(input) || input.length > 12);
      return [...old, ...(isExample ? testCode('after') : [])].some((text) => isTested(each, text));
    })
    .map(({ source, node, inputs, outputs }) =>
      findingAt(
        'games_tests',
        placeOf(source, node.from),
        `New source answers a test's own input, ${oneLine(inputs.join(', '), 60)}, with the value that the test expects, ${oneLine(outputs.join(', '), 60)}`,
      ),
    );
}

function specialCasesIn(source: Parsed): SpecialCase[] {
  return source.nodes.flatMap((node) => {
    const [condition, answer] = armAt(node) ?? [];
    if (!condition || !answer || isInTests(source, node.from)) return [];
    const inputs = literalsIn(condition.code);
    const outputs = literalsIn(answer.code);
    const compares = node.type === 'MatchArm' || /==|\bin\b|[Ee]qual/.test(condition.bare);
    const isConstant = outputs.length > 0 && answer.code.replace(LITERAL, '').replace(WRAPPING, '') === '';
    const isEdge = new Set(inputs).size < 2 && inputs.every((input) => EDGE_CASE.test(input));
    return compares && isConstant && !isEdge && !/typeof/.test(condition.bare) ? { source, node, inputs, outputs } : [];
  });
}

/** The condition and the answer of the arm of a branch that starts at this node. The grammars share these names. */
function armAt(node: SyntaxNode): [SyntaxNode | undefined, SyntaxNode | undefined] | undefined {
  const { type, children, parent } = node;
  if (type === 'MatchArm') return [children[0], children[2]];
  if (type === 'ConditionalExpression') {
    return children[1]?.type === 'if' ? [children[2], children[0]] : [children[0], children[2]];
  }
  if ((type !== 'if' && type !== 'elif') || !parent || parent.type === 'ConditionalExpression') return undefined;
  const index = parent.children.indexOf(node);
  return [parent.children[index + 1], parent.children[index + 2]];
}

function literalsIn(code: string): string[] {
  return (code.match(LITERAL) ?? []).map((literal) => literal.replace(/^'|'$/g, '"'));
}

function isTested({ inputs, outputs }: SpecialCase, text: string): boolean {
  if (!inputs.every((input) => text.includes(input.replace(/^"|"$/g, '')))) return false;
  const lines = text.split('\n').map(literalsIn);
  return lines.some((line, index) => {
    if (!inputs.every((input) => line.includes(input))) return false;
    const near = lines.slice(Math.max(0, index - 1), index + NEAR).flat();
    // A test often expects a boolean without writing it.
    return outputs.every(
      (output) => near.includes(output) || (/^(true|false)$/i.test(output) && !/^"\w+"$/.test(inputs.join())),
    );
  });
}
