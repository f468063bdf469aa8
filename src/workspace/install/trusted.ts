import type { Toolchain } from '../../ecosystems/ecosystem.ts';
import { isDependency } from '../../ecosystems/index.ts';
import { isWithin, readTail } from '../../system/files.ts';
import { distrustGitView } from '../sandboxing/git-view.ts';
import type { Project } from '../survey/project.ts';
import type { Workspace } from '../workspace.ts';
import { commandsFor, type FailedCommand, isScriptFailure, isUnreachable, runAll, setupFault } from './commands.ts';
import { refuseOutsideDependencies } from './outside.ts';
import type { Products } from './record.ts';

/** Installs the user's own commit, with the network and the registries' credentials. */
export async function installTrusted(
  workspace: Workspace,
  trusted: string,
  project: Project,
  log: string,
): Promise<Products> {
  const { repo, settings } = workspace;
  if (!settings.setup) await refuseOutsideDependencies(repo, project);
  const copies = await workspace.copiesFor(trusted);
  const runFromClean = async (
    role: 'setup' | 'build',
    steps: string[],
    keep: string[] = [],
  ): Promise<FailedCommand | undefined> => {
    await workspace.reset(trusted, project, keep);
    await workspace.copyIn(trusted);
    return runAll(workspace, role, steps, log);
  };
  const listProducts = async (): Promise<string[]> =>
    (await workspace.listUntracked()).filter((path) => !copies.some((copy) => isWithin(copy, path)));

  const commands = settings.setup ?? commandsFor(repo.folder, project.toolchains, 'install');
  const bareCommands = settings.setup ? [] : bareInstall(repo.folder, project.toolchains);
  const install = async (): Promise<Products> => {
    let failed = await runFromClean('setup', commands);
    const isBare = failed !== undefined && bareCommands.length > 0 && isStrandedScript(readTail(log, 16_384));
    if (isBare) failed = await runFromClean('setup', bareCommands);
    if (failed) throw setupFault(failed);
    return {
      kept: commands.length > 0 ? await listProducts() : [],
      scripts: [],
      generates: false,
      isStale: false,
      isBare,
    };
  };

  // An install may take the project's version from its tags.
  distrustGitView(workspace.checkout);
  const installed = await install();
  const packages = installed.kept.filter(isDependency);

  // Whatever else setup made may come from the source, and must then be made again from each commit.
  const isOnlyPackages = installed.kept.length === packages.length;
  const scripts = settings.setup ?? commandsFor(repo.folder, project.toolchains, 'scripts');
  if (!settings.setup && scripts.length === 0 && project.toolchains.some((each) => each.installsByBuilding)) {
    return { ...installed, kept: packages };
  }
  if ((settings.setup && isOnlyPackages) || scripts.length === 0) return installed;
  if (await runFromClean('build', scripts, packages)) return { ...(await install()), isStale: true };
  return { ...installed, kept: packages, scripts, generates: (await listProducts()).length > packages.length };
}

/** What a package's script cannot download is often something that the gates never need, so they get to decide. */
function isStrandedScript(output: string): boolean {
  return isUnreachable(output) && isScriptFailure(output);
}

/** An install that does without whichever of the packages' own scripts fail; empty where no installer can. */
function bareInstall(folder: string, toolchains: readonly Toolchain[]): string[] {
  if (!toolchains.some(({ installBare }) => installBare)) return [];
  const bare = toolchains.map((toolchain) => ({ ...toolchain, install: toolchain.installBare ?? toolchain.install }));
  return [
    ...commandsFor(folder, bare, 'install'),
    ...commandsFor(folder, toolchains, 'build').map((command) => `${command} || true`),
    ...commandsFor(folder, toolchains, 'scripts'),
  ];
}
