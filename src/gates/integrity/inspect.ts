import { posix } from 'node:path';
import { gather, matcher } from '../../ecosystems/index.ts';
import { unformatted } from '../../ecosystems/language.ts';
import { OTHER_CODE } from '../../ecosystems/unsupported.ts';
import type { ChangedFile } from '../../git/diff.ts';
import { readTexts, type Repo } from '../../git/repo.ts';
import type { Gate } from '../../protocol/evidence.ts';
import type { Finding } from '../../protocol/findings.ts';
import { groupBy } from '../../system/collections.ts';
import { oneLine } from '../../system/text.ts';
import { surveyProject } from '../../workspace/project.ts';
import { findChangedConfig, isConfigPath } from './config.ts';
import { type Edit, findingAt, firstChangedLine, occurrences, pairUp } from './edits.ts';
import { isFixture, isTestPath, languageOf } from './languages.ts';
import { describeChangedProgram, isDefaultRecipes, isGateProgram, readReached } from './scripts.ts';
import { findWeakenedTests } from './tests.ts';

const isInstalled = matcher(({ install }) => install?.neverCommitted);
const CONFIG_FOLDERS = gather(({ install }) => install?.configFolder);
const MOST_OF_A_KIND = 50;

/** Reads a change for whatever makes the gates easier to pass than they were on the base. */
export async function inspectChange(
  repo: Repo,
  base: string,
  changes: readonly ChangedFile[],
  gates: readonly Gate[],
): Promise<Finding[]> {
  const { files } = await surveyProject(repo, base);
  const reached = await readReached(repo, files, gates);
  const isProgram = (path: string): boolean => reached.some((each) => isGateProgram(path, each));
  const commands = reached.map((each) => each.commands).join('\n');

  const own = changes.filter(({ path }) => !isInstalled(path) || isFixture(path));
  const edits = await readEdits(
    repo,
    own.filter(({ path }) => languageOf(path) || isConfigPath(path) || isProgram(path) || isTestPath(path)),
  );

  // A new package brings its own configuration, which governs nothing that was checked before.
  const isInNewFolder = ({ path, isNew }: Edit): boolean => {
    const folder = governedFolder(path);
    return isNew && folder !== '.' && ![...files.keys()].some((other) => other.startsWith(`${folder}/`));
  };
  const configs = edits.filter(
    (edit) =>
      isConfigPath(edit.path) &&
      !isFixture(edit.path) &&
      (edit.path.endsWith('.intray.json') || (gates.length > 0 && !isInNewFolder(edit))),
  );
  const findings = [
    ...findWeakenedTests(edits),
    ...changes
      .filter((change) => isLostTest(change, changes) && !isFixture(change.path))
      .map(({ path }) => findingAt('test_removed', { file: path, line: 1 }, 'A test file was deleted')),
    ...configs.flatMap((edit) => findChangedConfig(edit, commands)),
    ...edits
      .filter(({ path, isNew }) => (!isNew || isDefaultRecipes(path)) && isProgram(path))
      .map(describeChangedProgram),
    ...changes
      .filter((change) => !own.includes(change))
      .slice(0, 3)
      .map(({ path }) => findingAt('config_changed', { file: path, line: 1 }, 'An installed package was committed')),
    ...edits
      .filter(isEditedExpectation)
      .map((edit) =>
        findingAt(
          'assertion_edited',
          { file: edit.path, line: firstChangedLine(edit) },
          'A snapshot or fixture was edited',
        ),
      ),
    ...findSuppressions(edits),
  ];
  return [...groupBy(findings, ({ kind }) => kind).values()].flatMap((alike) => alike.slice(0, MOST_OF_A_KIND));
}

/** The folder that a config file applies to: its own, or the one above a folder such as .cargo. */
function governedFolder(path: string): string {
  const parts = posix.dirname(path).split('/');
  const index = parts.findIndex((part) => CONFIG_FOLDERS.includes(part));
  return (index < 0 ? parts : parts.slice(0, index)).join('/') || '.';
}

async function readEdits(repo: Repo, changes: ChangedFile[]): Promise<Edit[]> {
  // Binary files have no lines, and nothing to read.
  const textual = changes.filter(({ path, insertions, deletions }) => insertions + deletions > 0 || languageOf(path));
  const read = await readTexts(
    repo,
    textual.flatMap(({ before, after }) => [before, after]),
  );
  const text = (id: string | null): string => read(id).replaceAll('\r\n', '\n');
  return textual.map(({ path, before, after }) => ({
    path,
    before: text(before),
    after: text(after),
    isNew: !before,
    isDeleted: !after,
  }));
}

/** In a language whose tests are not read one by one, a test file that is gone and did not move. */
function isLostTest({ path, before, after }: ChangedFile, changes: readonly ChangedFile[]): boolean {
  if (after || !isTestPath(path) || !OTHER_CODE.test(path) || languageOf(path)) return false;
  return !changes.some(
    (other) =>
      !other.before &&
      isTestPath(other.path) &&
      OTHER_CODE.test(other.path) &&
      (other.after === before || posix.basename(other.path) === posix.basename(path)),
  );
}

function isEditedExpectation({ path, before, after, isNew }: Edit): boolean {
  if (isNew || !isTestPath(path) || languageOf(path) || path.endsWith('.md')) return false;
  const kept = new Set(after.split('\n').map(unformatted));
  return before.split('\n').some((line) => !kept.has(unformatted(line)));
}

function findSuppressions(edits: readonly Edit[]): Finding[] {
  const on = (side: 'before' | 'after'): ReturnType<typeof occurrences> =>
    edits.flatMap((edit) => {
      const language = languageOf(edit.path);
      return language ? occurrences(edit.path, edit[side], language.suppression) : [];
    });
  const sameLine = pairUp(on('before'), on('after'), ({ text }) => unformatted(text));
  const { added } = pairUp(sameLine.gone, sameLine.added, ({ file, match }) => `${file} ${match[0]}`);
  return added.map((mark) =>
    findingAt('suppression_added', mark, `A check was suppressed: ${oneLine(mark.text, 100)}`),
  );
}
