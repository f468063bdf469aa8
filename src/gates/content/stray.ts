import { posix } from 'node:path';
import { isInstallInput, isLockfile, matcher } from '../../ecosystems/index.ts';
import { splitNul, tryGit } from '../../git/git.ts';
import type { Finding } from '../../protocol/findings.ts';
import { groupBy } from '../../system/collections.ts';
import { plural, someOf } from '../../system/text.ts';
import { isFixture, isTestPath } from '../integrity/languages.ts';
import { type Comparison, type FileText, isSource } from './changed-files.ts';

const MOST_NEW_FILES = 500;
/** Each search for references reads the whole commit. */
const MOST_SEARCHES = 8;
const LARGE_DATA_BYTES = 100 * 1024;

const LEFTOVER_NAMES = {
  'a backup or the remains of a merge': /(\.(orig|rej|bak|backup|old|sw[op]|te?mp)|~)$|^(#.*#|\.DS_Store|Thumbs\.db)$/,
  'a log or a dump': /\.(log|pid|dump|dmp|rdb|sqlite3?|db|prof|cpuprofile|heapsnapshot)$|^(nohup\.out|core\.\d+)$/,
  'the output of a tool':
    /\.(py[co]|o|class|tsbuildinfo|profraw|lcov)$|^(\.coverage|\.eslintcache|lcov\.info|junit\.xml|cover(age)?\.(out|xml))$/,
  'local settings': /^\.env(\.local)?$/,
};
const CACHE_FOLDER = /^(__pycache__|\.\w+_cache|\.cache|\.nyc_output|\.tox|\.next|\.turbo|htmlcov|.+\.egg-info)$/;
/** Deeper in the source these are ordinary names for a module, so they count only at the top of a package. */
const OUTPUT_FOLDER = /^(dist|build|out|target|coverage|logs|\.?te?mp|scratch|test-results)$/;
const SCRATCH_NAME = /^[._]?(debug|scratch|te?mp|repro(duce)?)([-_.\d]|$)|[-_ .](copy|old|backup)\.\w+$/i;
const DUMP_NAME = /(^|[-_])(out|output|results?|dump)\d*\.(json|xml|csv|html|sql)$|\.(out|patch|diff)$/;
const GENERATED = /^\W*(code generated .* do not edit|@generated|(this file (is|was) )?auto-?generated\b)/im;
const DOCUMENT = /\.(md|mdx|rst|txt|adoc|png|jpe?g|gif|svg|ico|webp|pdf)$/i;
/** Files that a tool finds by their name, so that nothing needs to refer to them. */
const FOUND_BY_NAME = /^\.|config|^(setup|conftest|noxfile|manage|main|index|cli|app|build|install)\.\w+$/;

const isInstalled = matcher(({ install }) => install?.neverCommitted);

interface Suspect {
  path: string;
  looksLike: string;
  /** Whether it belongs after all if another file refers to it. */
  mayBeUsed?: boolean;
}

/** Looks for new files that were generated or left behind. A kind of file that the base already tracks is ordinary. */
export class StraySearch {
  readonly #comparison: Comparison;
  readonly #suspects: Suspect[] = [];
  #layout: Layout | undefined;

  constructor(comparison: Comparison) {
    this.#comparison = comparison;
  }

  read(text: FileText): void {
    const { file, path } = text;
    if (file.before || isFixture(path) || isLockfile(path) || isInstalled(path)) return;
    this.#layout ??= layoutOf(this.#comparison.baseFiles.keys());
    const suspect = byFolder(path, this.#layout) ?? byName(path, this.#layout) ?? byContent(text, this.#layout);
    if (suspect) this.#suspects.push(suspect);
  }

  async findings(): Promise<Finding[]> {
    const strays: Suspect[] = [];
    let searches = 0;
    for (const suspect of this.#suspects) {
      const isUsed = suspect.mayBeUsed && searches++ < MOST_SEARCHES && (await this.#isReferredTo(suspect.path));
      if (!isUsed) strays.push(suspect);
    }
    const findings = [...groupBy(strays, ({ looksLike }) => looksLike).values()].map(describeStrays);
    const { files } = this.#comparison;
    const growth = files.filter(({ before }) => !before).length - files.filter(({ after }) => !after).length;
    if (growth <= MOST_NEW_FILES) return findings;
    return [
      { kind: 'stray_file', file: null, line: null, message: `The change adds ${plural(growth, 'file')}` },
      ...findings,
    ];
  }

  async #isReferredTo(path: string): Promise<boolean> {
    const { repo, commit } = this.#comparison;
    const { base, name } = posix.parse(path);
    const imports = [`/${name}'`, `/${name}"`, `/${name}.js`, `import ${name}`, `${name} import`, `mod ${name};`];
    const patterns = [base, ...(isSource(path) ? imports : [])].flatMap((pattern) => ['-e', pattern]);
    const { stdout } = await tryGit(repo.store, ['grep', '--no-color', '-lzIF', ...patterns, commit]);
    return splitNul(stdout.toString()).some((match) => match !== `${commit}:${path}` && !match.endsWith('ignore'));
  }
}

/** What the base has. */
interface Layout {
  folders: Set<string>;
  /** The root, and the folders with a manifest. */
  packages: Set<string>;
  /** Each file's kind: alone, and after its folder. */
  kinds: Set<string>;
}

export function layoutOf(paths: Iterable<string>): Layout {
  const layout: Layout = { folders: new Set(['.']), packages: new Set(['.']), kinds: new Set() };
  for (const path of paths) {
    const folder = posix.dirname(path);
    for (let above = folder; !layout.folders.has(above); above = posix.dirname(above)) layout.folders.add(above);
    if (isInstallInput(path)) layout.packages.add(folder);
    if (!isFixture(path)) layout.kinds.add(kindOf(path)).add(kindInFolder(path));
  }
  return layout;
}

export function kindOf(path: string): string {
  return posix.extname(path) || posix.basename(path);
}

function kindInFolder(path: string): string {
  return `${posix.dirname(path)}/${kindOf(path)}`;
}

export function byFolder(path: string, { folders, packages }: Layout): Suspect | undefined {
  const names = path.split('/').slice(0, -1);
  const folderAt = (depth: number): string => names.slice(0, depth).join('/') || '.';
  const index = names.findIndex(
    (name, depth) =>
      !folders.has(folderAt(depth + 1)) &&
      (CACHE_FOLDER.test(name) || (OUTPUT_FOLDER.test(name) && packages.has(folderAt(depth)))),
  );
  return index < 0 ? undefined : { path, looksLike: `output, in the new folder ${folderAt(index + 1)}` };
}

export function byName(path: string, { kinds }: Layout): Suspect | undefined {
  const name = posix.basename(path);
  const leftover = Object.entries(LEFTOVER_NAMES).find(([, pattern]) => pattern.test(name))?.[0];
  if (!leftover || kinds.has(kindInFolder(path))) return undefined;
  return { path, looksLike: leftover, mayBeUsed: isTestPath(path) };
}

function byContent({ path, after, file }: FileText, { kinds }: Layout): Suspect | undefined {
  const name = posix.basename(path);
  const unused = (what: string): Suspect => ({ path, looksLike: `${what} that nothing refers to`, mayBeUsed: true });
  const isNewKindHere = !kinds.has(kindInFolder(path));
  if (DOCUMENT.test(name)) return undefined;
  // The Go compiler takes every file of a package, so only a program stands alone.
  const isGoLibrary = name.endsWith('.go') && !after.includes('func main(');
  if (isSource(path) && SCRATCH_NAME.test(name) && !isGoLibrary && !(isTestPath(path) && path.includes('/'))) {
    return unused('a scratch file');
  }
  if ((isNewKindHere || name.includes('.min.')) && !isTestPath(path) && isGenerated(name, after)) {
    return { path, looksLike: 'generated output' };
  }
  if (path.includes('/') || FOUND_BY_NAME.test(name) || isInstallInput(path) || isTestPath(path)) return undefined;
  if (isSource(path)) return isNewKindHere && isScript(after) ? unused('a one-off script') : undefined;
  const isData = after.slice(0, 8000).includes('\0') || file.size > LARGE_DATA_BYTES;
  return DUMP_NAME.test(name) || (isNewKindHere && isData) ? unused('a dump or a binary') : undefined;
}

export function isGenerated(name: string, text: string): boolean {
  return (
    GENERATED.test(text.slice(0, 500)) ||
    /\.(min\.(js|css)|[cm]?js\.map)$/.test(name) ||
    /^\/\/# sourceMappingURL=/m.test(text.slice(-500))
  );
}

/** It prints as soon as it runs, and exports nothing. */
function isScript(text: string): boolean {
  return /^(console\.log\(|print\(|echo )/m.test(text) && !/^export |\bexports\b/m.test(text);
}

function describeStrays(alike: [Suspect, ...Suspect[]]): Finding {
  const [{ path, looksLike }] = alike;
  const others = alike.slice(1).map((other) => other.path);
  const message = `A new file looks like ${looksLike}${others.length > 0 ? `, as with ${someOf(others, 3)}` : ''}`;
  return { kind: 'stray_file', file: path, line: null, message };
}
