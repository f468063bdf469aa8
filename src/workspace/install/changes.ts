import { readTail } from '../../system/files.ts';
import { shellQuote } from '../../system/text.ts';
import { stage, writeTree } from '../checkout.ts';
import { listChanges } from '../diff.ts';
import type { Toolchain } from '../ecosystems/ecosystem.ts';
import { isDependency, isInstallerConfig, isLockfile } from '../ecosystems/index.ts';
import { surveyProject } from '../project.ts';
import { commitTree, treeOf } from '../repo.ts';
import { overlay } from '../snapshot.ts';
import type { Workspace } from '../workspace.ts';
import { commandsFor, type FailedCommand, PACKAGE_SCRIPT, runAll, setupFault, UNREACHABLE } from './commands.ts';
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
  const { repo, settings } = workspace.job();
  const project = await surveyProject(repo, commit);
  const configs = (await listChanges(repo, trusted, commit)).map(({ path }) => path).filter(isInstallerConfig);
  const safe =
    configs.length > 0
      ? await commitTree(repo, await overlay(repo, commit, commit, trusted, configs), [commit], 'Trusted config')
      : commit;
  const { toolchains } = await surveyProject(repo, safe);

  await workspace.reset(safe, project, base.kept);
  await workspace.copyIn(safe);
  const removals = (await surveyProject(repo, trusted)).toolchains.map((toolchain) =>
    withRemovals(toolchain, toolchains),
  );
  const unfetched = await runAll(
    workspace,
    'setup',
    commandsFor(repo.folder, [...removals, ...toolchains], 'fetch'),
    log,
  );
  if (unfetched && (unfetched.exitCode === 127 || UNREACHABLE.test(readTail(log, 8192)))) throw setupFault(unfetched);
  if (unfetched) return { failed: unfetched };

  const fetched = (await workspace.listUntracked()).filter(isDependency);
  const kept = [...new Set([...base.kept, ...fetched])];
  // Only lockfiles that the commit already tracks: a project without one has chosen so.
  const after = (await stage(workspace.checkout, ['*'])) ?? (await writeTree(workspace.checkout));
  const lockfiles = (await listChanges(repo, safe, after)).map(({ path }) => path).filter(isLockfile);
  const tree = lockfiles.length > 0 ? await overlay(repo, commit, safe, after, lockfiles) : await treeOf(repo, commit);

  const unbuilt = await runAll(workspace, 'build', commandsFor(repo.folder, toolchains, 'build'), log);
  // Packages are built without the network, which some cannot be; whether that matters is for the gates to show.
  const isBare = base.isBare || (unbuilt !== undefined && PACKAGE_SCRIPT.test(readTail(log, 16_384)));
  if (unbuilt && !isBare) return { failed: unbuilt };
  const scripts =
    settings.setup || base.isStale ? base.scripts : commandsFor(repo.folder, project.toolchains, 'scripts');
  return { products: { ...base, kept, scripts, isBare }, tree };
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
