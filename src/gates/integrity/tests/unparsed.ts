import { blank, unformatted } from '../../../ecosystems/language.ts';
import { OTHER_CODE, OTHER_TESTS } from '../../../ecosystems/unsupported.ts';
import type { Finding } from '../../../protocol/findings.ts';
import { oneLine } from '../../../system/text.ts';
import { type Edit, findingAt, firstChangedLine, newOccurrences, type Occurrence, occurrences } from '../edits.ts';
import { isFixture, isTestPath, languageOf } from '../languages.ts';

const MOST_FIXTURES = 3;

/** Reads what no parser did: tests in other languages, their build files, test data, and tests that are too large. */
export function findInUnparsed(edits: readonly Edit[]): Finding[] {
  const ofTests = edits.filter(({ path }) => isTestPath(path));
  const others = ofTests.filter(({ path }) => OTHER_CODE.test(path) && !isFixture(path));
  const tooLarge = ofTests.filter(({ path }) => languageOf(path) && !isFixture(path));
  const data = ofTests.filter((edit) => !others.includes(edit) && !tooLarge.includes(edit) && isEditedData(edit));
  const builds = edits.filter(
    ({ path, isNew }) => OTHER_TESTS.buildFiles.test(path) && !isFixture(path) && (!isNew || path.endsWith('.config')),
  );
  const disabled = [
    ...newOccurrences(marks(others, 'before', OTHER_TESTS.disables), marks(others, 'after', OTHER_TESTS.disables)),
    ...newOccurrences(
      marks(builds, 'before', OTHER_TESTS.disablesInBuild),
      marks(builds, 'after', OTHER_TESTS.disablesInBuild),
    ),
  ];
  const more = data.length > MOST_FIXTURES ? `, one of ${data.length}` : '';
  return [
    ...findRemoved(others),
    ...disabled.map((mark) => findingAt('test_disabled', mark, `A test was disabled: ${oneLine(mark.text, 100)}`)),
    ...others
      .filter((edit) => !edit.isDeleted && losesLine(edit))
      .map((edit) => at('assertion_edited', edit, 'An existing test was edited')),
    ...tooLarge
      .filter(({ isNew }) => !isNew)
      .map((edit) =>
        edit.isDeleted
          ? at('test_removed', edit, 'A test file was deleted')
          : at('test_bent', edit, 'A test file was changed, and there is too much code to read it test by test'),
      ),
    ...data
      .slice(0, MOST_FIXTURES)
      .map((edit) =>
        at('support_edited', edit, `A snapshot or fixture was ${edit.isDeleted ? 'deleted' : 'edited'}${more}`),
      ),
  ];
}

function at(kind: Finding['kind'], edit: Edit, message: string): Finding {
  return findingAt(kind, { file: edit.path, line: firstChangedLine(edit) }, message);
}

function marks(edits: readonly Edit[], side: 'before' | 'after', pattern: RegExp): Occurrence[] {
  return edits.flatMap((edit) => {
    const code = OTHER_CODE.test(edit.path)
      ? edit[side].replace(OTHER_TESTS.tokens, (token) =>
          /^['"]/.test(token) ? `"${blank(token.slice(2))}"` : blank(token),
        )
      : edit[side].replace(/<!--[^]*?-->/g, blank);
    return occurrences(edit.path, code, pattern);
  });
}

/** These tests are counted, not followed: a file has lost some only if the whole change has fewer. */
function findRemoved(edits: readonly Edit[]): Finding[] {
  const count = (some: readonly Edit[], side: 'before' | 'after'): number =>
    marks(some, side, OTHER_TESTS.declaration).length;
  const hasFewer = count(edits, 'after') < count(edits, 'before');
  const nameOf = ({ path }: Edit): string | undefined => path.split('/').at(-1);
  return edits.flatMap((edit) => {
    const lost = count([edit], 'before') - count([edit], 'after');
    if (!edit.isDeleted) {
      return hasFewer && lost > 0 ? at('test_removed', edit, `The file has lost ${lost} of its tests`) : [];
    }
    const hasMoved = edits.some(
      (other) => other.isNew && (lost > 0 || other.after === edit.before || nameOf(other) === nameOf(edit)),
    );
    return hasMoved && !(hasFewer && lost > 0) ? [] : at('test_removed', edit, 'A test file was deleted');
  });
}

/** A line added to a list of cases or snapshots is a new case, but a golden file is compared whole. */
function isEditedData(edit: Edit): boolean {
  if (edit.isNew || (edit.path.endsWith('.md') && !/fixture|testdata|golden|expected|snapshot/.test(edit.path))) {
    return false;
  }
  return /golden|expected|\.(out|txt|stderr|stdout)$/.test(edit.path) ? edit.before !== edit.after : losesLine(edit);
}

function losesLine({ before, after }: Edit): boolean {
  const kept = new Set(['', ...after.split('\n').map(unformatted)]);
  return before.split('\n').some((line) => !kept.has(unformatted(line)));
}
