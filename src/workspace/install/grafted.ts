import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gather } from '../../ecosystems/index.ts';
import { readTexts } from '../../git/repo.ts';
import { makeFolder } from '../../system/files.ts';
import { isLinked } from '../links.ts';
import { surveyProject } from '../survey/project.ts';
import type { Workspace } from '../workspace.ts';
import { commandsFor, type FailedCommand, runAll } from './commands.ts';

const INSTALLS = gather(({ install }) => install).filter(({ graft }) => graft);

/**
 * Fetches for tools whose manifests are programs, which must not run with setup's credentials once a model has changed
 * them. The trusted commit is checked out, and only the changed dependencies are written into its manifests.
 */
export async function fetchGrafted(
  workspace: Workspace,
  { trusted, commit }: { trusted: string; commit: string },
  kept: readonly string[],
  log: string,
): Promise<FailedCommand | undefined> {
  const { repo, tree } = workspace;
  const [base, { files }] = [await surveyProject(repo, trusted), await surveyProject(repo, commit)];
  const grafts = new Map<string, string>();
  for (const { manifests, graft } of INSTALLS) {
    const changed = [...files].filter(([path, id]) => manifests?.test(path) && base.files.get(path) !== id);
    if (changed.length === 0) continue;
    const old = [...base.files].filter(([path]) => manifests?.test(path));
    const textOf = await readTexts(
      repo,
      [...old, ...changed].map(([, id]) => id),
    );
    const texts = new Map(old.map(([path, id]) => [path, textOf(id)]));
    for (const [path, id] of changed) {
      const text = graft?.(path, textOf(id), texts);
      if (text !== undefined) grafts.set(join(tree, path), text);
    }
  }
  if (grafts.size === 0) return undefined;

  await workspace.reset(trusted, base, kept);
  await workspace.copyIn(trusted);
  workspace.touch();
  for (const [path, text] of grafts) {
    if (isLinked(tree, path)) continue;
    makeFolder(dirname(path));
    writeFileSync(path, text);
  }
  return runAll(workspace, 'fetch', commandsFor(repo.folder, base.toolchains, 'fetchGrafted'), log);
}
