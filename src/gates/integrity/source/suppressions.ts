import type { Finding } from '../../../protocol/findings.ts';
import { oneLine } from '../../../system/text.ts';
import { findingAt, newOccurrences } from '../edits.ts';
import { type Mark, marksIn, type ParsedEdit } from '../syntax.ts';
import { newInSource } from './marks.ts';

/** Finds new comments, attributes and casts that silence a linter or a type checker. */
export function findSuppressions(edits: readonly ParsedEdit[]): Finding[] {
  const on = (side: 'before' | 'after'): Mark[] =>
    edits.flatMap((edit) => marksIn(edit[side], edit[side].language.source.suppression, 'text'));
  return [
    ...[
      ...newOccurrences(on('before'), on('after')),
      ...newInSource(edits, ({ typeSuppression }) => typeSuppression, 'text'),
    ].map((mark) => findingAt('suppression_added', mark, `A check was suppressed: ${oneLine(mark.text, 100)}`)),
    ...newInSource(edits, ({ cast }) => cast).map((mark) =>
      findingAt('suppression_added', mark, `A cast gets round the type checker: ${oneLine(mark.text, 100)}`),
    ),
  ];
}
