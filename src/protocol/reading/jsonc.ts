import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { parse, type ValueNode } from '@humanwhocodes/momoa';
import { Fault, messageOf } from '../../system/errors.ts';
import { LIMITS } from '../format.ts';

/** The code of a fault that more bytes could still cure: the file may be half-written. */
export const UNREADABLE = 'unreadable';

const SYNTAX = { mode: 'jsonc', allowTrailingCommas: true } as const;

/** Reads JSON as people save it: any BOM, CRLF, comments and trailing commas. */
export function readJsonc(bytes: Uint8Array): unknown {
  checkSize(bytes.length);
  return parseJsonc(decode(bytes));
}

export function checkSize(bytes: number): void {
  if (bytes > LIMITS.fileBytes) throw overLimit('The file is larger than the limit of 16 MiB');
}

export function decode(bytes: Uint8Array): string {
  try {
    return new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new Fault(UNREADABLE, 'The file is not UTF-8, nor UTF-16 with a byte order mark. Save it as UTF-8');
  }
}

export function parseJsonc(text: string): unknown {
  if (text.trim() === '') throw new Fault(UNREADABLE, 'The file is empty');
  checkLimits(text);
  let body: ValueNode;
  try {
    ({ body } = parse(text, SYNTAX));
  } catch (error) {
    throw new Fault(UNREADABLE, `Not valid JSON: ${describeError(text, messageOf(error))}`);
  }
  return toValue(body);
}

/** When the text is cut off, the parser blames its last token, or line 1, column 1. */
function describeError(text: string, message: string): string {
  // If only the end is wrong, the complaint changes with what follows it.
  if (message.startsWith('Unexpected end of input') || errorOf(`${text}\n@`) !== message) {
    const lines = text.trimEnd().split(/\r\n?|\n/);
    return `Unexpected end of input at line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`;
  }
  return message.replace(/\.? \((\d+):(\d+)\)$/, ' at line $1, column $2');
}

function errorOf(text: string): string | undefined {
  try {
    parse(text, SYNTAX);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

function toValue(node: ValueNode): unknown {
  if (node.type === 'Array') return node.elements.map((element) => toValue(element.value));
  if (node.type === 'Object') {
    const members = new Map<string, unknown>();
    for (const { name, value } of node.members) {
      const key = name.type === 'String' ? name.value : name.name;
      if (members.has(key)) throw invalidAt(value, `Duplicate key "${key}"`);
      members.set(key, toValue(value));
    }
    return Object.fromEntries(members);
  }
  if (node.type === 'Number' && Math.abs(node.value) > Number.MAX_SAFE_INTEGER) {
    throw invalidAt(node, 'A number too large to keep exactly; put it in quotes');
  }
  return 'value' in node ? node.value : null;
}

/** One pass over the text, because the parser needs stack for depth and far more memory than the text has. */
function checkLimits(text: string): void {
  const token = /["[\]{},]|\/\/.*|\/\*[^]*?(?:\*\/|$)/g;
  const isList = /^\s*(?:(?:\/\/.*|\/\*[^]*?\*\/)\s*)*\[/.test(text.slice(0, 4096));
  let depth = 0;
  let values = 0;
  let tasks = 0;
  for (let match; (match = token.exec(text));) {
    const [symbol] = match;
    if (symbol === '"') token.lastIndex = skipString(text, token.lastIndex);
    else if (symbol === ']' || symbol === '}') depth--;
    else if (symbol.length === 1) {
      if (symbol === '{' && isList && depth === 1 && ++tasks > LIMITS.tasks) {
        throw overLimit('The file holds more than the limit of 10,000 tasks');
      }
      if (symbol !== ',' && ++depth > LIMITS.depth) throw overLimit('Nesting is deeper than the limit of 64 levels');
      if (++values > LIMITS.values) throw overLimit('The file holds more than the limit of 250,000 values');
    }
  }
}

function skipString(text: string, start: number): number {
  let characters = 0;
  let at = start;
  for (; at < text.length && text[at] !== '"'; at++) {
    if (text[at] === '\\') at += text[at + 1] === 'u' ? 5 : 1;
    else if ((text.codePointAt(at) ?? 0) > 0xffff) at++;
    if (++characters > LIMITS.characters) {
      throw overLimit('A prompt or other text is over the limit of 900,000 characters');
    }
  }
  return at + 1;
}

function invalidAt({ loc }: ValueNode, message: string): Fault {
  return new Fault('invalid', `${message} (line ${loc.start.line}, column ${loc.start.column})`);
}

function overLimit(message: string): Fault {
  return new Fault('over_limit', message);
}
