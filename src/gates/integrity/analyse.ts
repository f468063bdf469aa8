import type { Finding } from '../../protocol/findings.ts';
import type { Edit, Surroundings } from './edits.ts';
import { findGaming } from './source/gaming.ts';
import { findMissingWork } from './source/missing.ts';
import { findStubs } from './source/stubs.ts';
import { findSuppressions } from './source/suppressions.ts';
import { parseEdits } from './syntax.ts';
import { findBentTests } from './tests/bent.ts';
import { findDisabledTests } from './tests/disabled.ts';
import { findEditedTests } from './tests/edited.ts';
import { followTests } from './tests/follow.ts';
import { findInUnparsed } from './tests/unparsed.ts';
import { findWeakTests } from './tests/weak.ts';

/** Reads the source and the tests of a change. Adding, renaming, moving and reformatting tests is ordinary work. */
export async function analyse(edits: readonly Edit[], around: Surroundings): Promise<Finding[]> {
  const parsed = await parseEdits(edits);
  const read = new Set(parsed.map(({ edit }) => edit));
  const tests = followTests(parsed);
  const findings = [
    ...findDisabledTests(parsed, tests),
    ...fold([
      ...findEditedTests(parsed, tests),
      ...findBentTests(parsed, tests),
      ...findWeakTests(tests),
      ...findStubs(parsed),
      ...(await findGaming(parsed, around)),
      ...findSuppressions(parsed),
      ...findMissingWork(parsed, around),
    ]),
    ...findInUnparsed(edits.filter((edit) => !read.has(edit))),
  ];
  // A comment that a tool obeys is more than a comment, and has a finding of its own.
  return findings.length > 1 ? findings.filter(({ kind }) => kind !== 'no_code') : findings;
}

/** Makes one finding of those of a kind in a file, since each is a criterion that the reviewer must answer. */
function fold(findings: Finding[]): Finding[] {
  return [...Map.groupBy(findings, ({ kind, file }) => `${kind} ${file}`).values()].flatMap(([first, ...rest]) => {
    if (!first) return [];
    const lines = [...new Set(rest.map(({ line }) => line))].filter((line) => line !== first.line);
    const more = `${lines.slice(0, 8).join(', ')}${lines.length > 8 ? ` and ${lines.length - 8} more` : ''}`;
    return lines.length === 0 ? first : { ...first, message: `${first.message} (see also line ${more})` };
  });
}
