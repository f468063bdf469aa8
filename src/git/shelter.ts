import { homedir } from 'node:os';
import { join } from 'node:path';
import { isWithin, statOf } from '../system/files.ts';

/** Where git's drivers run: in a copy of the user's own commit, which no task can write. */
export interface Shelter {
  /** The folder of those copies. */
  copies: string;
  /** The git folder whose HEAD is copied. */
  gitDir: string;
  /** The user's checkouts, which a driver may name by an absolute path. The innermost comes first. */
  roots: string[];
  /** Whether a task can write to those now, ignored files included. */
  isExposed(): boolean;
  /** A commit that git is about to write into them. */
  incoming?: string;
}

/** Matches a path in one of `roots` as shell text may spell it, and captures what follows the root. */
export function pathsIn(roots: readonly string[]): RegExp {
  const home = homedir();
  const spellings = roots
    .flatMap((root) => [
      root,
      ...(isWithin(root, home) ? ['~', '$HOME', '${HOME}'].map((name) => name + root.slice(home.length)) : []),
    ])
    .map((root) => root.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&').replaceAll(' ', String.raw`\\? `));
  return new RegExp(String.raw`(?<![\w./-])(?:${spellings.join('|')})(?![\w.-])(/[^\s'":;&|<>()]*)?`, 'g');
}

/**
 * Makes the paths into the user's checkout relative, so that they lead into the copy. What is in no commit, such as a
 * virtualenv, has no copy, and stays as it is while no task can write to it.
 */
export async function relocate(
  text: string,
  shelter: Shelter,
  exists: (object: string) => Promise<boolean>,
): Promise<string> {
  const isUsersAlone = async (path: string): Promise<boolean> => {
    if (path.startsWith('/.git/')) return true;
    if (shelter.isExposed() || !shelter.roots.some((root) => statOf(join(root, path)))) return false;
    let prefix = '';
    for (const name of path.split('/').filter(Boolean)) {
      prefix = join(prefix, name);
      if (await exists(`HEAD:${prefix}`)) continue;
      return !shelter.incoming || !(await exists(`${shelter.incoming}:${prefix}`));
    }
    return false;
  };
  const pattern = pathsIn(shelter.roots);
  const kept = new Set<string>();
  for (const [whole, path = ''] of text.matchAll(pattern)) if (await isUsersAlone(path)) kept.add(whole);
  return text.replace(pattern, (whole, path: string = '') => (kept.has(whole) ? whole : `.${path}`));
}
