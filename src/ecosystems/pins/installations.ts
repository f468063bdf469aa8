import { basename, dirname, join } from 'node:path';
import type { Environment } from '../../sandbox/environment.ts';
import { inData, inHome, userFolder } from '../../sandbox/user-folders.ts';
import { realPathOf } from '../../sandbox/view.ts';
import { listPaths, readCache, statOf } from '../../system/files.ts';
import { findProgram } from '../../system/process/programs.ts';
import { textsOf } from '../node/manifest.ts';

/** One version of a tool, and how commands get it. With none of the ways, it is what PATH leads to anyway. */
export interface Installation {
  /** Empty if it is not known. */
  version: string;
  /** What its manager calls it. */
  name?: string;
  /** The folder that commands must be able to read. */
  root?: string;
  /** A folder to put first on PATH. */
  bin?: string;
  /** The commands that programs stand for, where a whole folder would hide other tools or there is none. */
  programs?: Record<string, string[]>;
  env?: Environment;
}

/** The main program of each tool whose version intray knows how to ask for. */
export const PROGRAMS = new Map([
  ...['node', 'npm', 'pnpm', 'yarn', 'bun', 'deno', 'uv', 'poetry', 'go', 'ruby'].map((name) => [name, name] as const),
  ['python', 'python3'],
  ['rust', 'rustc'],
]);

export const LOCKERS = ['uv', 'poetry'];

const ASDF_NAMES = new Map([
  ['node', 'nodejs'],
  ['go', 'golang'],
]);

/** What the version managers have installed of a tool. Their folders are read, and none of them is run. */
export function listManaged(tool: string): Installation[] {
  const program = PROGRAMS.get(tool);
  const inFolders = versionFolders(tool).flatMap((root) => {
    const likely = ['bin', 'installation/bin', 'go/bin', ''].map((path) => join(root, path));
    const bin = program
      ? [...likely, ...listPaths(root).filter(isFolder)].find((folder) => findProgram(join(folder, program)))
      : likely.find(isFolder);
    const name = basename(root);
    const version = /^(?:v|go|cpython-|toolchain@v[\d.]+-go)?(\d+(?:\.\d+)*)(?:$|[.-][a-z])/.exec(name)?.[1] ?? '';
    // The user's GOROOT would give this Go another's standard library.
    return bin ? { version, name, root, bin, ...(tool === 'go' && { env: { GOROOT: dirname(bin) } }) } : [];
  });
  return [...inFolders, ...inCorepack(tool)];
}

/** Those of Python's lockfile tools that are installed. pip stands in for the others. */
export function installedLockers(): string[] {
  return LOCKERS.filter((tool) => findProgram(tool) !== undefined || listManaged(tool).length > 0);
}

export function rustupToolchains(): string[] {
  return listPaths(join(userFolder('RUSTUP_HOME', '.rustup'), 'toolchains'));
}

function versionFolders(tool: string): string[] {
  // This is how mise names the folder of a tool such as "npm:prettier". It also keeps the name from being a path.
  const folder = tool.replace(/\W+/g, '-');
  const parents = [
    join(process.env.MISE_DATA_DIR ?? inData('mise'), 'installs', folder),
    join(userFolder('ASDF_DATA_DIR', '.asdf'), 'installs', ASDF_NAMES.get(tool) ?? folder),
    join(userFolder('VOLTA_HOME', '.volta'), 'tools/image', folder),
    ...ownManagers(tool),
  ];
  // A link is an alias, such as mise's "22" or "latest", of a version that is there under its own name.
  const isAlias = (path: string): boolean => !isFolder(path) && !/^v?\d+\.\d+\.\d+$/.test(basename(path));
  return parents.flatMap((parent) => listPaths(parent, /^\w/)).filter((path) => !isAlias(path));
}

function ownManagers(tool: string): string[] {
  const fnm = [process.env.FNM_DIR ?? inData('fnm'), inHome('.fnm'), inHome('Library/Application Support/fnm')];
  switch (tool) {
    case 'node':
      return [join(userFolder('NVM_DIR', '.nvm'), 'versions/node'), ...fnm.map((it) => join(it, 'node-versions'))];
    case 'python':
      return [
        join(userFolder('PYENV_ROOT', '.pyenv'), 'versions'),
        process.env.UV_PYTHON_INSTALL_DIR ?? inData('uv/python'),
      ];
    case 'go':
      return [inHome('sdk'), join(process.env.GOMODCACHE ?? join(userFolder('GOPATH', 'go'), 'pkg/mod'), 'golang.org')];
    default:
      return [];
  }
}

function inCorepack(tool: string): Installation[] {
  if (!/^(npm|pnpm|yarn)$/.test(tool)) return [];
  const home = process.env.COREPACK_HOME ?? join(userFolder('XDG_CACHE_HOME', '.cache'), 'node/corepack');
  return listPaths(join(home, 'v1', tool), /^\d/).flatMap((root) => {
    const bin = readCache<{ bin?: unknown }>(join(root, '.corepack'))?.bin;
    // Corepack lists only the names for a manager that is a single file.
    const files = Array.isArray(bin) ? { [tool]: `${tool}.js` } : textsOf(bin);
    const programs = Object.entries(files).map(([name, file]): [string, string[]] => [
      name,
      ['node', join(root, file)],
    ]);
    return tool in files ? { version: basename(root), root, programs: Object.fromEntries(programs) } : [];
  });
}

/** Whether a program only hands over to the version that the current folder asks for. */
export function isShim(file: string): boolean {
  const folder = dirname(file);
  return (
    basename(folder) === 'shims' ||
    isCorepack(file) ||
    folder === join(userFolder('VOLTA_HOME', '.volta'), 'bin') ||
    (basename(file) === 'rustc' && statOf(join(folder, 'rustup')) !== undefined)
  );
}

export function isCorepack(file: string): boolean {
  return realPathOf(file)?.includes('/corepack/dist/') ?? false;
}

function isFolder(path: string): boolean {
  return statOf(path)?.isDirectory() ?? false;
}
