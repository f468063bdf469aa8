import { posix } from 'node:path';
import picomatch from 'picomatch';
import { ancestors, pathsIn, type Sources } from './sources.ts';

/** How an ecosystem keeps many packages in one repository. */
export interface Monorepos {
  /** The names of the files whose text `find` needs. */
  reads: RegExp;
  /** The monorepo that `sources.folder` is the root of, or is in. */
  find(sources: Sources): Monorepo | undefined;
}

export interface Monorepo {
  root: string;
  members: Member[];
  /**
   * A command that runs in `folder`, for only the selected packages. Empty if it has nothing to do for them; undefined if
   * that cannot be said with certainty. Absent where each member is a project with gates of its own.
   */
  narrow?: (command: string, folder: string, selection: Selection) => string | undefined;
}

/** One package of a monorepo. */
export interface Member {
  name: string;
  /** From the repository's root. */
  folder: string;
  /** The folders of the members that it declares a need for. */
  needs: string[];
  /** Names by which a sibling's code can import it without declaring so. */
  importedAs: string[];
}

/** Members, by their folders. */
export interface Selection {
  /** Those that changed, and all that depend on them. */
  checked: ReadonlySet<string>;
  /** The same, with all that they need. */
  built: ReadonlySet<string>;
  /** The changed files. */
  files: readonly string[];
  /** True if no shared config or helper uses a checked package. One that did could carry the change to every package. */
  isContained?: boolean;
}

/** The folders below `root` that have a manifest and match the globs, in the globs' order. "!" excludes. */
export function foldersMatching(sources: Sources, root: string, manifest: string, globs: readonly string[]): string[] {
  const folders = pathsIn(sources, root)
    .filter((path) => path.endsWith(`/${manifest}`) && !/(^|\/)node_modules\//.test(path))
    .map((path) => posix.dirname(path))
    .toSorted((a, b) => a.localeCompare(b, 'en'));
  const matching = (glob: string): string[] => {
    const isMatch = picomatch(posix.join(glob, manifest));
    return folders.filter((folder) => isMatch(`${folder}/${manifest}`));
  };
  const excluded = new Set(globs.flatMap((glob) => (glob.startsWith('!') ? matching(glob.slice(1)) : [])));
  return [...new Set(globs.flatMap((glob) => (glob.startsWith('!') ? [] : matching(glob))))]
    .filter((folder) => !excluded.has(folder))
    .map((folder) => posix.join(root, folder));
}

/** The innermost member that holds a path. */
export function memberOf<M extends Member>(members: readonly M[], path: string): M | undefined {
  const above = ancestors(path);
  // The root's files, such as the lockfile, are everyone's, even where the root is a package too.
  return members
    .filter(({ folder }) => folder !== '' && above.includes(folder))
    .toSorted((a, b) => b.folder.length - a.folder.length)[0];
}

export function stringsIn(list: unknown): string[] {
  return [list].flat().filter((item) => typeof item === 'string');
}
