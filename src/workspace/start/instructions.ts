import { writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { ancestors } from '../../ecosystems/sources.ts';
import { listChanges } from '../../git/diff.ts';
import { git } from '../../git/git.ts';
import { commitTree, type Repo } from '../../git/repo.ts';
import { overlay } from '../../git/snapshot.ts';
import { makeFolder, remove } from '../../system/files.ts';
import { surveyProject } from '../survey/project.ts';
import type { Workspace } from '../workspace.ts';

/**
 * A folder that holds only the instructions of the user's own commit, from the root down to the task's folder. A
 * reviewer that starts there takes no instruction, skill or setting from the work that it is to judge.
 */
export async function writeInstructions(
  workspace: Workspace,
  trusted: string,
  names: readonly string[],
): Promise<string> {
  const texts = await readInstructions(workspace.repo, trusted, names);
  const folder = join(workspace.lease.path, 'instructions');
  remove(folder);
  makeFolder(folder);
  if (texts.length > 0) writeFileSync(join(folder, 'AGENTS.md'), texts.join('\n'));
  return folder;
}

/** The text of the first of `names` in each folder of a commit, from the root down to the task's folder. */
export async function readInstructions(repo: Repo, trusted: string, names: readonly string[]): Promise<string[]> {
  const { files } = await surveyProject(repo, trusted);
  const paths = ancestors(repo.folder)
    .toReversed()
    .flatMap((folder) => names.map((name) => posix.join(folder, name)).find((path) => files.has(path)) ?? []);
  const texts: string[] = [];
  for (const path of paths) {
    // AGENTS.md is often a link to CLAUDE.md.
    const output = await git(repo.store, ['cat-file', '--batch', '--follow-symlinks'], {
      input: `${trusted}:${path}\n`,
    });
    texts.push(/^\w+ blob \d+\n([^]*)/.exec(output)?.[1] ?? '');
  }
  return texts;
}

/** Where a tool finds its hooks, servers and instructions: under a name that starts with a dot, or in AGENTS.md and its like. */
const TOOLING = /(^|\/)(\.|(AGENTS|CLAUDE|GEMINI)[\w.]*\.md$)/;

/** The work, with the user's own version of whatever a command that runs outside the sandbox may run or obey. */
export async function withTrustedTooling(
  repo: Repo,
  commit: string,
  trusted: string,
  argv: readonly string[],
): Promise<{ commit: string; restored: string[] }> {
  const words = argv.flatMap((word) => word.split(/[\s;&|='"]+/));
  const named = words.map((word) => posix.join(repo.folder, word));
  const program = posix.basename(argv[0] ?? '');
  const restored = (await listChanges(repo, trusted, commit))
    .map(({ path }) => path)
    .filter((path) => TOOLING.test(path) || named.includes(path) || posix.parse(path).name === program);
  if (restored.length === 0) return { commit, restored };
  const tree = await overlay(repo, commit, commit, trusted, restored);
  return { commit: await commitTree(repo, tree, [commit], "The work, with the base's tooling"), restored };
}
