import { dirname } from 'node:path';
import { isWithin, statOf } from '../system/files.ts';

/**
 * Whether `path` is a symbolic link, or lies beyond one, inside `tree`. intray itself is not in the sandbox, so a link
 * that a task planted must not lead its reads and writes elsewhere.
 */
export function isLinked(tree: string, path: string): boolean {
  return path !== tree && isWithin(path, tree) && (isLinked(tree, dirname(path)) || !!statOf(path)?.isSymbolicLink());
}
