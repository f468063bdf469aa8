import { posix } from 'node:path';
import type { Environment } from '../sandbox/environment.ts';
import { shellQuote } from '../system/text.ts';

/** A commit, as far as detection needs it. Paths count from the repository's root. */
export interface Sources {
  /** Where the work happens. */
  folder: string;
  paths: readonly string[];
  has(path: string): boolean;
  /** The text of a file that some ecosystem `reads`; empty if it is not there. */
  text(path: string): string;
}

export type GateName = 'tsc' | 'build' | 'test' | 'lint';

/** How one ecosystem installs and checks a project. Install commands run in `root`, gates in the task's folder. */
export interface Toolchain {
  root: string;
  /** Installs the base's dependencies, with the network. Absent when there are none. */
  install?: string;
  /** The same without the packages' own install scripts, for when one of those cannot reach what it downloads. */
  installBare?: string;
  /** Fetches what a changed manifest asks for and updates the lockfile, running none of anyone's scripts. */
  fetch?: string;
  /** For an installer whose fetch never removes anything: what is asked for by name, and the command that does. */
  packages?: { names: string[]; remove: string };
  /** Builds what was fetched, offline. */
  build?: string;
  /** The project's own install scripts, which run again, offline, on each commit that is gated. */
  scripts?: string[];
  gates: Partial<Record<GateName, string>>;
  /** Folders to put first on PATH and on PYTHONPATH. */
  bin?: string[];
  pythonPath?: string[];
  /** The programs whose upgrade makes an install stale. */
  runtime: string[];
}

export interface Caches {
  /** intray's own package caches, which only setup writes. */
  packages: string;
  /** Where a tool that insists on writing its cache may do so: `packages` in setup, and otherwise a temp folder. */
  writable: string;
  /** Compiler caches. The model's are apart from the gates'. */
  builds: string;
  isOnline: boolean;
  isInstalling: boolean;
  /** What the project's toolchains run, and the words of its own setup commands. */
  programs: string[];
}

export interface Ecosystem {
  name: string;
  /** The names of files that `detect` reads, that say what to install, that lock it, and that configure the installer. */
  reads: RegExp;
  manifests: RegExp;
  lockfiles: RegExp;
  installerConfig?: RegExp;
  /** The part of a manifest that an install depends on, where that is less than all of it. */
  essence?(path: string, text: string): string;
  detect(sources: Sources): Toolchain | undefined;
  environment?(caches: Caches): Environment;
}

/** The task's folder and those above it, nearest first. The root is "". */
export function ancestors(folder: string): string[] {
  const parts = folder ? folder.split('/') : [];
  return Array.from({ length: parts.length + 1 }, (_, index) => parts.slice(0, parts.length - index).join('/'));
}

/** The nearest folder, from `from` upwards, that has one of these files. */
export function nearest(sources: Sources, names: readonly string[], from = sources.folder): string | undefined {
  return ancestors(from).find((folder) => names.some((name) => sources.has(posix.join(folder, name))));
}

/** A shell command that runs in `folder`, which may be empty. */
export function inFolder(folder: string, command: string): string {
  return folder ? `cd ${shellQuote(folder)} && ${command}` : command;
}

/** The paths below a folder, counted from it. */
export function pathsIn(sources: Sources, folder: string): string[] {
  return folder
    ? sources.paths.flatMap((path) => (path.startsWith(`${folder}/`) ? path.slice(folder.length + 1) : []))
    : [...sources.paths];
}
