import { setTimeout as sleep } from 'node:timers/promises';
import OpenAI from 'openai';
import type { BackendConfig } from '../../protocol/config.ts';
import { afterAwake } from '../../system/awake.ts';
import { Fault, messageOf } from '../../system/errors.ts';
import { Semaphore } from '../../system/semaphore.ts';
import { oneLine } from '../../system/text.ts';
import type { Answer, Backend, Turn } from '../backend.ts';
import { oneShot } from '../one-shot.ts';
import { ProviderFault, queueFault } from '../provider-faults.ts';
import { fetchWithoutTimeout } from './fetch.ts';
import { inputOf } from './input.ts';

const RETRIES = 2;
const LONGEST_WAIT_MS = 20_000;
/** These say that the request was turned away. After a timeout or a lost connection it may be running, and be billed. */
const TURNED_AWAY = [429, 500, 503];

type Request = OpenAI.Responses.ResponseCreateParamsStreaming;

/** A conversation takes one response at a time. */
const conversations = new Map<string, Semaphore>();

type OpenAiConfig = Extract<BackendConfig, { type: 'openai' }>;

/** The Responses API, with structured output. It sees only the prompt and the attachments. */
export function openAiBackend(config: OpenAiConfig): Backend {
  return { ...oneShot((turn) => askOpenAi(config, turn)), async showWork() {} };
}

async function askOpenAi(backend: OpenAiConfig, turn: Turn): Promise<Answer> {
  const { model, conversation } = backend;
  const apiKey = process.env[backend.api_key_env];
  if (!apiKey) {
    throw new Fault('backend_failed', `${backend.api_key_env} is not set`, "Set it in the agent's environment.");
  }
  const timeout = Math.ceil(turn.timeoutSeconds * 1000);
  const client = new OpenAI({ apiKey, baseURL: backend.base_url, timeout, maxRetries: 0, fetch: fetchWithoutTimeout });

  const create = async (): Promise<OpenAI.Responses.Response> => {
    const deadline = new AbortController();
    const timer = afterAwake(turn.timeoutSeconds, () => deadline.abort());
    const format = { type: 'json_schema', name: turn.role, strict: true, schema: turn.schema } as const;
    try {
      const request: Request = {
        model,
        input: inputOf(turn),
        text: { format },
        reasoning: { effort: (backend.reasoning_effort ?? turn.settings.reasoning_effort) as OpenAI.ReasoningEffort },
        stream: true,
        ...(conversation ? { conversation } : { store: false }),
      };
      return await readStream(await openStream(client, request, AbortSignal.any([turn.signal, deadline.signal])), turn);
    } catch (error) {
      turn.signal.throwIfAborted();
      throw deadline.signal.aborted
        ? new Fault('timed_out', `${model} did not answer within ${turn.timeoutSeconds} s`)
        : classify(error);
    } finally {
      timer.cancel();
    }
  };
  if (conversation && !conversations.has(conversation)) conversations.set(conversation, new Semaphore(() => 1));
  const response = await (conversations.get(conversation ?? '')?.take(turn.signal, create) ?? create());

  turn.onActivity(`${model} answered`);
  const { input_tokens = 0, output_tokens = 0, input_tokens_details: details } = response.usage ?? {};
  return {
    text: textOf(response),
    usage: {
      key: response.id,
      tokens: { input_tokens, output_tokens, cached_input_tokens: details?.cached_tokens ?? 0 },
    },
  };
}

async function openStream(
  client: OpenAI,
  request: Request,
  signal: AbortSignal,
  retries = RETRIES,
): Promise<AsyncIterable<OpenAI.Responses.ResponseStreamEvent>> {
  try {
    return await client.responses.create(request, { signal });
  } catch (error) {
    if (!(error instanceof OpenAI.APIError)) throw error;
    // A model that does not reason refuses any effort.
    if (request.reasoning && error.code === 'unsupported_parameter' && error.param?.startsWith('reasoning')) {
      return openStream(client, { ...request, reasoning: undefined }, signal, retries);
    }
    const waitMs = retryAfterMs(error.headers) ?? 1000;
    if (retries === 0 || !TURNED_AWAY.includes(error.status) || waitMs > LONGEST_WAIT_MS) throw error;
    await sleep(waitMs, null, { signal });
    return openStream(client, request, signal, retries - 1);
  }
}

async function readStream(
  events: AsyncIterable<OpenAI.Responses.ResponseStreamEvent>,
  turn: Turn,
): Promise<OpenAI.Responses.Response> {
  try {
    for await (const event of events) {
      if (event.type === 'response.completed' || event.type === 'response.incomplete') return event.response;
      if (event.type === 'response.failed') {
        throw streamFault(event.response.error ?? { message: 'The response failed' });
      }
      if (event.type === 'error') throw streamFault(event);
      if (event.type === 'response.output_item.added') {
        turn.onActivity(event.item.type === 'reasoning' ? 'Thinking' : 'Answering');
      }
    }
  } catch (error) {
    if (error instanceof OpenAI.APIError) throw streamFault(error);
    if (error instanceof Fault) throw error;
    throw queueFault('outage', `The stream broke: ${messageOf(error)}`, { cause: error });
  }
  throw queueFault('outage', 'The stream ended before the response was complete');
}

/** An error inside a stream has a code and no HTTP status. */
function streamFault({ code, message }: { code?: string | null; message: string }): Fault {
  if (code === 'insufficient_quota') return queueFault('usage_limit', message);
  if (code === 'rate_limit_exceeded') return queueFault('rate_limit', message);
  if (code === 'server_error' || code === 'server_is_overloaded') return queueFault('outage', message);
  return new ProviderFault('backend_failed', oneLine(message, 1000));
}

function retryAfterMs(headers: Headers | undefined): number | undefined {
  return Number(headers?.get('retry-after-ms')) || Number(headers?.get('retry-after')) * 1000 || undefined;
}

/** A refusal or a cut-off reply is paid for, and becomes words that no schema accepts. */
function textOf({ status, incomplete_details, error, output }: OpenAI.Responses.Response): string {
  const words = (text: string): string => oneLine(text, 500).replace(/[{}]/g, '');
  const content = output.findLast((item) => item.type === 'message')?.content ?? [];
  const refusal = content.find((part) => part.type === 'refusal');
  if (refusal) return `The model refused: ${words(refusal.refusal)}`;
  if (status !== 'completed') {
    return `The response is ${status}: ${words(incomplete_details?.reason ?? error?.message ?? 'no reason given')}`;
  }
  return content.map((part) => (part.type === 'output_text' ? part.text : '')).join('');
}

function classify(error: unknown): unknown {
  if (error instanceof OpenAI.APIConnectionError) return queueFault('outage', error.message, { cause: error });
  if (error instanceof OpenAI.InternalServerError) return queueFault('outage', error.message, { cause: error });
  if (error instanceof OpenAI.AuthenticationError) return queueFault('login_required', error.message, { cause: error });
  if (error instanceof OpenAI.RateLimitError) {
    const seconds = Number(error.headers.get('retry-after'));
    const until = seconds > 0 ? new Date(Date.now() + seconds * 1000) : undefined;
    return queueFault(error.code === 'insufficient_quota' ? 'usage_limit' : 'rate_limit', error.message, {
      until,
      cause: error,
    });
  }
  return error instanceof OpenAI.APIError
    ? new ProviderFault('backend_failed', oneLine(error.message, 1000), undefined, { cause: error })
    : error;
}
