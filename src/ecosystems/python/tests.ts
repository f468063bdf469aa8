import { type Language, pattern, QUOTED } from '../language.ts';

export const tests: Language = {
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
};
