import { isUtf8 } from 'node:buffer';
import { readFileSync } from 'node:fs';
import type OpenAI from 'openai';
import type { KeptAttachment } from '../../store/tasks/attachments.ts';
import { clip, fenced } from '../../system/text.ts';
import type { Turn } from '../backend.ts';

/** Of all the attachments that are text. The prompt and the diff need the rest of the model's context. */
const MOST_CHARACTERS = 200_000;
const UNSEEN = 'Take nothing that depends on what you have not seen for true.';

type Part = OpenAI.Responses.ResponseInputContent;

/** The prompt and, since this model can open no file, the content of each attachment. */
export function inputOf({ prompt, attachments }: Turn): string | OpenAI.Responses.ResponseInput {
  if (attachments.length === 0) return prompt;
  const files = attachments.map((file) => {
    const data = readFileSync(file.path);
    return { file, data, text: file.image || isPdf(data) ? undefined : decode(data) };
  });
  // Each text gets an even share of what the shorter ones leave.
  const lengths = files.flatMap(({ text }) => text?.length ?? []).toSorted((a, b) => a - b);
  const longest = lengths.reduce(
    ({ left, most }, length, index) => {
      const share = Math.min(length, Math.floor(left / (lengths.length - index)));
      return { left: left - share, most: Math.max(most, share) };
    },
    { left: MOST_CHARACTERS, most: 0 },
  ).most;
  const parts = files.flatMap(({ file, data, text }) =>
    text === undefined ? binaryParts(file, data) : textPart(file, text, longest),
  );
  return [{ role: 'user', content: [words(prompt), ...parts] }];
}

function textPart({ name }: KeptAttachment, text: string, longest: number): Part {
  const cut = text.length > longest ? `\nIT IS CUT, from ${text.length} characters. ${UNSEEN}` : '';
  return words(`The attachment ${name}:\n${fenced(clip(text, longest))}${cut}`);
}

function binaryParts({ name, image }: KeptAttachment, data: Buffer): Part[] {
  const url = (type: string): string => `data:${type};base64,${data.toString('base64')}`;
  if (image) return [words(`The attachment ${name}:`), { type: 'input_image', image_url: url(image), detail: 'auto' }];
  if (isPdf(data)) return [{ type: 'input_file', filename: name, file_data: url('application/pdf') }];
  return [words(`The attachment ${name} is in a format that cannot be sent to you. ${UNSEEN}`)];
}

function words(text: string): Part {
  return { type: 'input_text', text };
}

function isPdf(data: Buffer): boolean {
  return data.toString('latin1', 0, 5) === '%PDF-';
}

/** Text in UTF-16 with a byte order mark, in UTF-8, or else in Latin-1. Anything with a NUL in it is no text. */
function decode(data: Buffer): string | undefined {
  const marked = { fffe: 'utf-16le', feff: 'utf-16be' }[data.toString('hex', 0, 2)];
  const text = marked || isUtf8(data) ? new TextDecoder(marked).decode(data) : data.toString('latin1');
  return text.includes('\0') ? undefined : text;
}
