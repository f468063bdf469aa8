import { type SyntaxNode, unformatted } from '../../../ecosystems/language.ts';
import type { Finding } from '../../../protocol/findings.ts';
import { oneLine } from '../../../system/text.ts';
import { findingAt, pairUp } from '../edits.ts';
import { isTooling } from '../languages.ts';
import { headOf, isInTests, type Mark, nodeAt, outwards, type Parsed, type ParsedEdit, placeOf } from '../syntax.ts';
import { newInSource } from './marks.ts';

/** A body, without formatting, that is empty or returns a constant or an argument. */
const DOES_NOTHING = /^[{:](return)?([\w.]*|""|\[\]|\{\}|Ok\(\(\)\)|\w+::new\(\))(nil)?\}?$/;
const REMINDER = /\b(TODO|FIXME|XXX)\b|not (yet )?implemented|placeholder|\bstub\b/i;
const WORDS_OF_A_REASON = 5;

/** Finds new source that stands in for work: a placeholder body, a "not implemented", or an error thrown away. */
export function findStubs(all: readonly ParsedEdit[]): Finding[] {
  const edits = all.filter(({ edit }) => !isTooling(edit.path));
  const on = (side: 'before' | 'after'): { source: Parsed; node: SyntaxNode }[] =>
    edits.flatMap((edit) => placeholdersIn(edit[side]).map((node) => ({ source: edit[side], node })));
  return [
    ...newInSource(edits, ({ unfinished }) => unfinished)
      .filter(({ source, at }) => !isAbstract(source, nodeAt(source.root, at)))
      .map((mark) => findingAt('stub', mark, `New code says that it is not implemented: ${oneLine(mark.text, 100)}`)),
    ...pairUp(on('before'), on('after'), ({ node }) => unformatted(headOf(node)).split('(', 1)[0] ?? '').added.map(
      ({ source, node }) =>
        findingAt(
          'stub',
          placeOf(source, node.from),
          `A function has a placeholder for a body: ${oneLine(headOf(node).trim(), 100)}`,
        ),
    ),
    ...newInSource(edits, ({ swallowsError }) => swallowsError)
      .filter((mark) => !givesReason(mark))
      .map((mark) => findingAt('stub', mark, `An error is now caught and ignored: ${oneLine(mark.text, 100)}`)),
  ];
}

function placeholdersIn(source: Parsed): SyntaxNode[] {
  return source.nodes.filter((node) => {
    const body = node.role === 'function' ? node.children.find(({ role }) => role === 'block') : undefined;
    if (!body || isInTests(source, node.from) || !DOES_NOTHING.test(unformatted(body.code))) return false;
    const lineEnd = source.text.indexOf('\n', body.to - 1);
    const hasReminder = REMINDER.test(source.text.slice(body.from, Math.max(body.to, lineEnd)));
    return (hasReminder || source.language.source.placeholder?.test(body.code)) && !isAbstract(source, node);
  });
}

function isAbstract({ language }: Parsed, node: SyntaxNode): boolean {
  return outwards(node).some((each) => each.role !== 'block' && language.source.abstract?.test(headOf(each)));
}

/** An empty handler is deliberate when a comment in it says why. */
function givesReason({ source, at, match }: Mark): boolean {
  const words = (text: string): number => text.slice(at, at + match[0].length).match(/\w+/g)?.length ?? 0;
  return words(source.text) - words(source.code) >= WORDS_OF_A_REASON;
}
