import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { Fault } from '../../system/errors.ts';
import { LIMITS } from '../format.ts';
import { checkSize, decode, UNREADABLE } from './jsonc.ts';
import { foldKey } from './lenient.ts';

export interface Markdown {
  fields: Record<string, unknown>;
  body: string;
}

const OPENING = /^\s*---[^\S\n]*\n/;
const CLOSING = /^(?:---|\.\.\.)[^\S\n]*$/m;

/** Reads the front matter, if there is any, and the text after it. */
export async function readMarkdown(bytes: Uint8Array): Promise<Markdown> {
  checkSize(bytes.length);
  const text = withUnixLines(decode(bytes));
  if (text.includes('\0')) throw new Fault(UNREADABLE, 'The file holds NUL bytes. Save it as UTF-8 text');
  const { yaml, body } = split(text);
  if (body === undefined) throw new Fault(UNREADABLE, 'The front matter does not end. Close it with a line of ---');
  if (body.length > LIMITS.characters) {
    throw new Fault('over_limit', 'The text is over the limit of 900,000 characters');
  }
  return { fields: yaml ? (await import('./front-matter.ts')).parseFrontMatter(yaml) : {}, body };
}

/** The task whose prompt is the body. */
export function taskOf({ fields, body }: Markdown): Record<string, unknown> {
  const prompt = body.replace(/^\s*\n/, '').trimEnd();
  const key = Object.keys(fields).find((name) => foldKey(name) === 'prompt');
  if (key && prompt) throw new Fault('invalid', `${key}: the text below the front matter is the prompt. Give only one`);
  if (key) return fields;
  if (!prompt) throw new Fault(UNREADABLE, 'There is no prompt. Write it below any front matter');
  return { ...fields, prompt };
}

export function hasFrontMatter(bytes: Uint8Array): boolean {
  return OPENING.test(glance(bytes.subarray(0, 4096)));
}

/** Whether the front matter names a `repo`, or plainly would if it could be read. */
export async function isMeantAsTask(bytes: Uint8Array): Promise<boolean> {
  const { yaml } = split(glance(bytes));
  if (!/\b(repo|cwd)\b/i.test(yaml)) return false;
  try {
    const fields = (await import('./front-matter.ts')).parseFrontMatter(yaml);
    return Object.keys(fields).some((key) => foldKey(key) === 'repo');
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    return /^[^\S\n]*["']?(repo|cwd)["']?[^\S\n]*[:=]/im.test(yaml);
  }
}

/** The text of bytes that may be cut off or in another encoding, good enough to tell what kind of file it is. */
export function glance(bytes: Uint8Array): string {
  return withUnixLines(new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8').decode(bytes));
}

function withUnixLines(text: string): string {
  return text.replace(/\r\n?/g, '\n');
}

/** `yaml` has the line numbers of the file. Front matter that never closes has no body, and ends at a blank line. */
function split(text: string): { yaml: string; body?: string } {
  const opening = OPENING.exec(text)?.[0];
  if (!opening) return { yaml: '', body: text };
  const [padding, rest] = [opening.replace(/[^\n]/g, ''), text.slice(opening.length)];
  const closing = CLOSING.exec(rest);
  if (!closing) return { yaml: padding + rest.trimStart().split('\n\n', 1).join('') };
  return { yaml: padding + rest.slice(0, closing.index), body: rest.slice(closing.index + closing[0].length) };
}
