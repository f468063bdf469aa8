import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { gather, TOOL_VARIABLES } from '../../ecosystems/index.ts';
import type { Repo } from '../../git/repo.ts';
import { allowedReads } from '../../protocol/settings.ts';
import type { View } from '../../sandbox/access.ts';
import { HOST_FILTER } from '../../sandbox/codex/entry.ts';
import { isContained } from '../../sandbox/codex/sandbox.ts';
import { type Environment, inheritedEnvironment, pathOutside } from '../../sandbox/environment.ts';
import { findToolchains } from '../../sandbox/toolchains.ts';
import { claudeHome, codexHome, inHome } from '../../sandbox/user-folders.ts';
import { gitSections, harmlessSettings, registrySettings } from '../../sandbox/user-settings.ts';
import { composeView, realPathOf } from '../../sandbox/view.ts';
import { isWithin, listPaths, readText } from '../../system/files.ts';
import { isModelRole, type Job, type Role } from '../job.ts';
import { LAUNCHER } from '../services/files.ts';
import { servicesOf } from '../services/variables.ts';

interface Folders {
  tree: string;
  packages: string;
  read: string[];
  write: string[];
  /** Where the pinned versions of tools are. */
  pinned: string[];
}

/** What of the disk a command in the given role sees, in a workspace whose files are in `tree`. */
export function viewFor(job: Job, role: Role, { tree, packages, read, write, pinned }: Folders): View {
  const { config, settings, repo, home } = job;
  const isSetup = role === 'setup';
  const isInPlace = tree === repo.root;
  const settingsFiles = gather(({ environment }) => environment?.settingsFiles?.());
  const toolFolders = gather(({ environment }) => environment?.toolFolders?.());
  const replaced = isSetup ? new Map<string, string | null>() : harmlessSettings(settingsFiles);
  // In place, the repository's own .git is in view, and a remote's URL in its config may hold a token.
  const gitConfig = join(repo.gitDir, 'config');
  if (isInPlace && isContained({ mode: 'workspace-write' })) {
    replaced.set(gitConfig, gitSections(readText(gitConfig) ?? '', /^(core|extensions|user)$/i));
  }
  const allowed = allowedReads(join(repo.root, repo.folder), config);
  const isAllowed = (path: string): boolean => allowed.includes(path);
  const shown = [...replaced].filter((entry): entry is [string, string] => entry[1] !== null && !isAllowed(entry[0]));
  const skills = [join(codexHome(), 'skills'), join(homedir(), '.agents', 'skills')];
  return composeView({
    tools: findToolchains(inheritedFor(job, [], false), toolFolders),
    private: [
      repo.root,
      repo.gitDir,
      ...checkoutsOf(repo),
      home.root,
      config.workspaces_dir,
      codexHome(),
      claudeHome(),
      inHome('.claude.json'),
      ...replaced.keys(),
    ],
    read: [
      tree,
      packages,
      ...pinned,
      ...(isInPlace ? [repo.gitDir] : objectStores(join(repo.gitDir, 'objects'))),
      ...(isSetup ? [...registrySettings(settingsFiles), ...localRegistries()] : []),
      ...(isModelRole(role) ? [...skills, ...(job.attachments ? [job.attachments] : [])] : []),
      ...(Array.isArray(settings.network) ? [process.execPath, HOST_FILTER] : []),
      ...(servicesOf(settings).length > 0 ? [process.execPath, HOST_FILTER, LAUNCHER] : []),
      ...read,
      ...allowed,
    ],
    write: [...write, ...(isSetup || role === 'build' ? [join(tree, '.git', 'hooks')] : [])],
    replaced: Object.fromEntries(
      shown.map(([path, text]) => [join(realPathOf(dirname(path)) ?? '', basename(path)), text]),
    ),
  });
}

/** Codex's own processes get these too, outside the sandbox, so no search path may lead into a project. */
export function inheritedFor(
  { repo }: Pick<Job, 'repo'>,
  named: readonly string[],
  withRegistries: boolean,
): Environment {
  const inherited = inheritedEnvironment(TOOL_VARIABLES, named, withRegistries);
  for (const name of ['PATH', 'LD_LIBRARY_PATH']) {
    const path = inherited[name];
    if (path !== undefined) inherited[name] = pathOutside(repo.root, path, isProjectBin);
  }
  return inherited;
}

function isProjectBin(folder: string): boolean {
  return gather(({ environment }) => environment?.isProjectBin?.(folder)).includes(true);
}

/** A registry that is a folder, as in PIP_FIND_LINKS or a file:// GOPROXY. */
function localRegistries(): string[] {
  const harmless = inheritedEnvironment(TOOL_VARIABLES, [], false);
  return Object.entries(inheritedEnvironment(TOOL_VARIABLES, [], true))
    .flatMap(([name, value]) => (name in harmless ? [] : value.split(/[\s,|]+/)))
    .map((word) => word.replace(/^file:\/\//, ''))
    .filter((word) => word.startsWith('/') && !isWithin(homedir(), word));
}

/** The main checkout and the linked ones. The home is hidden anyway, and may hold toolchains. */
function checkoutsOf({ gitDir }: Repo): string[] {
  const linked = listPaths(join(gitDir, 'worktrees')).flatMap(
    (folder) => readText(join(folder, 'gitdir'))?.trim() ?? [],
  );
  return [gitDir, ...linked].flatMap((path) =>
    basename(path) === '.git' && !isWithin(homedir(), dirname(path)) ? dirname(path) : [],
  );
}

/** A repository's objects, and those that it borrows from others. */
function objectStores(own: string): string[] {
  const stores = new Set([own]);
  for (const store of stores) {
    for (const line of readText(join(store, 'info', 'alternates'))?.match(/^[^#\n].*/gm) ?? []) {
      stores.add(resolve(store, line));
    }
  }
  return [...stores];
}
