import type { Sources } from './sources.ts';

/**
 * How to run only some test files. A gate is focused by leaving the other files out of the tree, and not by changing
 * its command. So it runs what is left exactly as it always does, behind any script, Makefile or wrapper.
 */
export interface Focus {
  /** The paths of files that may hold tests of their own. */
  files: RegExp;
  /** Whether the file can set up something that tests in other files see, as a global hook does. */
  affectsOthers?(path: string, text: string, sources: Sources): boolean;
  /** Whether other files' tests may run in its process, and so see what one of its tests patches. */
  sharesProcess?(path: string, text: string, sources: Sources): boolean;
  /** Set where a folder's test files are compiled together, and so are kept or left out together. */
  isByFolder?: boolean;
  /** The names by which other files can load this one, and the names that a file's text may load. */
  imports?: { namesOf(path: string): string[]; namesIn(path: string, text: string): string[] };
  /** The file's package, if the runner may fail on finding no tests there. */
  packageOf?(path: string, sources: Sources): string | undefined;
  /** Whether a command that runs in `sources.folder` is known to check types and write nothing that tests need. */
  onlyChecksTypes?(command: string, sources: Sources): boolean;
  /** New text for the files that make these commands run a linter beside the tests. */
  withoutLinters?(commands: readonly string[], sources: Sources): [path: string, text: string][];
}
