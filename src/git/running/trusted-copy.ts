import { homedir } from 'node:os';
import { join } from 'node:path';
import { isWithin, statOf } from '../../system/files.ts';

/**
 * Where git's drivers (filters, merge drivers and diff programs) run: a copy of the files of the user's HEAD, which no
 * task can write to. A driver that calls a script of the repository thus runs the user's version, not the task's.
 */
export interface TrustedCopy {
  /** The folder that holds such copies. */
  copies: string;
  /** The git folder whose HEAD is copied. */
  gitDir: string;
  /** The user's checkouts, which a driver may name by an absolute path. The innermost comes first. */
  roots: string[];
  /** Whether an in-place task can write to those checkouts now, ignored files included. */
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
    .map((root) =>
      root
        .split(' ')
        .map((word) => RegExp.escape(word))
        .join(String.raw`\\? `),
    );
  return new RegExp(String.raw`(?<![\w./-])(?:${spellings.join('|')})(?![\w.-])(/[^\s'":;&|<>()]*)?`, 'g');
}

/**
 * Makes the paths into the user's checkout relative, so that they lead into the copy. A path that is in no commit,
 * such as a virtualenv's, is not in the copy. It stays absolute as long as no task can write to it.
 */
export async function relocate(
  text: string,
  trustedCopy: TrustedCopy,
  exists: (object: string) => Promise<boolean>,
): Promise<string> {
  const isSafeToKeep = async (path: string): Promise<boolean> => {
    if (path.startsWith('/.git/')) return true;
    if (trustedCopy.isExposed() || !trustedCopy.roots.some((root) => statOf(join(root, path)))) return false;
    let prefix = '';
    for (const name of path.split('/').filter(Boolean)) {
      prefix = join(prefix, name);
      if (await exists(`HEAD:${prefix}`)) continue;
      return !trustedCopy.incoming || !(await exists(`${trustedCopy.incoming}:${prefix}`));
    }
    return false;
  };
  const pattern = pathsIn(trustedCopy.roots);
  const kept = new Set<string>();
  for (const [whole, path = ''] of text.matchAll(pattern)) if (await isSafeToKeep(path)) kept.add(whole);
  return text.replace(pattern, (whole, path: string = '') => (kept.has(whole) ? whole : `.${path}`));
}
