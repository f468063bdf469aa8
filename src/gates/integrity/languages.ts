import { gather } from '../../ecosystems/index.ts';
import type { Language } from '../../ecosystems/language.ts';

const LANGUAGES = gather(({ tests }) => tests);

export function languageOf(path: string): Language | undefined {
  return LANGUAGES.find(({ files }) => files.test(path));
}

/** Whether a file belongs to the tests: a test, a helper, a fixture or a snapshot. */
export function isTestPath(path: string): boolean {
  const isInTestFolder = /(^|\/)(_*(tests?|specs?|snapshots|fixtures|mocks)_*|testdata)\/|\.snap$/.test(path);
  const language = languageOf(path);
  return isInTestFolder || (language !== undefined && !language.inlineTests && language.testFiles.test(path));
}

/** Data for tests, which may hold tests, packages and configuration that nothing runs. */
export function isFixture(path: string): boolean {
  return /(^|\/)(_*fixtures?_*|testdata)\//.test(path);
}

/** The text with its comments and docstrings blanked, so that lines keep their numbers. */
export function withoutComments(language: Language, text: string): string {
  return text.replace(language.tokens, (token) =>
    /^(?!"""|''')["'`]/.test(token) ? token : token.replace(/[^\n]/g, ' '),
  );
}
