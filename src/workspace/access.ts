import { delimiter, join } from 'node:path';
import type { Toolchain } from '../ecosystems/ecosystem.ts';
import { gather } from '../ecosystems/index.ts';
import type { Config } from '../protocol/config.ts';
import type { Access } from '../sandbox/access.ts';
import { isContained } from '../sandbox/codex/sandbox.ts';
import type { Environment } from '../sandbox/environment.ts';
import { makeFolder } from '../system/files.ts';
import { isModelRole, type Job, type Role } from './job.ts';
import { inheritedFor, viewFor } from './view.ts';

export function packageCaches(config: Config): string {
  return join(config.workspaces_dir, '_packages');
}

/** Where a workspace's files are, and what its commit says about its tools. */
export interface Place {
  lease: string;
  tree: string;
  toolchains: readonly Toolchain[];
}

/** What a command in the given role may touch. */
export function accessFor(job: Job, role: Role, place: Place): Access {
  const { config, settings, repo } = job;
  const { lease, tree, toolchains } = place;
  const isSetup = role === 'setup';
  const isReadOnly = role === 'planner' || (isModelRole(role) && settings.sandbox === 'read-only');
  const isUnlimited = settings.sandbox === 'danger-full-access' && role !== 'reviewer';
  const mode = isReadOnly ? 'read-only' : isUnlimited ? 'none' : 'workspace-write';
  const packages = makeFolder(packageCaches(config));
  const temp = makeFolder(join(lease, 'tmp'));
  const tempInside = isContained({ mode }) ? '/tmp' : temp;
  // What the model compiles can never stand in for what the gates compile.
  const builds = makeFolder(join(lease, 'builds', isModelRole(role) ? 'model' : 'gates'));

  const caches = {
    tree,
    packages,
    builds,
    temp: { outside: temp, inside: tempInside },
    writable: isSetup ? packages : tempInside,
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
    ...searchPathsIn(tree, usable),
    TMPDIR: tempInside,
    TMP: tempInside,
    XDG_CACHE_HOME: join(caches.writable, 'xdg'),
    // Install scripts set up git hooks. They succeed, and reach nothing.
    ...(caches.isInstalling && { GIT_CONFIG: join(tempInside, 'gitconfig') }),
    CI: 'true',
    INTRAY_TASK_ID: job.taskId,
  };
  const write = [builds, ...(isReadOnly ? [] : [tree]), ...(isSetup ? [packages] : [])];
  return {
    mode,
    tree,
    cwd: join(tree, repo.folder),
    temp,
    scratch: makeFolder(join(lease, 'sandbox')),
    view: viewFor(job, role, { tree, packages, write }),
    network: isSetup || ((role === 'model' || role === 'gate') && settings.network),
    inherited: inheritedFor(job, isSetup ? config.setup_env : config.pass_env, isSetup),
    env,
    bin: [
      ...gather(({ environment }) => environment?.bin?.(caches)),
      ...usable.flatMap(({ bin = [] }) => bin).map((path) => join(tree, path)),
    ],
  };
}

function searchPathsIn(tree: string, toolchains: readonly Toolchain[]): Environment {
  const env: Environment = {};
  for (const [name, folders] of toolchains.flatMap(({ searchPaths = {} }) => Object.entries(searchPaths))) {
    env[name] = [env[name] ?? [], folders.map((folder) => join(tree, folder))].flat().join(delimiter);
  }
  return env;
}
