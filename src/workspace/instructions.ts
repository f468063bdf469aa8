import { writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { makeFolder, remove } from '../system/files.ts';
import { git } from '../system/git.ts';
import { ancestors } from './ecosystems/ecosystem.ts';
import { surveyProject } from './project.ts';
import type { Workspace } from './workspace.ts';

/**
 * A folder that holds only the instructions of the user's own commit, from the root down to the task's folder. A
 * reviewer that starts there takes no instruction, skill or setting from the work that it is to judge.
 */
export async function writeInstructions(
  workspace: Workspace,
  trusted: string,
  names: readonly string[],
): Promise<string> {
  const { repo } = workspace.job();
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
  const folder = join(workspace.slot.path, 'instructions');
  remove(folder);
  makeFolder(folder);
  if (texts.length > 0) writeFileSync(join(folder, 'AGENTS.md'), texts.join('\n'));
  return folder;
}
