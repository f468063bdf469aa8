import { delimiter, join } from 'node:path';
import type { Toolchain } from '../../ecosystems/ecosystem.ts';
import { gather } from '../../ecosystems/index.ts';
import type { Choice } from '../../ecosystems/pins/choose.ts';
import type { Config } from '../../protocol/config.ts';
import type { Settings } from '../../protocol/settings.ts';
import { type Access, ANY_HOST } from '../../sandbox/access.ts';
import { hasPrivateLoopback, isContained, tempInside } from '../../sandbox/codex/sandbox.ts';
import type { Environment } from '../../sandbox/environment.ts';
import { makeFolder } from '../../system/files.ts';
import { buildsFolder } from '../builds/gate-builds.ts';
import { pinnedFolders } from '../install/pinned.ts';
import { isModelRole, type Job, type Role } from '../job.ts';
import { commandFolder } from '../services/files.ts';
import { servicesOf, taskPath, taskVariables, withOnlyUrls } from '../services/variables.ts';
import { inheritedFor, viewFor } from './view.ts';

/** A link to the build caches, in the one folder that is new for every sandbox whatever the config opens. */
const BUILDS_LINK = '/dev/intray-builds';

export function packageCaches(config: Config): string {
  return join(config.workspaces_dir, '_packages');
}

/** Where a workspace's files are, and what its commit says about its tools. */
export interface Place {
  lease: string;
  tree: string;
  toolchains: readonly Toolchain[];
  pinned: readonly Choice[];
}

/** What a command in the given role may touch. */
export function accessFor(job: Job, role: Role, place: Place): Access {
  if (role === 'fetch') return accessFor({ ...job, settings: withOnlyUrls(job.settings) }, 'setup', place);
  const { config, settings, repo } = job;
  const { lease, tree, toolchains } = place;
  const isSetup = role === 'setup';
  const isReadOnly = role === 'planner' || (isModelRole(role) && settings.sandbox === 'read-only');
  const isUnlimited = settings.sandbox === 'danger-full-access' && role !== 'reviewer';
  const mode = isReadOnly ? 'read-only' : isUnlimited ? 'none' : 'workspace-write';
  const packages = makeFolder(packageCaches(config));
  const temp = makeFolder(join(lease, 'tmp'));
  const tmp = tempInside({ mode, temp });
  const cwd = join(tree, repo.folder);
  const network = isSetup || ((role === 'model' || role === 'gate') && networkOf(settings, mode));
  const commands = role === 'model' && servicesOf(settings).length > 0 ? [makeFolder(commandFolder(lease))] : [];
  // What the model compiles can never stand in for what the gates compile.
  const builds = makeFolder(buildsFolder(lease, isModelRole(role) ? 'model' : 'gates'));

  const caches = {
    tree,
    packages,
    builds,
    buildsAnywhere: isContained({ mode }) ? BUILDS_LINK : builds,
    temp: { outside: temp, inside: tmp },
    writable: isSetup ? packages : tmp,
    isOnline: isSetup,
    isInstalling: isSetup || role === 'build',
    programs: [...toolchains.flatMap(({ runtime }) => runtime), ...(settings.setup ?? []).join(' ').split(/\W+/)],
  };
  // Setup has credentials, so it runs only the user's own tools, never one that a commit put in a bin folder.
  const usable = isSetup ? [] : toolchains;
  const env = {
    ...Object.fromEntries(
      gather<Environment>(({ environment }) => environment?.variables?.(caches)).flatMap((it) => Object.entries(it)),
    ),
    ...Object.fromEntries(place.pinned.flatMap((choice) => Object.entries(choice.env ?? {}))),
    ...searchPathsIn(tree, usable),
    TMPDIR: tmp,
    TMP: tmp,
    XDG_CACHE_HOME: join(caches.writable, 'xdg'),
    // Install scripts set up git hooks. They succeed, and reach nothing.
    ...(caches.isInstalling && { GIT_CONFIG: join(tmp, 'gitconfig') }),
    CI: 'true',
    ...taskVariables(settings, hasPrivateLoopback({ mode, network })),
    INTRAY_TASK_ID: job.taskId,
  };
  const pinnedBin = pinnedFolders(lease, place.pinned);
  const pinned = [...pinnedBin, ...place.pinned.flatMap(({ root }) => root ?? [])];
  const write = [builds, ...(isReadOnly ? [] : [tree]), ...(isSetup ? [packages] : [])];
  const view = viewFor(job, role, { tree, packages, read: commands, pinned, write });
  return {
    mode,
    tree,
    cwd,
    temp,
    scratch: makeFolder(join(lease, 'sandbox')),
    view: isContained({ mode }) ? { ...view, links: { ...view.links, [BUILDS_LINK]: builds } } : view,
    network,
    inherited: inheritedFor(job, isSetup ? config.setup_env : config.pass_env, isSetup),
    env,
    bin: [
      ...commands,
      ...taskPath(settings, cwd),
      ...gather(({ environment }) => environment?.bin?.(caches)),
      ...usable.flatMap(({ bin = [] }) => bin).map((path) => join(tree, path)),
      ...pinnedBin,
    ],
  };
}

/** An open network shares the machine's loopback, where the user's own database is. So services get the proxy instead. */
export function networkOf(settings: Settings, mode: Access['mode']): Access['network'] {
  const needsProxy = settings.network === true && servicesOf(settings).length > 0 && isContained({ mode });
  return needsProxy ? [ANY_HOST] : settings.network;
}

function searchPathsIn(tree: string, toolchains: readonly Toolchain[]): Environment {
  const env: Environment = {};
  for (const [name, folders] of toolchains.flatMap(({ searchPaths = {} }) => Object.entries(searchPaths))) {
    env[name] = [env[name] ?? [], folders.map((folder) => join(tree, folder))].flat().join(delimiter);
  }
  return env;
}
