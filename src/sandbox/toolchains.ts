import { readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, delimiter, dirname, join } from 'node:path';
import { tolerating } from '../system/errors.ts';
import { isWithin, statOf } from '../system/files.ts';
import type { Environment } from './environment.ts';
import { isInSystem, realPathOf, trace, type Traced, UNREACHABLE } from './view.ts';

/** Variables whose folders hold much besides tools. */
const GENERAL_FOLDERS = /^(HOME|PATH|XDG_\w+)$/;

let last: { key: string; traced: Traced } | undefined;

/**
 * The installations that the commands' variables lead to: each folder on PATH with whatever its programs belong to,
 * the paths that other variables name, and the version managers' own folders, since a shim does not say where it leads.
 */
export function findToolchains(inherited: Environment, managersFolders: readonly string[]): Traced {
  const folders = inherited.PATH?.split(delimiter) ?? [];
  const named = Object.entries(inherited).flatMap(([name, value]) =>
    GENERAL_FOLDERS.test(name) ? [] : value.split(delimiter).filter((path) => path.startsWith('/')),
  );
  const roots = [...named, ...managersFolders];
  // Installing a program changes its folder's time.
  const key = JSON.stringify(
    [...folders, ...roots].map((path) => [path, tolerating(UNREACHABLE, () => statOf(path)?.mtimeMs)]),
  );
  if (last?.key !== key) {
    const { paths, links } = trace([...roots, ...installationsOf(folders)]);
    last = { key, traced: { paths: paths.filter((path) => !isGeneral(path)), links } };
  }
  return last.traced;
}

/** Follows links from folder to folder: ~/.local/bin/ruff leads to a virtualenv, whose python leads to another. */
function installationsOf(onPath: readonly string[]): string[] {
  const found = [...onPath];
  const folders = new Set(onPath.flatMap((folder) => realPathOf(folder) ?? []));
  for (const folder of folders) {
    if (!isInSystem(folder)) found.push(...installationAround(folder));
    for (const entry of tolerating(UNREACHABLE, () => readdirSync(folder, { withFileTypes: true })) ?? []) {
      const link = join(folder, entry.name);
      const program = entry.isSymbolicLink() ? realPathOf(link) : undefined;
      if (!program || (isInSystem(link) && isInSystem(program)) || !statOf(program)?.isFile()) continue;
      found.push(link, ...(/^.*?\/node_modules(?=\/)/.exec(program) ?? []));
      if (basename(dirname(program)) === 'bin') folders.add(dirname(program));
    }
  }
  return found;
}

/** A folder of programs, and what they need beside it. A project's own bin/ brings nothing else of that project. */
function installationAround(folder: string): string[] {
  const [name, prefix] = [basename(folder), dirname(folder)];
  if (name === 'shims' || basename(prefix) === 'node_modules') return [prefix];
  if (!/^(s|conda)?bin$/.test(name)) return [folder];
  const has = (part: string): boolean => statOf(join(prefix, part)) !== undefined;
  if (isGeneral(prefix)) return [folder, join(prefix, 'lib'), join(prefix, 'libexec')];
  const isInstallation = has('Cellar') || (['lib', 'lib64', 'libexec', 'pkg/tool'].some(has) && !has('.git'));
  return [isInstallation ? prefix : folder];
}

/** The home, what holds it, and the folders in it that every program shares. */
function isGeneral(path: string): boolean {
  const home = realPathOf(homedir()) ?? homedir();
  return (
    isWithin(home, path) || ['.local', '.local/share', '.config', '.cache'].some((name) => path === join(home, name))
  );
}
