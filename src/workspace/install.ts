import { appendFileSync } from 'node:fs';
import { posix } from 'node:path';
import { asDiskFault } from '../system/disk.ts';
import { Fault } from '../system/errors.ts';
import { readTail } from '../system/files.ts';
import type { Exit } from '../system/supervise.ts';
import { describeExit, plain, shellQuote } from '../system/text.ts';
import { stage, writeTree } from './checkout.ts';
import { listChanges } from './diff.ts';
import type { Toolchain } from './ecosystems/ecosystem.ts';
import { isDependency, isInstallerConfig, isLockfile } from './ecosystems/index.ts';
import { distrustGitView } from './git-view.ts';
import type { Installed } from './installed.ts';
import { type Project, surveyProject } from './project.ts';
import { commitTree, treeOf } from './repo.ts';
import { overlay } from './snapshot.ts';
import type { Workspace } from './workspace.ts';

const TIMEOUT_SECONDS = 1800;
/** How npm, pnpm, Yarn and Bun say that it was a package's own script that failed. */
const PACKAGE_SCRIPT =
  /^npm (error|ERR!) path .*node_modules|node_modules\S* (pre|post)?install: Failed|^error .*node_modules.*: Command failed|couldn't be built|install script from /m;
const UNREACHABLE =
  /ENOTFOUND|EAI_AGAIN|ETIMEDOUT|ECONNRE(FUSED|SET)|\bE5\d\d\b|Connection refused|Could not resolve host|dial tcp|Failed to establish a new connection/i;

export interface FailedCommand extends Exit {
  command: string;
  log: string;
}

type Products = Omit<Installed, 'key'>;

/** Runs commands in turn, and returns the first that fails. */
export async function runAll(
  workspace: Workspace,
  role: 'setup' | 'build',
  commands: readonly string[],
  log: string,
): Promise<FailedCommand | undefined> {
  for (const command of commands) {
    appendFileSync(log, `$ ${command}\n`);
    const exit = await workspace.run(role, { name: 'setup', command, log, timeoutSeconds: TIMEOUT_SECONDS });
    if (exit.exitCode !== 0) return { ...exit, command, log };
  }
  return undefined;
}

/** The toolchains' commands for one step, each from the folder where it belongs. */
export function commandsFor(
  folder: string,
  toolchains: readonly Toolchain[],
  step: 'install' | 'installBare' | 'fetch' | 'build' | 'scripts',
): string[] {
  return toolchains.flatMap((toolchain) => {
    const way = posix.relative(folder, toolchain.root);
    return [toolchain[step] ?? []].flat().map((command) => (way ? `cd ${shellQuote(way)} && ${command}` : command));
  });
}

/** Installs the user's own commit, with the network and the registries' credentials. */
export async function installTrusted(
  workspace: Workspace,
  trusted: string,
  project: Project,
  log: string,
): Promise<Products> {
  const { repo, settings } = workspace.job();
  const copies = await workspace.copiesFor(trusted);
  const commands = settings.setup ?? commandsFor(repo.folder, project.toolchains, 'install');
  const runFromClean = async (
    role: 'setup' | 'build',
    steps: string[],
    keep: string[],
  ): Promise<FailedCommand | undefined> => {
    await workspace.reset(trusted, project, keep);
    await workspace.copyIn(trusted);
    return runAll(workspace, role, steps, log);
  };
  const listProducts = async (): Promise<string[]> =>
    (await workspace.listUntracked()).filter(
      (path) => !copies.some((copy) => copy === path || copy.startsWith(`${path}/`)),
    );
  const step = (name: Parameters<typeof commandsFor>[2]): string[] =>
    settings.setup ? [] : commandsFor(repo.folder, project.toolchains, name);
  let isBare = false;
  const install = async (): Promise<string[]> => {
    let failed = await runFromClean('setup', commands, []);
    const output = failed ? readTail(log, 16_384) : '';
    // Such a download is often one that the gates never need, so they get to decide.
    if (step('installBare').length > 0 && UNREACHABLE.test(output) && PACKAGE_SCRIPT.test(output)) {
      isBare = true;
      const bare = project.toolchains.map((toolchain) => ({
        ...toolchain,
        install: toolchain.installBare ?? toolchain.install,
      }));
      const rebuild = step('build').map((command) => `${command} || true`);
      failed = await runFromClean(
        'setup',
        [...commandsFor(repo.folder, bare, 'install'), ...rebuild, ...step('scripts')],
        [],
      );
    }
    if (failed) throw setupFault(failed);
    return commands.length > 0 ? listProducts() : [];
  };

  // An install may take the project's version from its tags.
  distrustGitView(workspace.checkout);
  const products = await install();
  const kept = products.filter(isDependency);

  // Whatever else setup made may come from the source, and must then be made again from each commit.
  const scripts = settings.setup && products.length > kept.length ? settings.setup : step('scripts');
  if (scripts.length === 0) return { kept: products, scripts, generates: false, isStale: false, isBare };
  if (await runFromClean('build', scripts, kept))
    return { kept: await install(), scripts: [], generates: false, isStale: true, isBare };
  return { kept, scripts, generates: (await listProducts()).length > kept.length, isStale: false, isBare };
}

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

function setupFault({ command, log, timedOut, exitCode }: FailedCommand): Fault {
  const tail = plain(readTail(log, 1500)).trim();
  const full = /ENOSPC|No space left on device/.test(tail) && asDiskFault(`ENOSPC during \`${command}\``);
  const how = describeExit(exitCode, timedOut);
  const cure =
    exitCode === 127
      ? "Install the missing program, or put it on the agent's PATH."
      : `Read ${log}; "setup" overrides the detected command.`;
  return full || new Fault('setup_failed', `\`${command}\` ${how}:\n${tail}`, cure);
}
