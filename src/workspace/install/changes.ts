import type { Toolchain } from '../../ecosystems/ecosystem.ts';
import { isDependency, isInstallerConfig, isLockfile } from '../../ecosystems/index.ts';
import { writeTree } from '../../git/checkout.ts';
import { type ChangedFile, listChanges } from '../../git/diff.ts';
import { commitTree, treeOf } from '../../git/repo.ts';
import { overlay } from '../../git/snapshot.ts';
import { stage } from '../../git/stage.ts';
import { readTail } from '../../system/files.ts';
import { shellQuote } from '../../system/text.ts';
import { surveyProject } from '../survey/project.ts';
import type { Workspace } from '../workspace.ts';
import { commandsFor, type FailedCommand, isScriptFailure, isUnreachable, runAll, setupFault } from './commands.ts';
import { fetchGrafted } from './grafted.ts';
import type { Products } from './record.ts';

/**
 * Brings a trusted install up to a commit whose manifests a model changed. Packages are fetched under the trusted
 * commit's installer config with scripts off, and built offline. Returns the commit's tree with its lockfiles updated.
 */
export async function installChanges(
  workspace: Workspace,
  { trusted, commit }: { trusted: string; commit: string },
  base: Products,
  log: string,
): Promise<{ products: Products; tree: string } | { failed: FailedCommand }> {
  const { repo, settings } = workspace;
  const project = await surveyProject(repo, commit);
  const changed = (await listChanges(repo, trusted, commit)).map(({ path }) => path);
  const asTrusted = async (from: string, paths: string[]): Promise<string> =>
    paths.length > 0
      ? commitTree(repo, await overlay(repo, from, from, trusted, paths), [from], 'Trusted files')
      : from;
  const configured = await asTrusted(commit, changed.filter(isInstallerConfig));
  const { toolchains } = await surveyProject(repo, configured);
  const installed = (await surveyProject(repo, trusted)).toolchains;
  const isLoaded = (path: string): boolean => [...installed, ...toolchains].some(({ loads }) => loads?.test(path));
  const safe = await asTrusted(configured, changed.filter(isLoaded));

  const drift = changed.some(isLockfile) ? [] : await lockfileDrift(workspace, trusted, base.kept, log);
  const ungrafted = await fetchGrafted(workspace, { trusted, commit }, base.kept, log);
  await workspace.reset(safe, project, base.kept);
  await workspace.copyIn(safe);
  const removals = installed.map((toolchain) => withRemovals(toolchain, toolchains));
  const unfetched =
    ungrafted ??
    (await runAll(workspace, 'fetch', commandsFor(repo.folder, [...removals, ...toolchains], 'fetch'), log));
  if (unfetched && (unfetched.exitCode === 127 || isUnreachable(readTail(log, 8192)))) throw setupFault(unfetched);
  if (unfetched) return { failed: unfetched };

  const fetched = (await workspace.listUntracked()).filter(isDependency);
  const kept = [...new Set([...base.kept, ...fetched])];
  const { after, changes } = await changedLockfiles(workspace, safe);
  const lockfiles = changes.filter((change) => !drift.includes(change.after)).map(({ path }) => path);
  const tree = lockfiles.length > 0 ? await overlay(repo, commit, safe, after, lockfiles) : await treeOf(repo, commit);

  const unbuilt = await runAll(workspace, 'build', commandsFor(repo.folder, toolchains, 'build'), log);
  // Packages are built without the network, which some cannot be; whether that matters is for the gates to show.
  const isBare = base.isBare || (unbuilt !== undefined && isScriptFailure(readTail(log, 16_384)));
  if (unbuilt && !isBare) return { failed: unbuilt };
  const scripts =
    settings.setup || base.isStale ? base.scripts : commandsFor(repo.folder, project.toolchains, 'scripts');
  return { products: { ...base, kept, scripts, isBare }, tree };
}

/** The blobs that a fetch makes of the lockfiles with nothing changed, as when another version of the installer wrote them. */
async function lockfileDrift(
  workspace: Workspace,
  trusted: string,
  kept: string[],
  log: string,
): Promise<(string | null)[]> {
  const { repo } = workspace;
  const project = await surveyProject(repo, trusted);
  if (![...project.files.keys()].some(isLockfile)) return [];
  await workspace.reset(trusted, project, kept);
  await workspace.copyIn(trusted);
  await runAll(workspace, 'fetch', commandsFor(repo.folder, project.toolchains, 'fetch'), log);
  return (await changedLockfiles(workspace, trusted)).changes.map(({ after }) => after);
}

/** Only lockfiles that the commit already tracks: a project without one has chosen so. */
async function changedLockfiles(
  workspace: Workspace,
  commit: string,
): Promise<{ after: string; changes: ChangedFile[] }> {
  const after = (await stage(workspace.checkout, ['*'])) ?? (await writeTree(workspace.checkout));
  const changes = await listChanges(workspace.repo, commit, after);
  return { after, changes: changes.filter(({ path }) => isLockfile(path)) };
}

/** Makes a toolchain's fetch remove what is no longer asked for. If another package needs it, the real fetch brings it back. */
function withRemovals(before: Toolchain, after: readonly Toolchain[]): Toolchain {
  const wanted = after.flatMap(({ packages }) => packages?.names ?? []);
  const dropped = before.packages?.names.filter((name) => !wanted.includes(name)) ?? [];
  return {
    ...before,
    fetch: dropped.length > 0 ? `${before.packages?.remove} ${dropped.map(shellQuote).join(' ')}` : undefined,
  };
}
