import { ECOSYSTEMS, isInstallInput } from '../../ecosystems/index.ts';
import { listChanges } from '../../git/diff.ts';
import { readTexts, type Repo, treeOf } from '../../git/repo.ts';
import { makeFolder, statOf } from '../../system/files.ts';
import { digest } from '../../system/text.ts';
import { checkGateFolders } from '../gate-folder.ts';
import { packageCaches } from '../sandboxing/access.ts';
import { givenVariables, taskPath } from '../services/variables.ts';
import { type Project, surveyProject } from '../survey/project.ts';
import type { Workspace } from '../workspace.ts';
import { installChanges } from './changes.ts';
import { type FailedCommand, runAll } from './commands.ts';
import { choosePinned } from './pinned.ts';
import { forgetInstall, type Installed, isIntact, readInstall, recordInstall, runtimeOf } from './record.ts';
import { installTrusted } from './trusted.ts';

export interface Target {
  commit: string;
  /** The user's own commit under it. */
  trusted: string;
  log: string;
  /** The commit is a probe's variant of the one that was loaded before it. */
  isVariant?: boolean;
  /** Untracked paths that stay, beside the install's. */
  keep?: readonly string[];
}

/** A commit for a planner or reviewer. With a `log` it is installed too, so that its code can be run. */
export type ToRead = Omit<Target, 'log'> & { log?: string };

export interface Provisioned extends Installed {
  /** Installing the commit's own manifests, or running its install scripts, failed. */
  failed?: FailedCommand;
  /** The commit's tree with its lockfiles brought up to date, when they were not. */
  updatedTree?: string;
}

/** Leaves the workspace with exactly a commit and its dependencies, installing only when those are not there intact. */
export async function provision(
  workspace: Workspace,
  target: Target,
  purpose: 'model' | 'gates' | 'review',
): Promise<Provisioned> {
  const { repo, settings } = workspace;
  // Checked before the install, so that no model is paid for work whose gates cannot run.
  checkGateFolders(repo.folder, settings.gates);
  const project = await surveyProject(repo, target.trusted);
  workspace.pinned = await choosePinned(repo, target.trusted);
  const isChanged = settings.setup?.length !== 0 && (await changesInstall(repo, target));
  const installed = await ensureInstalled(workspace, target, project, isChanged);
  const current = isChanged ? await surveyProject(repo, target.commit) : project;
  await workspace.reset(target.commit, current, [...installed.kept, ...(target.keep ?? [])]);
  await prepareBuilds(workspace, target, purpose === 'gates');
  if (purpose !== 'review') await workspace.copyIn(target.commit);
  if (installed.failed || installed.updatedTree || (purpose !== 'gates' && !installed.generates)) return installed;
  return { ...installed, failed: await runAll(workspace, 'build', installed.scripts, target.log) };
}

/**
 * As `provision`, for a model, which may find the install broken, since mending that can be its task. Returns the
 * untracked paths that are there before it starts, and so are not its work.
 */
export async function provisionForModel(workspace: Workspace, target: Target): Promise<string[]> {
  if (workspace.ready?.commit === target.commit) return workspace.ready.untracked;
  const { kept, generates } = await provision(workspace, target, 'model');
  const untracked = [
    ...(generates ? await workspace.listUntracked() : kept),
    ...(await workspace.copiesFor(target.commit)),
  ];
  workspace.ready = { commit: target.commit, untracked };
  return untracked;
}

/** Checks a commit out with no `copy` file. If it needs no install, whatever is installed stays for the next task. */
export async function checkOut(workspace: Workspace, { commit, trusted, log }: ToRead): Promise<void> {
  workspace.pinned = await choosePinned(workspace.repo, trusted);
  if (log) await provision(workspace, { commit, trusted, log }, 'review');
  else await workspace.reset(commit, await surveyProject(workspace.repo, trusted), readInstall(workspace)?.kept ?? []);
}

/** Changes whenever the same commit could be installed differently. */
export async function installKey(workspace: Workspace, trusted: string): Promise<string> {
  const { repo, settings, config } = workspace;
  const project = await surveyProject(repo, trusted);
  const named = (settings.setup ?? [])
    .flatMap((command) => command.split(/[\s;&|'"]+/))
    .map((word) => project.files.get(`${repo.folder}/${word}`.replace(/(^|\/)\.\//g, '$1').replace(/^\//, '')));
  const runtime = runtimeOf(project.toolchains.flatMap((toolchain) => toolchain.runtime));
  const caches = statOf(makeFolder(packageCaches(config)));
  return digest([
    project.installInputs,
    settings.setup ?? project.toolchains.map(({ root, install }) => [root, install]),
    settings.setup && repo.folder,
    named,
    runtime,
    await choosePinned(repo, trusted),
    caches?.ino,
    caches?.birthtimeMs,
    ...Object.entries(givenVariables(settings)),
    ...taskPath(settings, '/'),
  ]);
}

async function ensureInstalled(
  workspace: Workspace,
  target: Target,
  project: Project,
  isChanged: boolean,
): Promise<Provisioned> {
  const { repo } = workspace;
  const baseKey = await installKey(workspace, target.trusted);
  // A model's install scripts may read any file, so an install that ran them serves only that very tree.
  const keyFor = (tree: string): string => digest([baseKey, tree]);
  const tree = isChanged ? await treeOf(repo, target.commit) : undefined;
  const found = readInstall(workspace);
  const isUsable =
    found && (found.key === baseKey || (tree && found.key === keyFor(tree))) && (await isIntact(workspace, found));
  let installed: Installed | undefined = isUsable ? found : undefined;
  if (!installed) {
    forgetInstall(workspace);
    await workspace.builds.prepare(target.trusted, project, 'user');
    installed = { key: baseKey, ...(await installTrusted(workspace, target.trusted, project, target.log)) };
    recordInstall(workspace, installed);
  }
  if (!tree || installed.key !== baseKey) return installed;

  forgetInstall(workspace);
  await prepareBuilds(workspace, target, false);
  const update = await installChanges(workspace, target, installed, target.log);
  if ('failed' in update) return { ...installed, failed: update.failed };
  const updated = { ...update.products, key: keyFor(update.tree) };
  recordInstall(workspace, updated);
  return { ...updated, updatedTree: update.tree === tree ? undefined : update.tree };
}

async function prepareBuilds({ repo, builds }: Workspace, target: Target, mayFill: boolean): Promise<void> {
  const { commit, trusted, isVariant } = target;
  const author = commit === trusted ? (mayFill ? 'user' : 'model') : isVariant ? 'variant' : 'model';
  await builds.prepare(commit, await surveyProject(repo, commit), author);
}

/** A new version number or a new script changes a manifest, and not what is to be installed. */
async function changesInstall(repo: Repo, { trusted, commit }: Target): Promise<boolean> {
  const inputs = (await listChanges(repo, trusted, commit)).filter(({ path }) => isInstallInput(path));
  if (inputs.some(({ before, after }) => !before || !after)) return true;
  const text = await readTexts(
    repo,
    inputs.flatMap(({ before, after }) => [before, after]),
  );
  return inputs.some(({ path, before, after }) => {
    const ecosystem = ECOSYSTEMS.find(({ install }) => install?.manifests?.test(path));
    const essence = (id: string | null): string | null => ecosystem?.install?.essence?.(path, text(id)) ?? id;
    return essence(before) !== essence(after);
  });
}
