import * as z from 'zod';
import { Fault } from '../../system/errors.ts';
import { parseOwn, readTail } from '../../system/files.ts';
import { findRecords } from './threads.ts';

const TAIL_BYTES = 1024 * 1024;
/** Codex's words for any HTTP 500, whose body it drops. */
const SERVER_ERROR = /^We.re currently experiencing high demand/;

const Entry = z.object({
  type: z.literal('response_item'),
  payload: z.object({ type: z.string(), role: z.string().optional(), arguments: z.string().optional() }),
});

/**
 * A tool call that was cut short stays in the thread, and llama.cpp answers every request that holds it with a 500. That
 * reads as an outage, but only a new thread cures it. If there is an outage as well, the new thread meets it.
 */
export function brokenCallFault(failure: string, thread: string | undefined): Fault | undefined {
  const record = thread && SERVER_ERROR.test(failure) && findRecords(thread).get(thread);
  if (!record) return undefined;
  const lastMove = readTail(record, TAIL_BYTES)
    .split('\n')
    .map((line) => Entry.safeParse(parseOwn(line)).data?.payload)
    .findLast((item) => item?.role === 'assistant' || item?.type.endsWith('_call'));
  if (lastMove?.arguments === undefined || parseOwn(lastMove.arguments) !== undefined) return undefined;
  return new Fault(
    'thread_lost',
    'The model made a tool call that is not valid JSON, and the server then refused its thread',
    "Raise the server's limit on output tokens, which may have cut the call short, or use a stronger model.",
  );
}
