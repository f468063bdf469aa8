import { gather } from '../../ecosystems/index.ts';
import type { Language } from '../../ecosystems/language.ts';
import { OTHER_TESTS } from '../../ecosystems/unsupported.ts';

const LANGUAGES = gather(({ tests }) => tests);
/** Helpers, mocks, setup files and golden files that are known by name, wherever they are. */
const SUPPORT =
  /(^|\/)(test[-_]?(utils?|helpers?|support|setup)|setup[-_]?tests?|(jest|vitest|mocha)[.-]setup)[./]|(^|\/)goldens?\/|[._](mocks?|fixtures?)\.\w+$|\.golden$/i;

export function languageOf(path: string): Language | undefined {
  return LANGUAGES.find(({ files }) => files.test(path));
}

/** Whether a file belongs to the tests: a test, a helper, a fixture or a snapshot. */
export function isTestPath(path: string): boolean {
  const isInTestFolder = /(^|\/)(_*(tests?|specs?|snapshots|fixtures|mocks)_*|testdata)\/|\.snap$/.test(path);
  const language = languageOf(path);
  return (
    isInTestFolder ||
    SUPPORT.test(path) ||
    OTHER_TESTS.files.test(path) ||
    (language !== undefined && !language.inlineTests && language.testFiles.test(path))
  );
}

/** Data for tests, which may hold tests, packages and configuration that nothing runs. */
export function isFixture(path: string): boolean {
  return /(^|\/)(_*fixtures?_*|testdata)\//.test(path);
}

/** Code that serves developers, and that the product does not ship. */
export function isTooling(path: string): boolean {
  return /(^|\/)(scripts?|tools?|examples?|docs?|bench\w*|vendor|third_party|\.\w+)\/|\.config\.\w+$|(^|\/)(setup\.py|noxfile\.py|build\.rs)$|\.(d\.[cm]?ts|pyi|min\.js)$/.test(
    path,
  );
}
