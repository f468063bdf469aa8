import { type Language, pattern, QUOTED } from '../language.ts';

export const tests: Language = {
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
};
