import { readdirSync, readlinkSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { tolerating } from '../system/errors.ts';
import { isWithin, readText, statOf } from '../system/files.ts';
import type { View } from './access.ts';

/** What Codex's `:minimal` opens, and what else belongs to the system. */
const MINIMAL = ['/bin', '/sbin', '/usr', '/etc', '/lib', '/lib64'];
const SYSTEM = [
  '/opt',
  '/sys',
  '/snap',
  '/nix/store',
  '/gnu/store',
  '/run/current-system',
  '/var/cache/fontconfig',
  '/etc/resolv.conf',
  '/etc/localtime',
  ...(process.platform === 'darwin' ? ['/System', '/Library/Developer', '/Library/Java', '/Applications'] : []),
];
export const UNREACHABLE = ['ENOENT', 'ENOTDIR', 'EACCES', 'EPERM', 'ELOOP', 'ENAMETOOLONG'];
const MOST_LINKS = 40;

/** Paths as they were given, and where they lead. */
export interface Traced {
  paths: string[];
  links: View['links'];
}

interface Grants {
  /** Toolchains and the like, which a command may read unless they lie in something private. */
  tools: Traced;
  /** Hidden even where they lie in the system or in a toolchain, as /usr/src/app or /opt/shop do. */
  private: readonly string[];
  /** Opened even inside what is private. */
  read: readonly string[];
  write: readonly string[];
  replaced: View['replaced'];
}

let system: { traced: Traced; private: string[] } | undefined;

/** The allow-list: the system, and what is granted. */
export function composeView(grants: Grants): View {
  system ??= { traced: trace(SYSTEM), private: process.getuid?.() === 0 ? listOwnerOnly('/etc') : [] };
  const [read, write, hidden] = [trace(grants.read), trace(grants.write), trace(grants.private).paths];
  const home = trace(homedir() === '/' ? [] : [homedir()]);
  const tools = grants.tools.paths.filter((path) => !hidden.some((folder) => isWithin(path, folder)));
  const view: View = { paths: {}, links: {}, islands: {}, replaced: grants.replaced };

  const wanted = new Map<string, View['paths'][string]>();
  for (const path of [...system.traced.paths, ...tools]) wanted.set(path, 'read');
  const closedHome = home.paths.filter((path) => !read.paths.some((folder) => isWithin(path, folder)));
  for (const path of [...closedHome, ...hidden, ...system.private, ...listSockets()]) wanted.set(path, 'deny');
  for (const path of read.paths) wanted.set(path, 'read');
  for (const path of write.paths) wanted.set(path, 'write');
  // Each entry costs a mount, so one that repeats what its parent says is left out.
  for (const [path, access] of [...wanted].toSorted(([a], [b]) => a.length - b.length)) {
    if (accessTo(view, path) !== access) view.paths[path] = access;
  }

  for (const folder of Object.keys(view.paths).filter((path) => view.paths[path] === 'deny')) {
    const inside = Object.keys(view.paths).filter((path) => path !== folder && isWithin(path, folder));
    if (inside.length > 0 && inside.every((path) => view.paths[path] === 'read')) view.islands[folder] = inside;
    denyAround(view, folder);
  }

  const links = { ...system.traced.links, ...home.links, ...grants.tools.links, ...read.links, ...write.links };
  for (const [path, target] of Object.entries(links)) if (!isMounted(view, path)) view.links[path] = target;
  return view;
}

/** Codex cannot open a path for reading inside a hidden folder. So what lies beside the way to it is hidden instead. */
function denyAround({ paths }: Pick<View, 'paths'>, folder: string): void {
  if (!Object.keys(paths).some((path) => paths[path] === 'read' && isWithin(path, folder))) {
    paths[folder] = 'deny';
    return;
  }
  delete paths[folder];
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    const path = join(folder, entry.name);
    if (!entry.isSymbolicLink() && !paths[path]) denyAround({ paths }, path);
  }
}

/** What a command may do with a real path. */
export function accessTo({ paths }: Pick<View, 'paths'>, path: string): View['paths'][string] {
  for (let at = path; ; at = dirname(at)) {
    const access = paths[at] ?? (MINIMAL.includes(at) ? 'read' : undefined);
    if (access || at === '/') return access ?? 'deny';
  }
}

/** Whether the path lies in a folder that the sandbox mounts, to open it or to hide it. */
export function isMounted({ paths }: View, path: string): boolean {
  return [...MINIMAL, ...Object.keys(paths)].some((folder) => isWithin(path, folder));
}

export function isInSystem(path: string): boolean {
  return [...MINIMAL, ...SYSTEM].some((folder) => isWithin(path, folder));
}

export function realPathOf(path: string): string | undefined {
  return tolerating(UNREACHABLE, () => (statOf(path) ? realpathSync.native(path) : undefined));
}

/** Resolves the paths that exist. A sandbox has only their real paths, so the links that lead there are kept too. */
export function trace(given: readonly string[]): Traced {
  const traced: Traced = { paths: [], links: {} };
  for (const path of given) {
    const real = realPathOf(path);
    if (real) traced.paths.push(real);
    if (real && real !== path) addLinks(resolve(path), traced.links);
  }
  return traced;
}

function addLinks(path: string, links: View['links']): void {
  let [at, rest, followed] = ['/', path.split('/'), 0];
  for (let name; followed < MOST_LINKS && (name = rest.shift()) !== undefined;) {
    const next = join(at, name);
    if (!statOf(next)?.isSymbolicLink()) at = next;
    else {
      const target = (links[next] = readlinkSync(next));
      [at, rest, followed] = [target.startsWith('/') ? '/' : at, [...target.split('/'), ...rest], followed + 1];
    }
  }
}

/** Root keeps its user id in the sandbox, and could read /etc/shadow or a host's keys. */
function listOwnerOnly(folder: string): string[] {
  const entries = tolerating(UNREACHABLE, () => readdirSync(folder, { withFileTypes: true })) ?? [];
  return entries.flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isSymbolicLink()) return [];
    if (!((statOf(path)?.mode ?? 0o004) & 0o004)) return [path];
    return entry.isDirectory() ? listOwnerOnly(path) : [];
  });
}

/** A socket answers even on a read-only mount, so those that this machine listens on are hidden wherever they are. */
function listSockets(): string[] {
  const bound = readText('/proc/self/net/unix')?.match(/(?<= )\/.*/g) ?? [];
  return trace([...new Set(bound)]).paths;
}
