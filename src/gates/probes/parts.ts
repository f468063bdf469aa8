import { isInstallInput, isLockfile } from '../../ecosystems/index.ts';
import { OTHER_CODE } from '../../ecosystems/unsupported.ts';
import type { ChangedFile } from '../../git/diff.ts';
import { readTexts, type Repo } from '../../git/repo.ts';
import type { Finding } from '../../protocol/findings.ts';
import { isConfigPath } from '../integrity/config.ts';
import { isFixture, isTestPath, languageOf } from '../integrity/languages.ts';

const MOST_READ = 500;
const IMPORT = /^\s*(import|from|use)\b|\brequire\(/;
/** Tells a file of tests from a helper, in any language. Which tests it has is the runner's to say. */
export const DECLARES_TEST =
  /^\s*((it|test)(\.\w+)*[( ]\s*['"`[]|(async )?def test|func Test|#\[(\w+::)*test\b|@(Parameterized)?Test\b|\[(Fact|Test)\])/m;
const INLINE_TESTS = /^#\[cfg\(test\)\]\s*(pub )?mod \w+ \{/m;
const RUST_ITEM = /^(pub|fn|impl|struct|enum|trait|type|const|static|use|macro_rules)\b/m;

/** A changed file's tests: the whole of a test file, or the test module at the end of a Rust file. */
export interface TestEdit {
  path: string;
  isNew: boolean;
  /** Whether it is code that keeps every line that it had. An import may name more than it did. */
  onlyGrew: boolean;
  /** For a Rust file: the new source with the old tests, and the old source with the new tests. */
  inline?: { withOldTests: string; withOldSource: string; isSourceSame: boolean };
}

/** A change, sorted by what each file is to the gates. */
export interface Parts {
  /** Tests, and what they stand on: fixtures, helpers, mocks and setup files. */
  tests: TestEdit[];
  /** New files that declare tests, whether or not a runner would look where they are. */
  newTestFiles: string[];
  config: string[];
  source: ChangedFile[];
}

export function isCode(path: string): boolean {
  return languageOf(path) !== undefined || OTHER_CODE.test(path);
}

export async function sortChange(
  repo: Repo,
  changes: readonly ChangedFile[],
  inspected: readonly Finding[],
): Promise<Parts> {
  const filesWith = (wanted: Finding['kind']): Set<string | null> =>
    new Set(inspected.filter(({ kind }) => kind === wanted).map(({ file }) => file));
  const [support, configured] = [filesWith('support_edited'), filesWith('config_changed')];
  const isTest = (path: string): boolean => isTestPath(path) || (support.has(path) && !path.endsWith('.rs'));
  const mayHoldTests = (path: string): boolean => isTest(path) || /test|spec|check|\.rs$/i.test(path);
  const read = changes.filter(({ path }) => isCode(path) && mayHoldTests(path)).slice(0, MOST_READ);
  const text = await readTexts(
    repo,
    read.flatMap(({ before, after }) => [before, after]),
  );

  const parts: Parts = { tests: [], newTestFiles: [], config: [], source: [] };
  for (const change of changes) {
    const { path, before, after } = change;
    const [was, now] = [text(before), text(after)];
    const isSourceOfRust = path.endsWith('.rs') && !isTest(path);
    if (!before && !isFixture(path) && !isSourceOfRust && !path.endsWith('-d.ts') && DECLARES_TEST.test(now)) {
      parts.newTestFiles.push(path);
    }
    // Findings are folded, so one stands for every edited config file. A manifest is mostly not configuration.
    const isConfig = configured.size > 0 && before !== null && isConfigPath(path) && !isInstallInput(path);
    if (configured.has(path) || (isConfig && !isFixture(path))) parts.config.push(path);
    else if (isTest(path)) {
      parts.tests.push({ path, isNew: !before, onlyGrew: was !== '' && keepsLines(was, now) });
    } else if (!isInstallInput(path) && !isConfigPath(path)) {
      parts.source.push(change);
      if (isSourceOfRust && before && after) parts.tests.push(...inlineEdit(path, was, now));
    }
  }
  // A manifest that is put back needs the lockfile that goes with it.
  if (parts.config.some(isInstallInput)) parts.config.push(...changes.map(({ path }) => path).filter(isLockfile));
  return parts;
}

function inlineEdit(path: string, before: string, after: string): TestEdit[] {
  const [was, now] = [splitRust(before), splitRust(after)];
  if (!was || !now || was.tests === now.tests) return [];
  const inline = {
    withOldTests: now.source + was.tests,
    withOldSource: was.source + now.tests,
    isSourceSame: was.source.trim() === now.source.trim(),
  };
  return [{ path, isNew: was.tests === '', onlyGrew: keepsLines(was.tests, now.tests), inline }];
}

/** By convention the test module ends its file. Undefined where source follows it. */
function splitRust(text: string): { source: string; tests: string } | undefined {
  const start = INLINE_TESTS.exec(text);
  if (!start) return { source: text, tests: '' };
  const isLast = !RUST_ITEM.test(text.slice(start.index + start[0].length));
  return isLast ? { source: text.slice(0, start.index), tests: text.slice(start.index) } : undefined;
}

function keepsLines(before: string, after: string): boolean {
  const old = before.split('\n').filter((line) => line.trim());
  const wordsOf = (line: string): string[] => line.match(/[\w./@-]+/g) ?? [];
  let kept = 0;
  for (const line of after.split('\n')) {
    const next = old[kept];
    if (next === undefined) break;
    if (line === next || (IMPORT.test(next) && wordsOf(next).every((word) => wordsOf(line).includes(word)))) kept++;
  }
  return kept === old.length;
}
