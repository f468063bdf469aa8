import type { SourceSyntax } from '../../../ecosystems/language.ts';
import { newOccurrences } from '../edits.ts';
import { isInTests, type Mark, marksIn, type ParsedEdit } from '../syntax.ts';

/** The matches that a change adds to source code, as opposed to test code. */
export function newInSource(
  edits: readonly ParsedEdit[],
  pick: (syntax: SourceSyntax) => RegExp | undefined,
  within: 'code' | 'text' = 'code',
): Mark[] {
  const on = (side: 'before' | 'after'): Mark[] =>
    edits
      .flatMap((edit) => marksIn(edit[side], pick(edit[side].language.source), within))
      .filter(({ source, at }) => !isInTests(source, at));
  return newOccurrences(on('before'), on('after'));
}
