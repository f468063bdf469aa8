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
  /** For a language that keeps tests inside source files: the files that hold only tests, and where tests start in the rest. */
  inlineTests?: { testOnlyFiles: RegExp; start: RegExp };
}

export const SLASH_COMMENTS = String.raw`\/\/.*|\/\*[^]*?\*\/`;
export const QUOTED = String.raw`"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'`;

export const pattern = (...alternatives: string[]): RegExp => new RegExp(alternatives.join('|'), 'gm');

/** Text without the spacing, separators and quote style that a formatter changes. */
export function unformatted(text: string): string {
  return text.replace(/[\s;,]/g, '').replaceAll("'", '"');
}
