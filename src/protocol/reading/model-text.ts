import type * as z from 'zod';
import { Fault } from '../../system/errors.ts';
import { Result } from '../answers.ts';
import { parseJsonc } from './jsonc.ts';
import { fold, isObject, readAs } from './lenient.ts';

/** The JSON in a model's or a person's message: the whole of it, or its last code block that holds any. */
export function findJson(text: string): unknown {
  const blocks = [...text.matchAll(/^[ \t]*(`{3,}|~{3,})[^\n]*\n([^]*?)^[ \t]*\1/gm)].map((match) => match[2] ?? '');
  const braces = text.slice(text.indexOf('{'), text.lastIndexOf('}') + 1);
  for (const candidate of [text, ...blocks.toReversed(), braces]) {
    try {
      return parseJsonc(candidate);
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
    }
  }
  return undefined;
}

export function readAnswer<Schema extends z.ZodType>(schema: Schema, text: string): z.output<Schema> {
  const value = findJson(text);
  if (!isObject(value)) throw new Fault('invalid', 'The answer holds no JSON object');
  return readAs(schema, value);
}

/** The executor's last message. Without a status that can be read it is prose: the summary of a PARTIAL result. */
export function readResult(text: string): { result: Result; output: unknown; isProse: boolean } {
  const value = findJson(text);
  const partial = Result.parse({ status: 'PARTIAL', summary: text.trim() });
  if (!isObject(value) || !Object.keys(value).some((key) => fold(key) === 'status')) {
    const isBrokenResult = value === undefined && /^\W*(json\W*)?\{\s*"status"/i.test(text);
    return { result: partial, output: value, isProse: !isBrokenResult };
  }
  const { output } = value;
  try {
    const result = readAs(Result, Object.fromEntries(Object.entries(value).map(asWords)));
    const said = (items: string[]): string[] => items.filter((item) => item.trim() !== '');
    return {
      result: { ...result, questions: said(result.questions), approval_needed: said(result.approval_needed) },
      output,
      isProse: false,
    };
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    return { result: partial, output, isProse: false };
  }
}

/** A backend without structured output may give a flag or an object where words were asked for. */
function asWords([key, value]: [string, unknown]): [string, unknown] {
  const words = (item: unknown): unknown => (isObject(item) ? JSON.stringify(item) : item);
  if (typeof value === 'boolean') return [key, value ? 'See the summary' : null];
  return [key, Array.isArray(value) ? value.map(words) : words(value)];
}
