import * as z from 'zod';
import type { Usage } from '../../protocol/evidence.ts';
import { parseOwn } from '../../system/files.ts';
import type { Journal } from './journal.ts';

const count = z.number().nullish();
const Tokens = z.object({
  input_tokens: count,
  cache_creation_input_tokens: count,
  cache_read_input_tokens: count,
  output_tokens: count,
});
type Tokens = z.output<typeof Tokens>;

const Opening = z.object({ type: z.literal('system'), subtype: z.literal('init'), tools: z.array(z.string()) });
export type Opening = z.output<typeof Opening>;

/** `subtype` is "success" for a failure too. */
const Result = z.object({
  type: z.literal('result'),
  subtype: z.string(),
  is_error: z.boolean(),
  result: z.string().nullish(),
  errors: z.array(z.string()).nullish(),
  structured_output: z.unknown().optional(),
  usage: Tokens.nullish(),
  api_error: z.string().nullish(),
  api_error_status: count,
  terminal_reason: z.string().nullish(),
  startup_failure_reason: z.string().nullish(),
});

/** What intray needs of `--output-format stream-json`. Lines of any other shape are passed over. */
const ClaudeEvent = z.discriminatedUnion('type', [
  z.discriminatedUnion('subtype', [
    Opening,
    z.object({ type: z.literal('system'), subtype: z.literal('api_retry'), error: z.string(), error_status: count }),
    z.object({ type: z.literal('system'), subtype: z.literal('status'), status: z.string().nullish() }),
  ]),
  z.object({
    type: z.literal('stream_event'),
    event: z.object({ type: z.string(), message: z.object({ usage: Tokens }).optional(), usage: Tokens.optional() }),
  }),
  z.object({
    type: z.literal('assistant'),
    error: z.string().nullish(),
    message: z.object({ content: z.array(z.object({ text: z.string().optional() })) }),
  }),
  z.object({ type: z.literal('user') }),
  z.object({ type: z.literal('rate_limit_event'), rate_limit_info: z.object({ status: z.string(), resetsAt: count }) }),
  Result,
]);

/** What a run's events have said so far. */
export class Stream {
  result: z.output<typeof Result> | undefined;
  /** Claude Code's word for the latest failed request, such as "billing_error". */
  errorKind: string | undefined;
  /** The latest retry, until the model is heard again. */
  retry: { kind: string; message: string } | undefined;
  /** When the limit that refused the run resets. */
  resetsAt: Date | undefined;
  readonly #journal: Journal;
  readonly #onOpening: (opening: Opening) => void;
  readonly #responses: Tokens[] = [];

  constructor(journal: Journal, onOpening: (opening: Opening) => void) {
    this.#journal = journal;
    this.#onOpening = onOpening;
  }

  /** The answer, once there is one. A model that never met the schema has answered too, though with nothing valid. */
  get text(): string | undefined {
    const { result } = this;
    if (result?.subtype === 'error_max_structured_output_retries') return '';
    if (!result || result.is_error) return undefined;
    return result.structured_output ? JSON.stringify(result.structured_output) : (result.result ?? '');
  }

  /** Returns whether the line is progress. */
  add(line: string): boolean {
    const event = ClaudeEvent.safeParse(parseOwn(line)).data;
    switch (event?.type) {
      case 'system':
        if (event.subtype === 'status') return event.status === 'compacting';
        if (event.subtype === 'init') this.#onOpening(event);
        else {
          const message = `Claude Code is retrying a request: ${event.error_status ?? 'no answer'} (${event.error})`;
          this.retry = { kind: event.error, message };
          this.#journal.retrying(message);
        }
        return event.subtype === 'init';
      case 'stream_event':
        this.#addPart(event.event);
        return event.event.type !== 'ping';
      case 'assistant':
        // A failure comes as a message too, which is not the model's.
        this.errorKind = event.error ?? undefined;
        if (!event.error) for (const { text } of event.message.content) if (text) this.#journal.said(text);
        return !event.error;
      case 'rate_limit_event': {
        const { status, resetsAt } = event.rate_limit_info;
        this.resetsAt = status === 'rejected' && resetsAt ? new Date(resetsAt * 1000) : undefined;
        return false;
      }
      case 'result':
        this.result = event;
        // A request that was not streamed shows only in this total.
        if (event.usage && sum([event.usage]).input_tokens > sum(this.#responses).input_tokens) {
          this.#journal.spent(sum([event.usage]));
        }
        if (this.text) this.#journal.said(this.text);
        return true;
      default:
        return event !== undefined;
    }
  }

  /** A response gives its input as it starts, and its output as it ends. */
  #addPart({ message, usage }: { message?: { usage: Tokens }; usage?: Tokens }): void {
    if (message) {
      this.retry = undefined;
      this.#responses.push(message.usage);
      this.#journal.thinking();
    } else if (usage) {
      const given = Object.entries(usage).filter(([, tokens]) => tokens);
      this.#responses.push({ ...this.#responses.pop(), ...Object.fromEntries(given) });
    } else return;
    this.#journal.spent(sum(this.#responses));
  }
}

/** Anthropic counts cached input apart from the rest, and intray as a part of it. */
function sum(responses: readonly Tokens[]): Usage {
  const total = (field: keyof Tokens): number => responses.reduce((all, tokens) => all + (tokens[field] ?? 0), 0);
  const cached = total('cache_read_input_tokens');
  return {
    input_tokens: total('input_tokens') + total('cache_creation_input_tokens') + cached,
    cached_input_tokens: cached,
    output_tokens: total('output_tokens'),
  };
}
