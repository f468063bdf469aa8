import { posix } from 'node:path';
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
