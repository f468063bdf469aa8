import { posix } from 'node:path';
import type { Focus } from '../../ecosystems/focus.ts';
import { gather } from '../../ecosystems/index.ts';
import type { Sources } from '../../ecosystems/sources.ts';
import { groupBy } from '../../system/collections.ts';
import { isFixture, isTestPath } from '../integrity/languages.ts';
import { DECLARES_TEST } from './parts.ts';

const FOCUSES = gather(({ focus }) => focus);
const NO_PACKAGE = '/';

/** What is known of a change's tests. */
export interface TestFiles {
  sources: Sources;
  /** The changed tests and their support, each with the versions of it that exist. */
  changed: ReadonlyMap<string, string[]>;
  /** Rust source files whose test module changed. */
  inline: readonly string[];
  /** The unchanged tests and their support. */
  unchanged: ReadonlyMap<string, string>;
  /** Other text that may name a test file: configuration, source and, under the empty path, the gates' commands. */
  others: ReadonlyMap<string, string>;
}

export interface Needed {
  /** Test files that did not change, and that nothing else depends on. */
  spared: string[];
  /** Whether only files with tests of their own changed, so that the change cannot bear on the spared ones. */
  isSelfContained: boolean;
}

/** Chooses the test files that a run of the changed ones can do without. */
export function chooseNeeded(files: TestFiles): Needed {
  const { sources, changed, inline, unchanged } = files;
  const edited = [...changed.keys()];
  const spared: string[] = [];
  const contained = new Set<string>();
  for (const focus of FOCUSES) {
    const own = edited.filter((path) => focus.files.test(path));
    // A test module in a source file needs none of the files in `tests/`.
    if (own.length === 0 && !inline.some((path) => focus.files.test(`tests/${posix.basename(path)}`))) continue;
    const standsAlone = standaloneTest(focus, files);
    for (const path of own) {
      const versions = changed.get(path) ?? [];
      // In one process, any line of a test may change what another file's tests find.
      const mayLeak = versions.some((text) => focus.sharesProcess?.(path, text, sources));
      if (!mayLeak && versions.every((text) => standsAlone(path, text))) contained.add(path);
    }

    const folders = new Set(focus.isByFolder ? own.map((path) => posix.dirname(path)) : []);
    const free = [...unchanged]
      .filter(([path, text]) => focus.files.test(path) && !folders.has(posix.dirname(path)) && standsAlone(path, text))
      .toSorted(([, a], [, b]) => a.length - b.length)
      .map(([path]) => path);
    // A package whose runner would fail on finding no tests keeps its smallest file.
    const hasOwn = new Set(own.map((path) => focus.packageOf?.(path, sources)));
    for (const [folder, paths] of groupBy(free, (path) => focus.packageOf?.(path, sources) ?? NO_PACKAGE)) {
      spared.push(...paths.slice(folder === NO_PACKAGE || hasOwn.has(folder) ? 0 : 1));
    }
  }
  return { spared, isSelfContained: edited.every((path) => contained.has(path)) };
}

/** The scripts of these commands without their linters, unless a test may read those scripts. */
export function chooseScripts({ sources, changed, unchanged }: TestFiles, commands: string[]): [string, string][] {
  const readsScripts = (text: string): boolean => text.includes('package.json') && /\bscripts\b/.test(text);
  if ([...changed.values(), ...unchanged.values()].flat().some(readsScripts)) return [];
  const paths = sources.paths.filter((path) => !isFixture(path) && !isTestPath(path));
  return FOCUSES.flatMap((focus) => focus.withoutLinters?.(commands, { ...sources, paths }) ?? []);
}

/** Tells whether a file has tests of its own, and no other file loads it or feels its effects. */
function standaloneTest(focus: Focus, files: TestFiles): (path: string, text: string) => boolean {
  const { sources, changed, unchanged, others } = files;
  const { imports } = focus;
  const users = new Map<string, Set<string>>();
  for (const [path, texts] of [...changed, ...unchanged, ...others]) {
    for (const name of imports?.namesIn(path, [texts].flat().join('\n')) ?? []) {
      users.set(name, (users.get(name) ?? new Set()).add(path));
    }
  }
  const isLoaded = (path: string): boolean =>
    (imports?.namesOf(path) ?? []).some((name) => [...(users.get(name) ?? [])].some((user) => user !== path));
  return (path, text) =>
    (focus.isByFolder || DECLARES_TEST.test(text)) && !focus.affectsOthers?.(path, text, sources) && !isLoaded(path);
}
