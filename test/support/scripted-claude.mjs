// Enough of the Messages API, on loopback, to make the real Claude Code take a turn with no model and no account.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

const USAGE = { input_tokens: 70, cache_creation_input_tokens: 10, cache_read_input_tokens: 20, output_tokens: 1 };
const CLAUDES_CONTEXT =
  /^(<system-reminder>|\[Request interrupted|\[structured-output|\[Image[: ]|Continue from where|Stop hook)/;

/**
 * `decide(request)` gets the requests and gives the moves of `startScriptedModel`: `{shell}`, `{say}`, `{hang: true}`,
 * `think`, and `{status, body, headers}`. `{tool, input}` calls any tool by name.
 */
export async function startScriptedClaude(decide) {
  let serial = 0;
  const server = createServer(async (incoming, outgoing) => {
    if (incoming.method !== 'POST' || !/\/v1\/messages(\?|$)/.test(incoming.url)) {
      return void outgoing.writeHead(404).end('{}');
    }
    let request, move;
    try {
      request = { ...readRequest(await json(incoming)), headers: incoming.headers };
      move = await decide(request);
    } catch (error) {
      move = { status: 400, body: { error: { message: error.stack } } };
    }
    if (move.status) {
      return void outgoing
        .writeHead(move.status, { 'content-type': 'application/json', ...move.headers })
        .end(JSON.stringify({ type: 'error', ...(move.body ?? { error: { message: 'scripted' } }) }));
    }

    const id = `${process.pid}_${++serial}`;
    const send = (type, fields) => outgoing.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`);
    outgoing.writeHead(200, { 'content-type': 'text/event-stream' });
    const message = { id: `msg_${id}`, type: 'message', role: 'assistant', model: request.body.model, content: [] };
    send('message_start', { message: { ...message, usage: USAGE } });
    let index = 0;
    if (move.think) {
      send('content_block_start', { index, content_block: { type: 'thinking', thinking: '', signature: '' } });
      for (let second = 0; second < move.think; second++) {
        await sleep(1000);
        send('content_block_delta', { index, delta: { type: 'thinking_delta', thinking: 'Hm. ' } });
      }
      send('content_block_stop', { index: index++ });
    }
    if (move.hang) return;
    const { text, name, input } = blockOf(move, request.schema);
    const [content_block, delta] = name
      ? [
          { type: 'tool_use', id: `toolu_${id}`, name, input: {} },
          { type: 'input_json_delta', partial_json: JSON.stringify(input) },
        ]
      : [
          { type: 'text', text: '' },
          { type: 'text_delta', text },
        ];
    send('content_block_start', { index, content_block });
    send('content_block_delta', { index, delta });
    send('content_block_stop', { index });
    send('message_delta', { delta: { stop_reason: name ? 'tool_use' : 'end_turn' }, usage: { output_tokens: 10 } });
    send('message_stop');
    outgoing.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { port: server.address().port, close: () => server.close().closeAllConnections() };
}

/** The variables that lead Claude Code to the scripted model, with every callout off. */
export function claudeVariables(home, port) {
  return {
    CLAUDE_CONFIG_DIR: home,
    ANTHROPIC_BASE_URL: `http://127.0.0.1:${port}`,
    ANTHROPIC_API_KEY: 'dummy-anthropic-key',
    CLAUDE_CODE_MAX_RETRIES: '0',
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    DISABLE_TELEMETRY: '1',
    DISABLE_AUTOUPDATER: '1',
    DISABLE_ERROR_REPORTING: '1',
  };
}

function readRequest(body) {
  const partsOf = (content) => (typeof content === 'string' ? [{ type: 'text', text: content }] : content);
  const parts = body.messages.filter(({ role }) => role === 'user').flatMap(({ content }) => partsOf(content));
  const isPrompt = ({ type, text }) => type === 'text' && !CLAUDES_CONTEXT.test(text);
  const prompts = parts.filter(isPrompt).map(({ text }) => text);
  const outputs = parts.slice(parts.findLastIndex(isPrompt)).filter(({ type }) => type === 'tool_result');
  const schema = body.tools?.find(({ name }) => name === 'StructuredOutput')?.input_schema;
  return {
    role: schema?.properties.verdict ? 'review' : schema?.properties.steps ? 'plan' : 'execute',
    prompt: prompts.at(-1),
    prompts,
    step: outputs.length,
    lastOutput:
      outputs.length > 0
        ? partsOf(outputs.at(-1).content)
            .map(({ text }) => text)
            .join('\n')
        : undefined,
    thread: JSON.parse(body.metadata.user_id).session_id,
    schema,
    body,
  };
}

function blockOf({ say, shell, tool, input }, schema) {
  if (tool) return { name: tool, input };
  if (shell !== undefined) return { name: 'mcp__intray__shell', input: { command: shell } };
  return typeof say === 'string' ? { text: say } : { name: 'StructuredOutput', input: completed(say, schema) };
}

/** Claude Code holds an answer to the schema, so the fields that a script leaves out are given empty. */
function completed(value, schema) {
  const { type, properties, items, enum: choices } = schema.anyOf?.[0] ?? schema;
  if (items) return (value ?? []).map((item) => completed(item, items));
  if (!properties) return value ?? choices?.[0] ?? { string: '', boolean: false }[type] ?? null;
  return Object.fromEntries(Object.entries(properties).map(([key, part]) => [key, completed(value?.[key], part)]));
}
