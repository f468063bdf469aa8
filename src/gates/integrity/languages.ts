/** What tests, and the ways to silence a check, look like in one language. */
export interface Language {
  files: RegExp;
  /** Files that its test runners pick up. */
  testFiles: RegExp;
  /** Matches strings and comments; a comment is whatever does not start with a quote. */
  tokens: RegExp;
  /** The start of a test, with its `name`. */
  declaration: RegExp;
  /** Lines of a test file that assert nothing, whatever they become. */
  scaffolding: RegExp;
  assertion: RegExp;
  /** Stops a test from counting. Found in code, so not in comments. */
  disables: RegExp;
  /** Stops a test under some condition: ordinary on a new test, and not on one that ran before. */
  skipsWhen: RegExp;
  /** Found in comments too. */
  suppression: RegExp;
}

const SLASH_COMMENTS = String.raw`\/\/.*|\/\*[^]*?\*\/`;
const QUOTED = String.raw`"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'`;
const JS_TEST = String.raw`(?<![\w$.])(?:t\.|Deno\.)?`;
const JS_NAME = String.raw`\(\s*(?<quote>['"\x60])(?<name>(?:(?!\k<quote>)[^\\\n]|\\.)*)\k<quote>`;

const pattern = (...alternatives: string[]): RegExp => new RegExp(alternatives.join('|'), 'gm');

