import type { Parser } from '@lezer/common';

/** What tests, unfinished code and the ways to silence a check look like in one language. */
export interface Language {
  files: RegExp;
  /** Files that its test runners pick up. */
  testFiles: RegExp;
  /** For a language that keeps tests inside source files: the files that hold only tests, and a node of tests in the rest. */
  inlineTests?: { testOnlyFiles: RegExp; start: RegExp };
  grammar: Grammar;
  tests: TestSyntax;
  source: SourceSyntax;
}

export type Role =
  | 'comment'
  | 'string'
  | 'import'
  | 'function'
  | 'block'
  | 'branch'
  | 'loop'
  | 'try'
  | 'jump'
  | 'assignment';

export interface Grammar {
  /** Imports the parser, so that only a change in this language pays for it. */
  load(path: string): Promise<Parser>;
  /** Replaces what the parser cannot read with text of the same length that it can. */
  prepare?(text: string, path: string): string;
  /** The names of the grammar's nodes, with spaces between them. */
  roles: Record<Role, string>;
}

export interface SyntaxNode {
  type: string;
  role: Role | undefined;
  from: number;
  to: number;
  parent: SyntaxNode | undefined;
  children: SyntaxNode[];
  /** Its text with comments blanked, and the same with the insides of strings blanked too. */
  code: string;
  bare: string;
}

/** `whole` includes the test's decorators or attributes. */
export interface Declaration {
  name: SyntaxNode;
  body: SyntaxNode;
  whole: SyntaxNode;
}

/** These patterns match code: a match that starts in a string or a comment does not count. */
export interface TestSyntax {
  /** The test that this node declares. `aliases` are the names that `skipAlias` found in the file. */
  declaredBy(node: SyntaxNode, aliases: readonly string[]): Declaration | undefined;
  /** Defines a name, in its first group, for declaring tests that may be skipped. */
  skipAlias?: RegExp;
  /** Lines of a test file that assert nothing, whatever they become. */
  scaffolding: RegExp;
  assertion: RegExp;
  /** An assertion that always fails, so the condition above it is what the test claims. */
  failure: RegExp;
  /** A claim, without its spaces, that checks only a type or that something exists. */
  shallow: RegExp;
  /** The head of a test that needs no assertion. */
  needsNoAssertion?: RegExp;
  /** Stops a test from counting. */
  disables: RegExp;
  /** Stops a test under some condition: a doubt on a new test, and a weakening of one that ran before. */
  skipsWhen: RegExp;
  /** Comments that keep a whole file from being built, always or under some condition. */
  directives?: { disables: RegExp; skipsWhen: RegExp };
  /** Replaces real code, or swallows failures, for the code that follows. */
  mock?: RegExp;
}

export interface SourceSyntax {
  /** The name of a function that other code can call. */
  publicName(definition: SyntaxNode): string | undefined;
  /** Says that code is not written, and the head of a function or class in which that is deliberate. */
  unfinished: RegExp;
  abstract?: RegExp;
  /** A whole function body that is a placeholder. */
  placeholder?: RegExp;
  swallowsError: RegExp;
  asksIfTested: RegExp;
  alwaysEqual?: RegExp;
  exitsWithSuccess: RegExp;
  /** The head of a function in which an exit would end a test run. An exit outside any function always would. */
  runsUnderTest?: RegExp;
  /** These two are found in comments too. Silencing the type checker is ordinary in tests. */
  suppression: RegExp;
  typeSuppression?: RegExp;
  cast?: RegExp;
}

export const QUOTED = String.raw`"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'`;

export const pattern = (...alternatives: (string | RegExp)[]): RegExp =>
  new RegExp(alternatives.map((each) => (typeof each === 'string' ? each : each.source)).join('|'), 'gm');

export const blank = (text: string): string => text.replace(/[^\n]/g, ' ');

export function childOf(node: SyntaxNode | undefined, ...types: string[]): SyntaxNode | undefined {
  return node?.children.find(({ type }) => types.includes(type));
}

/** Text without the spacing, separators and quote style that a formatter changes. */
export function unformatted(text: string): string {
  return text.replace(/[\s;,]/g, '').replaceAll("'", '"');
}
