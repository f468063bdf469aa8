import { posix } from 'node:path';

/** Rewrites the file paths in a gate's output. */
export type RewritePaths = (text: string) => string;

const RELATIVE_FILE = /(?<![\w@./-])[\w@.][\w@./-]*\.\w+/g;

/** Makes absolute paths count from the repository's root, so that output is the same in every workspace. */
export function withoutTree(tree: string): RewritePaths {
  return (text) => text.replaceAll(`${tree}/`, '');
}

/**
 * The same for a gate with a `cwd`, whose tools name files from there. Each name that is one of the commit's `files`
 * is made to count from the task's folder, as it does for any other gate.
 */
export function fromTaskFolder(
  tree: string,
  taskFolder: string,
  cwd: string,
  files: ReadonlyMap<string, string>,
): RewritePaths {
  const rebase = (path: string): string =>
    files.has(posix.join(taskFolder, cwd, path)) ? posix.join(cwd, path) : path;
  return (text) => withoutTree(tree)(text.replace(RELATIVE_FILE, rebase));
}
