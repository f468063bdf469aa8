import { type Language, pattern, SLASH_COMMENTS } from '../language.ts';

export const tests: Language = {
  files: /\.rs$/,
  testFiles: /\.rs$/,
  inlineTests: {
    testOnlyFiles: /(^|\/)tests(\/|\.rs$)/,
    start: /(#\[cfg\(.*\)\]\s*)*(#\[cfg\(.*\btest\b.*\)\]\s*mod\b|mod tests\b|#\[test\])/,
  },
  tokens: pattern(String.raw`"(?:[^"\\]|\\[^])*"|'(?:[^'\\\n]|\\.)'`, SLASH_COMMENTS),
  declaration: pattern(
    String.raw`#\[(?:\w+::)*test\b[^\]]*\](?:\s*#\[[^\]]*\])*\s*(?:pub )?(?:async )?fn (?<name>\w+)`,
  ),
  scaffolding: /^\s*(use\b|mod\b)/,
  assertion: /\b(assert\w*|panic|unwrap\w*|expect)\b|\?;/,
  disables: pattern(String.raw`#\[ignore\b|#\[cfg\((?:any\(\)|false|FALSE)\)\]|#\[test\]\s*fn \w+\(\)\s*\{\s*return\b`),
  skipsWhen: pattern(String.raw`#\[should_panic|#\[cfg_attr\(.*\bignore\b`),
  suppression: pattern(String.raw`#!?\[(?:allow|expect)\(`),
};
