import { mkdirSync, rmdirSync } from 'node:fs';
import { join } from 'node:path';
import { Fault, tolerating } from '../../system/errors.ts';
import { statOf } from '../../system/files.ts';
import { RUN_VARIABLE } from '../../system/process/owner.ts';
import type { Access } from '../access.ts';
import type { Environment } from '../environment.ts';

/** Codex makes these read-only at the top of each writable folder, unless the profile names them. */
const PROTECTED = ['.agents', '.aws', '.codex'];

/** The flags that give `codex exec` and `codex sandbox` the same limits. */
export function profileFlags({ mode, view, network, temp }: Access): string[] {
  if (mode === 'none') return ['-s', 'danger-full-access'];
  // With the network simply off, Node loses its children's output. The proxy keeps a loopback, whatever hosts it allows.
  const limited = {
    allow_local_binding: true,
    domains: Object.fromEntries((Array.isArray(network) ? network : []).map((host) => [host, 'allow'])),
    // On Linux a socket outside the view does not exist for the command, so "all" are only its own.
    ...(process.platform === 'linux'
      ? { dangerously_allow_all_unix_sockets: true }
      : { unix_sockets: { [temp]: 'allow' } }),
  };
  const profile = {
    filesystem: { ':minimal': 'read', ...Object.fromEntries(Object.entries(view.paths).flatMap(profileEntry)) },
    network: { enabled: true, ...(network !== true && limited) },
  };
  return [
    network === true ? '--disable' : '--enable',
    'network_proxy',
    ...setting('default_permissions', 'intray'),
    ...setting('permissions.intray', profile),
  ];
}

/** Codex takes a path with one of these characters for a pattern, which it can only hide. */
export function isPattern(path: string): boolean {
  return /[*?[\]]/.test(path);
}

function profileEntry([path, access]: [string, string]): [string, string][] {
  if (!isPattern(path)) return [[path, access]];
  if (access === 'deny') return [[path.replace(/[*?[\]]/g, '[$&]'), access]];
  // On Linux the bwrap wrapper mounts it.
  if (access === 'read' && process.platform === 'linux') return [];
  throw new Fault('sandbox_unavailable', `Codex's sandbox cannot open ${path}`, 'Use a path without *, ?, [ or ].');
}

/** Codex itself needs the agent's environment for its login; its commands get only `inherited` of that, and `set`. */
export function environmentFlags(inherited: Environment, set: Environment): string[] {
  return setting('shell_environment_policy', {
    inherit: 'all',
    ignore_default_excludes: true,
    include_only: [...Object.keys({ ...inherited, ...set }), RUN_VARIABLE],
    set,
  });
}

/**
 * Lets a command write the folders that Codex protects, such as .agents. Each is made first: Codex resolves the name
 * anew for every command, and would follow a link that an earlier one put there. A mount point cannot be replaced.
 */
export function openProtectedFolders(access: Access): { access: Access; tidy: () => void } {
  if (access.mode !== 'workspace-write') return { access, tidy() {} };
  const paths = PROTECTED.map((name) => join(access.tree, name));
  const link = paths.find((path) => statOf(path)?.isSymbolicLink())?.slice(access.tree.length + 1);
  if (link) {
    const cure = `Make ${link} a folder and commit that. What it holds may be links.`;
    throw new Fault('setup_failed', `${link} is a symbolic link, and Codex's sandbox does not start beside one`, cure);
  }
  const made = paths.filter((path) => !statOf(path));
  for (const path of made) mkdirSync(path);
  // Codex makes .git itself where there is none, and leaves it behind when it is stopped.
  if (!statOf(join(access.tree, '.git'))) made.push(join(access.tree, '.git'));
  const writable = Object.fromEntries(paths.map((path) => [path, 'write' as const]));
  return {
    access: { ...access, view: { ...access.view, paths: { ...writable, ...access.view.paths } } },
    tidy() {
      for (const path of made) tolerating(['ENOTEMPTY', 'ENOTDIR', 'ENOENT', 'EBUSY'], () => rmdirSync(path));
    },
  };
}

export function setting(key: string, value: unknown): string[] {
  return ['-c', `${key}=${toToml(value)}`];
}

/** JSON's strings, numbers and booleans are also TOML's. */
function toToml(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(toToml).join(',')}]`;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  const members = Object.entries(value).filter(([, item]) => item !== undefined);
  return `{${members.map(([key, item]) => `${JSON.stringify(key)}=${toToml(item)}`).join(',')}}`;
}
