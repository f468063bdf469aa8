import { realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import type { Config } from '../protocol/config.ts';
import type { Settings } from '../protocol/settings.ts';
import type { Home } from '../queue/home.ts';
import { credentialFiles } from '../sandbox/credentials.ts';
import { inheritedEnvironment, pathOutside } from '../sandbox/environment.ts';
import type { Access } from '../sandbox/profile.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import { makeFolder, statOf } from '../system/files.ts';
import type { Supervisor } from '../system/supervise.ts';
import type { Toolchain } from './ecosystems/ecosystem.ts';
import { ECOSYSTEMS } from './ecosystems/index.ts';
import { blankDeniedFiles } from './ecosystems/yarn-rc.ts';
import type { Repo } from './repo.ts';

/** Whose work a workspace is doing, and under what rules. */
export interface Job {
  home: Home;
  config: Config;
  settings: Settings;
  taskId: string;
  repo: Repo;
  sandbox: Sandbox;
  supervisor: Supervisor;
}

/** `setup` installs with the network; `build` runs install scripts without it; a `reader` plans or reviews. */
export type Role = 'setup' | 'build' | 'model' | 'gate' | 'reader';

export function packageCaches(config: Config): string {
  return join(config.workspaces_dir, '_packages');
}

/** What a command in the given role may touch, in the workspace at `slot` whose files are in `tree`. */
export function accessFor(job: Job, role: Role, slot: string, tree: string, toolchains: readonly Toolchain[]): Access {
  const { config, settings, repo } = job;
  const isSetup = role === 'setup';
  const isReadOnly = role === 'reader' || (role === 'model' && settings.sandbox === 'read-only');
  const network = isSetup || (settings.network && role !== 'build' && role !== 'reader');
  const packages = makeFolder(packageCaches(config));
  const temp = makeFolder(join(slot, 'tmp'));
  // What the model compiles can never stand in for what the gates compile.
  const builds = makeFolder(join(slot, 'builds', role === 'model' || role === 'reader' ? 'model' : 'gates'));

  const caches = {
    packages,
    builds,
    writable: isSetup ? packages : temp,
    isOnline: isSetup,
    isInstalling: isSetup || role === 'build',
    programs: [...toolchains.flatMap(({ runtime }) => runtime), ...(settings.setup ?? []).join(' ').split(/\W+/)],
  };
  const inTree = (key: 'bin' | 'pythonPath'): string[] =>
    toolchains.flatMap((toolchain) => toolchain[key] ?? []).map((path) => join(tree, path));
  const denied = credentialFiles(isSetup);
  const usesYarn = caches.programs.includes('yarn');
  const env = {
    ...inheritedEnvironment(isSetup ? config.setup_env : config.pass_env, isSetup),
    ...Object.fromEntries(ECOSYSTEMS.flatMap((ecosystem) => Object.entries(ecosystem.environment?.(caches) ?? {}))),
    // Setup has credentials, so it runs only the user's own tools, never one that a commit put in a bin folder.
    PATH: [...(isSetup ? [] : inTree('bin')), pathOutside(repo.root)].join(delimiter),
    ...(inTree('pythonPath').length > 0 && !isSetup && { PYTHONPATH: inTree('pythonPath').join(delimiter) }),
    TMPDIR: temp,
    // For the model's commands, which may have no TMPDIR: see `codexEnvironment`.
    TMP: temp,
    XDG_CACHE_HOME: join(caches.writable, 'xdg'),
    PLAYWRIGHT_BROWSERS_PATH:
      process.env.PLAYWRIGHT_BROWSERS_PATH ??
      join(homedir(), process.platform === 'darwin' ? 'Library/Caches' : '.cache', 'ms-playwright'),
    // Install scripts set up git hooks. They succeed, and reach nothing.
    ...(caches.isInstalling && { GIT_CONFIG: join(temp, 'gitconfig') }),
    ...(usesYarn && blankDeniedFiles(slot, denied)),
    CI: 'true',
    INTRAY_TASK_ID: job.taskId,
  };

  const grant = (access: Access['paths'][string], paths: (string | false)[]): Access['paths'] =>
    Object.fromEntries(paths.flatMap((path) => (path && statOf(path) ? [[realpathSync.native(path), access]] : [])));
  const { home } = job;
  const paths = {
    // Named one by one, since any of them may lie in the temp folder, which is writable.
    ...grant('read', [
      homedir(),
      home.root,
      home.inbox,
      home.outbox,
      home.state,
      repo.root,
      repo.gitDir,
      config.workspaces_dir,
      process.env.CODEX_HOME ?? false,
    ]),
    ...grant('write', [
      temp,
      builds,
      !isReadOnly && tree,
      isSetup && packages,
      caches.isInstalling && join(tree, '.git', 'hooks'),
    ]),
    ...grant('deny', [home.config, ...denied]),
  };
  const mode = isReadOnly ? 'read-only' : settings.sandbox === 'danger-full-access' ? 'none' : 'workspace-write';
  return { cwd: join(tree, repo.folder), mode, paths, network, env };
}
