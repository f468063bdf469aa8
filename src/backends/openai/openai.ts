import OpenAI from 'openai';
import type { BackendConfig } from '../../protocol/config.ts';
import { Fault } from '../../system/errors.ts';
import { Semaphore } from '../../system/semaphore.ts';
import { oneLine } from '../../system/text.ts';
import type { Answer, Backend, Turn } from '../backend.ts';
import { oneShot } from '../one-shot.ts';
import { queueFault } from '../provider-faults.ts';

/** A conversation takes one response at a time. */
const conversations = new Map<string, Semaphore>();

type OpenAiConfig = Extract<BackendConfig, { type: 'openai' }>;

/** The Responses API, with structured output. It sees only the prompt. */
export function openAiBackend(config: OpenAiConfig): Backend {
  return { ...oneShot((turn) => askOpenAi(config, turn)), async showWork() {} };
}

/** The SDK retries a 429, a 5xx or a lost connection twice. */
async function askOpenAi(backend: OpenAiConfig, turn: Turn): Promise<Answer> {
  const { model, conversation } = backend;
  const apiKey = process.env[backend.api_key_env];
  if (!apiKey) {
    throw new Fault('backend_failed', `${backend.api_key_env} is not set`, "Set it in the agent's environment.");
  }
  const timeout = Math.ceil(turn.timeoutSeconds * 1000);
  const client = new OpenAI({ apiKey, baseURL: backend.base_url, timeout });

  const create = async (): Promise<OpenAI.Responses.Response> => {
    const deadline = AbortSignal.timeout(timeout);
    const format = { type: 'json_schema', name: turn.role, strict: true, schema: turn.schema } as const;
    try {
      const request = {
        model,
        input: turn.prompt,
        text: { format },
        ...(conversation ? { conversation } : { store: false }),
      };
      return await client.responses.create(request, { signal: AbortSignal.any([turn.signal, deadline]) });
    } catch (error) {
      turn.signal.throwIfAborted();
      throw deadline.aborted
        ? new Fault('timed_out', `${model} did not answer within ${turn.timeoutSeconds} s`)
        : classify(error);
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
    ? new Fault('backend_failed', oneLine(error.message, 1000), undefined, { cause: error })
    : error;
}
