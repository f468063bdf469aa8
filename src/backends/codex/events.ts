import * as z from 'zod';
import { Usage } from '../../protocol/evidence.ts';
import { SANDBOX_TROUBLE } from '../../sandbox/codex/sandbox.ts';
import type { Redact } from '../../sandbox/redact.ts';
import { parseOwn, statOf } from '../../system/files.ts';
import { readLines } from '../../system/lines.ts';
import { oneLine } from '../../system/text.ts';
import type { Answer } from '../backend.ts';

const Item = z.object({
  id: z.string().default(''),
  type: z.string(),
  text: z.string().optional(),
  command: z.string().optional(),
  aggregated_output: z.string().optional(),
  status: z.string().optional(),
  changes: z.array(z.object({ path: z.string() })).optional(),
});

/** What intray needs of `codex exec --json`. Lines of any other shape are passed over. */
const CodexEvent = z.discriminatedUnion('type', [
  z.object({ type: z.literal('thread.started'), thread_id: z.string() }),
  z.object({ type: z.enum(['item.started', 'item.updated', 'item.completed']), item: Item }),
  z.object({ type: z.literal('turn.completed'), usage: Usage.partial().optional() }),
  z.object({ type: z.literal('turn.failed'), error: z.object({ message: z.string() }) }),
  z.object({ type: z.literal('error'), message: z.string() }),
]);
export type CodexEvent = z.output<typeof CodexEvent>;

export const LONGEST_EVENT = 8 * 1024 * 1024;

export function parseEvent(line: string): CodexEvent | undefined {
  return CodexEvent.safeParse(parseOwn(line)).data;
}

/** Goes through the events that a turn's runs have logged, if it has had any. */
export async function readEvents(files: string, onEvent: (event: CodexEvent) => unknown): Promise<void> {
  if (!statOf(`${files}events.jsonl`)) return;
  await readLines(`${files}events.jsonl`, LONGEST_EVENT, (line) => {
    const event = parseEvent(line);
    if (event) onEvent(event);
  });
}

/** What a run's events have said so far. */
export class Transcript {
  thread: string | undefined;
  /** Set once the turn has completed. */
  answer: Answer | undefined;
  failure: string | undefined;
  /** The latest retry notice, until the model is heard again. Such notices are no failure. */
  reconnecting: string | undefined;
  suspectsSandbox = false;
  readonly runningCommands = new Set<string>();
  #lastMessage = '';

  /** Returns whether the event is progress. */
  add(event: CodexEvent): boolean {
    switch (event.type) {
      case 'thread.started':
        this.thread = event.thread_id;
        this.#lastMessage = '';
        this.answer = this.failure = undefined;
        return true;
      case 'turn.completed': {
        const tokens = { input_tokens: 0, cached_input_tokens: 0, output_tokens: 0, ...event.usage };
        this.answer = { text: this.#lastMessage, usage: { key: this.thread ?? 'unknown', tokens } };
        return true;
      }
      case 'turn.failed':
        this.failure = event.error.message;
        return false;
      case 'error':
        if (event.message.startsWith('Reconnecting')) this.reconnecting = event.message;
        return false;
      default:
        return this.#addItem(event.item, event.type === 'item.completed');
    }
  }

  #addItem(item: z.output<typeof Item>, isComplete: boolean): boolean {
    if (item.type === 'error') return false;
    this.reconnecting = undefined;
    if (item.type === 'agent_message' && isComplete) this.#lastMessage = item.text ?? '';
    if (item.type === 'command_execution') this.runningCommands[isComplete ? 'delete' : 'add'](item.id);
    if (
      item.status === 'failed' &&
      (item.type === 'file_change' || SANDBOX_TROUBLE.test(item.aggregated_output ?? ''))
    ) {
      this.suspectsSandbox = true;
    }
    return true;
  }
}

/** Whether the event only names a tool, such as the one that runs a script. Its commands and patches have their own. */
export function isWrapper(event: CodexEvent): boolean {
  return 'item' in event && event.item.type === 'tool_call';
}

/** A command as the model wrote it, without the shell that Codex runs it in. */
export function withoutShell(command: string): string {
  return command.replace(/^\S+ -l?c /, '');
}

/** The end of what a command printed, if the event says that it failed. */
export function failedOutput(event: CodexEvent): string | undefined {
  return 'item' in event && event.item.status === 'failed' ? event.item.aggregated_output?.slice(-8192) : undefined;
}

/** What the model did, in words; undefined for an event that is not the model's doing, or that says nothing of it. */
export function describeEvent(event: CodexEvent, redact: Redact = (text) => text): string | undefined {
  if (!('item' in event) || event.item.type === 'error' || isWrapper(event)) return undefined;
  const { type, command, changes, text } = event.item;
  if (command) {
    return `${event.type === 'item.completed' ? 'Ran' : 'Running'} ${oneLine(redact(withoutShell(command)), 120)}`;
  }
  if (changes) return `Edited ${oneLine(changes.map(({ path }) => path.split('/').at(-1)).join(', '), 120)}`;
  if (type === 'agent_message') return text?.startsWith('{') ? 'Gave its answer' : oneLine(redact(text ?? ''), 120);
  return type === 'reasoning' ? 'Thinking' : type.replaceAll('_', ' ');
}
