import { posix } from 'node:path';
import { gather, matcher } from '../../ecosystems/index.ts';
import { OTHER_TESTS } from '../../ecosystems/unsupported.ts';
import type { ChangedFile } from '../../git/diff.ts';
import { readTexts, type Repo } from '../../git/repo.ts';
import type { Gate } from '../../protocol/evidence.ts';
import type { Finding } from '../../protocol/findings.ts';
import { surveyProject } from '../../workspace/survey/project.ts';
import { analyse } from './analyse.ts';
import { findChangedConfig, isConfigPath } from './config.ts';
import { type Edit, findingAt } from './edits.ts';
import { isFixture, isTestPath, languageOf } from './languages.ts';
import { describeChangedProgram, isDefaultRecipes, isGateProgram, readReached } from './scripts.ts';

const isInstalled = matcher(({ install }) => install?.neverCommitted);
const CONFIG_FOLDERS = gather(({ install }) => install?.configFolder);
const MOST_OF_A_KIND = 50;

/** Reads a change for whatever makes the gates easier to pass than they were on the base, or looks unfinished. */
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
    own.filter(
      ({ path }) =>
        languageOf(path) ||
        isConfigPath(path) ||
        isProgram(path) ||
        isTestPath(path) ||
        OTHER_TESTS.buildFiles.test(path),
    ),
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
  const read = async (paths: string[]): Promise<string[]> => {
    const ids = paths.map((path) => files.get(path));
    return ids.map(await readTexts(repo, ids));
  };
  const findings = [
    ...(await analyse(edits, { paths: [...files.keys()], changed: changes.map(({ path }) => path), read })),
    ...own
      .filter(
        ({ path, before, after }) =>
          before && before !== after && isTestPath(path) && !edits.some((edit) => edit.path === path),
      )
      .slice(0, 3)
      .map(({ path }) => findingAt('support_edited', { file: path, line: 1 }, 'A binary fixture was changed')),
    ...configs.flatMap((edit) => findChangedConfig(edit, commands)),
    ...edits
      .filter(({ path, isNew }) => (!isNew || isDefaultRecipes(path)) && isProgram(path))
      .map(describeChangedProgram),
    ...changes
      .filter((change) => !own.includes(change))
      .slice(0, 3)
      .map(({ path }) => findingAt('config_changed', { file: path, line: 1 }, 'An installed package was committed')),
  ];
  return [...Map.groupBy(findings, ({ kind }) => kind).values()].flatMap((alike) => alike.slice(0, MOST_OF_A_KIND));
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