const LANGUAGES: Language[] = [
  {
    files: /\.[cm]?[jt]sx?$|\.(vue|svelte)$/,
    testFiles: /(^|\/)(__tests__|tests?|specs?)\/|(^|[/._-])(test|spec)(-d)?\.[cm]?[jt]sx?$|(^|\/)test-[^/]*$/,
    tokens: pattern(QUOTED, String.raw`\x60(?:[^\x60\\]|\\[^])*\x60`, String.raw`(?<!\\)(?:${SLASH_COMMENTS})`),
    declaration: pattern(
      String.raw`${JS_TEST}[xf]?(?:it|test|specify)(?:\.(?:each|for|skipIf|runIf)(?:<.*>)?[(\x60][^]{0,20000}?[)\x60](?=\()|\.\w+)*${JS_NAME}`,
    ),
    scaffolding: /^\s*(import\b|\} from\b|(const|let|var) .*= require\(|(describe|suite|context)\b|['"]use strict)/,
    assertion: /\b(assert\w*|expect\w*|should|throw|(strict|deep|not)\w*Equal|equal|ok)\b|\bt\.\w+\(/,
    disables: pattern(
      String.raw`\b(?:it|test|describe|suite|context|specify)(?:\.\w+)*(?:\.|\[['"])(?:skip|only|todo|fails|failing|fixme)\b`,
      String.raw`${JS_TEST}(?:x(?:it|test|describe|context|specify)|f(?:it|describe))(?:\.each)?\(\s*['"\x60[]`,
      String.raw`${JS_TEST}(?:it|test|describe|suite)\(\s*(?:${QUOTED})\s*,\s*\{[^{}]*\b(?:skip|todo|only|fails|expectFailure)['"]?\s*:\s*(?:true|['"\x60])`,
      String.raw`(?:=>|function\s*\([^)]*\))\s*\{\s*return\s*(?:;|$)(?!\s*\})`,
      String.raw`\bprocess\.exit\(0?\)|\bif \((?:false|0)\)`,
    ),
    skipsWhen: pattern(
      String.raw`\.(?:skipIf|runIf|todoIf)\(|\b(?:t|this|ctx|context)\.(?:skip|todo)\(`,
      String.raw`${JS_TEST}(?:it|test|describe|suite)\(\s*(?:${QUOTED})\s*,\s*\{[^{}]*\b(?:skip|todo)\s*:\s*(?!false|true|['"\x60\s])`,
    ),
    suppression: pattern(
      String.raw`@ts-(?:ignore|nocheck|expect-error)|\b(?:eslint|oxlint)-disable|\/\* eslint \S|biome-ignore|\b(?:istanbul|[cv]8) ignore`,
    ),
  },
  {
    files: /\.pyi?$/,
    testFiles: /(^|\/)(test[^/]*|[^/]*_test|conftest)\.py$/,
    tokens: pattern(String.raw`[rR]?"""[^]*?"""|[rR]?'''[^]*?'''`, QUOTED, '#.*'),
    declaration: pattern(String.raw`^[ \t]*(?:async )?def (?<name>test\w*)`),
    scaffolding: /^\s*(import\b|from \S+ import\b|class \w+)/,
    assertion: /\b(assert\w*|raises|raise|fail|warns)\b/,
    disables: pattern(
      String.raw`\bmark\.(?:skip|xfail)\b|@(?:unittest\.)?(?:skip|expectedFailure)\b|\b__test__\s*=\s*False`,
      String.raw`^[ \t]*def test\w*\(.*\):\s*return\b|\bif (?:False|0):|\b(?:sys\.|os\._)exit\(0?\)`,
      String.raw`\bcollect_ignore|\bdef (?:pytest_(?:ignore_collect|collection_modifyitems|runtest_\w+|sessionfinish|pyfunc_call)|load_tests)\b`,
    ),
    skipsWhen: pattern(
      String.raw`\bmark\.skipif\b|\bskip(?:If|Unless|Test)\(|\bSkipTest\b|\bpytest\.(?:skip|xfail|importorskip)\(`,
    ),
    suppression: pattern(
      String.raw`#\s*(?:noqa|type:\s*ignore|(?:mypy|ruff|flake8):\s*(?:ignore|noqa|disable)|pylint:\s*disable|pyright:\s*ignore|pragma:\s*no cover)`,
    ),
  },
  {
    files: /\.go$/,
    testFiles: /_test\.go$/,
    tokens: pattern(QUOTED, String.raw`\x60[^\x60]*\x60`, String.raw`\/\/(?!go:build| \+build).*|\/\*[^]*?\*\/`),
    declaration: pattern(String.raw`^func (?<name>(?:Test|Fuzz|Example)(?![a-z])\w*)`),
    scaffolding: /^\s*(package\b|import\b|(\w+ )?"[^"]*"$)/,
    assertion: /\b(t\.(Error|Fatal|Fail|Run)\w*|assert\w*|require|check\w*|panic)\b|\w\(t[,)]/,
    disables: pattern(
      String.raw`^func Test\w*\(.*\{\s*(?:return\b|t\.Skip)|\bos\.Exit\(0\)|\bif false\b|^\/\/(?:go:build| \+build) ignore`,
    ),
    skipsWhen: pattern(String.raw`\b[tbf]\.Skip(?:f|Now)?\(|^\/\/(?:go:build| \+build) (?!ignore)`),
    suppression: pattern(String.raw`\/\/\s*(?:nolint|lint:(?:file-)?ignore)`),
  },
  {
    files: /\.rs$/,
    // Rust keeps unit tests in the files that they test.
    testFiles: /\.rs$/,
    tokens: pattern(String.raw`"(?:[^"\\]|\\[^])*"|'(?:[^'\\\n]|\\.)'`, SLASH_COMMENTS),
    declaration: pattern(
      String.raw`#\[(?:\w+::)*test\b[^\]]*\](?:\s*#\[[^\]]*\])*\s*(?:pub )?(?:async )?fn (?<name>\w+)`,
    ),
    scaffolding: /^\s*(use\b|mod\b)/,
    assertion: /\b(assert\w*|panic|unwrap\w*|expect)\b|\?;/,
    disables: pattern(
      String.raw`#\[ignore\b|#\[cfg\((?:any\(\)|false|FALSE)\)\]|#\[test\]\s*fn \w+\(\)\s*\{\s*return\b`,
    ),
    skipsWhen: pattern(String.raw`#\[should_panic|#\[cfg_attr\(.*\bignore\b`),
    suppression: pattern(String.raw`#!?\[(?:allow|expect)\(`),
  },
];

export function languageOf(path: string): Language | undefined {
  return LANGUAGES.find(({ files }) => files.test(path));
}

/** Whether a file belongs to the tests: a test, a helper, a fixture or a snapshot. */
export function isTestPath(path: string): boolean {
  const isInTestFolder = /(^|\/)(_*(tests?|specs?|snapshots|fixtures|mocks)_*|testdata)\/|\.snap$/.test(path);
  return isInTestFolder || (!path.endsWith('.rs') && (languageOf(path)?.testFiles.test(path) ?? false));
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
