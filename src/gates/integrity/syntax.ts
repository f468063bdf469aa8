import { setImmediate } from 'node:timers/promises';
import { blank, type Language, type Role, type SyntaxNode } from '../../ecosystems/language.ts';
import { type Edit, type Occurrence, occurrences } from './edits.ts';
import { isFixture, isTestPath, languageOf } from './languages.ts';

/** The parsers read about a megabyte a second, and a tree takes some fifty times the memory of its text. */
const MOST_IN_FILE = 400_000;
const MOST_IN_CHANGE = 4_000_000;

/** One side of a changed file. `code` and `bare` are as a node's are, so all three texts have the same offsets. */
export interface Parsed {
  file: string;
  language: Language;
  text: string;
  code: string;
  bare: string;
  lineStarts: number[];
  root: SyntaxNode;
  /** Parents come before their children. */
  nodes: SyntaxNode[];
  /** The nodes that are test code: the root of a test file, or the test modules of a source file. */
  testParts: SyntaxNode[];
}

export interface ParsedEdit {
  edit: Edit;
  before: Parsed;
  after: Parsed;
}

export interface Mark extends Occurrence {
  source: Parsed;
  at: number;
}

/** Parses the edits that are in a known language and within the bounds, tests first. */
export async function parseEdits(edits: readonly Edit[]): Promise<ParsedEdit[]> {
  const parsed: ParsedEdit[] = [];
  let left = MOST_IN_CHANGE;
  for (const edit of edits.toSorted((a, b) => Number(isTestPath(b.path)) - Number(isTestPath(a.path)))) {
    const { path, before, after } = edit;
    const language = languageOf(path);
    const size = before.length + after.length;
    if (!language || isFixture(path) || Math.max(before.length, after.length) > MOST_IN_FILE || size > left) continue;
    left -= size;
    parsed.push({ edit, before: await parse(path, before, language), after: await parse(path, after, language) });
  }
  return parsed;
}

async function parse(file: string, text: string, language: Language): Promise<Parsed> {
  const { grammar, inlineTests } = language;
  const parser = await grammar.load(file);
  // Parsing is synchronous, so let the agent's timers run between files.
  await setImmediate();
  const roles = new Map(
    Object.entries(grammar.roles).flatMap(([role, types]) =>
      types.split(' ').map((type) => [type, role as Role] as const),
    ),
  );
  const texts = { code: text, bare: text };
  const root = new TreeNode(texts, 'File', 'block', { from: 0, to: text.length }, undefined);
  const nodes: SyntaxNode[] = [];
  let open: SyntaxNode = root;
  parser.parse(grammar.prepare?.(text, file) ?? text).iterate({
    enter(cursor) {
      if (cursor.type.isTop) {
        root.type = cursor.name;
        return true;
      }
      const node = new TreeNode(texts, cursor.name, roles.get(cursor.name), cursor, open);
      if (isDocstring(node, text)) node.role = 'comment';
      nodes.push(node);
      if (node.role !== 'comment') open.children.push(node);
      if (node.role === 'comment' || node.role === 'string') return false;
      open = node;
      return true;
    },
    leave() {
      open = open.parent ?? root;
    },
  });
  texts.code = blanked(
    text,
    nodes.filter(({ role }) => role === 'comment'),
  );
  texts.bare = blanked(
    texts.code,
    nodes.filter(({ role }) => role === 'string').map(({ from, to }) => ({ from: from + 1, to: to - 1 })),
  );
  const testParts =
    isTestPath(file) || inlineTests?.testOnlyFiles.test(file)
      ? [root]
      : nodes.filter((node) => inlineTests && isStatement(node) && inlineTests.start.test(node.bare));
  const lineStarts = [0, ...Array.from(text.matchAll(/\n/g), ({ index }) => index + 1)];
  return { file, language, text, ...texts, lineStarts, root, nodes, testParts };
}

interface Span {
  from: number;
  to: number;
}

class TreeNode implements SyntaxNode {
  readonly #texts: { code: string; bare: string };
  type: string;
  role: Role | undefined;
  from: number;
  to: number;
  parent: SyntaxNode | undefined;
  children: SyntaxNode[] = [];

  constructor(
    texts: { code: string; bare: string },
    type: string,
    role: Role | undefined,
    span: Span,
    parent: SyntaxNode | undefined,
  ) {
    this.#texts = texts;
    this.type = type;
    this.role = role;
    this.from = span.from;
    this.to = span.to;
    this.parent = parent;
  }

  get code(): string {
    return this.#texts.code.slice(this.from, this.to);
  }

  get bare(): string {
    return this.#texts.bare.slice(this.from, this.to);
  }
}

function isDocstring({ type, from, to }: SyntaxNode, text: string): boolean {
  return type === 'ExpressionStatement' && /^r?("""|''')[^]*\1$/.test(text.slice(from, to));
}

/** The text with these spans turned to spaces, so that offsets and line numbers stay. */
export function blanked(text: string, spans: readonly Span[]): string {
  let [result, done] = ['', 0];
  for (const { from, to } of spans.toSorted((a, b) => a.from - b.from)) {
    const start = Math.max(from, done);
    if (to <= start) continue;
    result += text.slice(done, start) + blank(text.slice(start, to));
    done = to;
  }
  return result + text.slice(done);
}

/** The matches that start outside any string. Comments are searched only `within` the text. */
export function marksIn(source: Parsed, pattern: RegExp | undefined, within: 'code' | 'text' = 'code'): Mark[] {
  if (!pattern) return [];
  return occurrences(source.file, source[within], pattern)
    .filter(({ match }) => source.bare[match.index] === source.code[match.index])
    .map((found) => ({ ...found, source, at: found.match.index }));
}

export function holds({ from, to }: Span, at: number): boolean {
  return from <= at && at < to;
}

export function isInTests({ testParts }: Parsed, at: number): boolean {
  return testParts.some((part) => holds(part, at));
}

export function isStatement({ parent, type }: SyntaxNode): boolean {
  return parent?.role === 'block' && /^[A-Z]/.test(type);
}

/** A node and those around it, innermost first, up to but without `limit`. */
export function outwards(node: SyntaxNode | undefined, limit?: SyntaxNode): SyntaxNode[] {
  const chain: SyntaxNode[] = [];
  for (let each = node; each && each !== limit; each = each.parent) chain.push(each);
  return chain;
}

/** The innermost node at an offset. */
export function nodeAt(within: SyntaxNode, at: number): SyntaxNode {
  for (let node = within; ;) {
    const child = node.children.find((each) => holds(each, at));
    if (!child) return node;
    node = child;
  }
}

/** A node's code before its first block: a function's signature, or a branch's condition. */
export function headOf(node: SyntaxNode): string {
  const block = node.children.find(({ role }) => role === 'block');
  return node.code.slice(0, block ? block.from - node.from : 200);
}

export function placeOf({ file, lineStarts }: Parsed, at: number): { file: string; line: number } {
  return { file, line: lineStarts.findLastIndex((start) => start <= at) + 1 };
}
