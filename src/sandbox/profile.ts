import { RUN_VARIABLE } from '../system/owner.ts';
import type { Environment } from './environment.ts';

/** What a command may touch. It may read whatever is not hidden. */
export interface Access {
  cwd: string;
  /** `none` is no sandbox at all; `workspace-write` may also write the system's temp folder. */
  mode: 'read-only' | 'workspace-write' | 'none';
  /** The most specific path wins. */
  paths: Record<string, 'read' | 'write' | 'deny'>;
  /** False leaves a private loopback. */
  network: boolean;
  env: Environment;
}

/** The flags that give `codex exec` and `codex sandbox` the same limits, whatever the user's Codex config says. */
export function profileFlags({ mode, paths, network }: Access): string[] {
  if (mode === 'none') return ['-s', 'danger-full-access'];
  const profile = {
    extends: mode === 'read-only' ? ':read-only' : ':workspace',
    filesystem: paths,
    // With the network simply off, Node loses its children's output. The proxy, allowing no host, keeps a loopback.
    network: network ? { enabled: true } : { enabled: true, allow_local_binding: true },
  };
  return [
    network ? '--disable' : '--enable',
    'network_proxy',
    ...setting('default_permissions', 'intray'),
    ...setting('permissions.intray', profile),
  ];
}

/** Codex itself needs the agent's environment for its login; its commands get only the variables of `env`. */
export function environmentFlags({ env }: Access): string[] {
  return [
    ...setting('shell_environment_policy.inherit', 'all'),
    ...setting('shell_environment_policy.ignore_default_excludes', true),
    ...setting('shell_environment_policy.include_only', [...Object.keys(env), RUN_VARIABLE]),
  ];
}

/**
 * On Linux, Codex makes mount points in each writable folder, and counts in $TMPDIR the sandboxes that still need them.
 * /tmp and the package caches are shared, so the count must be too, or one sandbox removes what another is mounting.
 */
export function codexEnvironment({ mode, env }: Access): NodeJS.ProcessEnv {
  return process.platform === 'linux' && mode === 'workspace-write' ? { ...env, TMPDIR: undefined } : env;
}

export function setting(key: string, value: unknown): string[] {
  return ['-c', `${key}=${toToml(value)}`];
}

/** JSON's strings, booleans and lists of strings are also TOML's. */
function toToml(value: unknown): string {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return JSON.stringify(value);
  return `{${Object.entries(value)
    .map(([key, item]) => `${JSON.stringify(key)}=${toToml(item)}`)
    .join(',')}}`;
}
