// Enough of the Responses API, on loopback, to make the real Codex binary run commands with no model and no account.
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { zstdDecompressSync } from 'node:zlib';

const CODEX_CONTEXT = /^(<(environment_context|user_instructions|turn_aborted)>|# AGENTS\.md)/;
const USAGE = {
  input_tokens: 100,
  input_tokens_details: { cached_tokens: 20 },
  output_tokens: 10,
  output_tokens_details: { reasoning_tokens: 4 },
  total_tokens: 110,
};

/**
 * `decide(request)` gives the model's next move: `{shell}`, `{code}` for Codex's JavaScript tool, `{say}`, which ends
 * the turn, `{status, body}` for an HTTP error, `{failure}` for an error in the stream, or `{hang: true}`.
 * `{call: {namespace, name, arguments}}` calls another of Codex's tools.
 * A move may carry `aside`, a message sent before it, and `think`, seconds of reasoning.
 * `other(incoming)` answers what is not a model's request.
 */
export async function startScriptedModel(decide, { serve = createServer, other = () => undefined } = {}) {
  let serial = 0;
  const server = serve(async (incoming, outgoing) => {
    if (incoming.method !== 'POST' || !incoming.url.endsWith('/responses')) {
      const { status = 404, body = {} } = other(incoming) ?? {};
      return void outgoing.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    }
    const id = `${process.pid}_${++serial}`;
    let request, move;
    try {
      request = { ...readRequest(await readBody(incoming)), headers: incoming.headers };
      move = await decide(request);
    } catch (error) {
      // Codex does not retry a 400, so a mistake in a script shows at once.
      move = { status: 400, body: { error: { message: error.stack } } };
    }
    if (move.status) {
      return void outgoing
        .writeHead(move.status, { 'content-type': 'application/json' })
        .end(JSON.stringify(move.body ?? { error: { message: 'scripted' } }));
    }

    const send = (type, fields) => outgoing.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`);
    outgoing.writeHead(200, { 'content-type': 'text/event-stream' });
    send('response.created', { response: { id } });
    for (let second = 0; second < (move.think ?? 0); second++) {
      await sleep(1000);
      const summary = request.body.reasoning?.summary ? [{ type: 'summary_text', text: 'Thinking' }] : [];
      send('response.output_item.done', { item: { type: 'reasoning', id: `rs_${id}_${second}`, summary } });
    }
    if (move.hang) return;
    if (move.failure) send('response.failed', { response: { id, status: 'failed', error: move.failure } });
    else {
      if (move.aside) send('response.output_item.done', { item: itemOf({ say: move.aside }, `${id}_aside`) });
      send('response.output_item.done', { item: itemOf(move, id) });
      send('response.completed', { response: { id, usage: USAGE } });
    }
    outgoing.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { port: server.address().port, close: () => server.close().closeAllConnections() };
}

/** A CODEX_HOME whose only provider is the scripted model, with every callout off. Keep it out of the temp folder. */
export function writeCodexHome(folder, port, { retries = 0, top = '', tables = '' } = {}) {
  mkdirSync(folder, { recursive: true });
  const config = `model_provider = "scripted"
check_for_update_on_startup = false
web_search = "disabled"
${top}
analytics = { enabled = false }
feedback = { enabled = false }
otel = { exporter = "none", metrics_exporter = "none" }
features = { plugins = false, remote_plugin = false, apps = false }

[model_providers.scripted]
name = "scripted"
base_url = "http://127.0.0.1:${port}/v1"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = ${retries}

${tables}
`;
  writeFileSync(join(folder, 'config.toml'), config);
  return folder;
}

/** Under a ChatGPT login Codex compresses its requests. */
async function readBody(incoming) {
  const bytes = await buffer(incoming);
  return JSON.parse((incoming.headers['content-encoding'] === 'zstd' ? zstdDecompressSync(bytes) : bytes).toString());
}

function readRequest(body) {
  const textOf = (content) =>
    typeof content === 'string' ? content : content.map((part) => part.text ?? '').join('\n');
  const isPrompt = (item) => item.role === 'user' && !CODEX_CONTEXT.test(textOf(item.content));
  const prompts = body.input.filter(isPrompt).map((item) => textOf(item.content));
  const outputs = body.input
    .slice(body.input.findLastIndex(isPrompt))
    .filter((item) => item.type.endsWith('_call_output'));
  const schema = body.text?.format?.schema;
  return {
    role: schema?.properties.verdict ? 'review' : schema?.properties.steps ? 'plan' : 'execute',
    prompt: prompts.at(-1),
    prompts,
    /** How many tool calls the turn has made. */
    step: outputs.length,
    lastOutput: outputs.length > 0 ? textOf(outputs.at(-1).output) : undefined,
    thread: JSON.parse(body.client_metadata?.['x-codex-turn-metadata'] ?? '{}').thread_id,
    schema,
    body,
  };
}

function itemOf({ say, shell, code, call }, id) {
  if (call) {
    const text = typeof call.arguments === 'string' ? call.arguments : JSON.stringify(call.arguments);
    return { type: 'function_call', call_id: `call_${id}`, ...call, arguments: text };
  }
  if (say !== undefined) {
    const text = typeof say === 'string' ? say : JSON.stringify(say);
    return { type: 'message', id: `msg_${id}`, role: 'assistant', content: [{ type: 'output_text', text }] };
  }
  const run = `let run = await tools.exec_command({ cmd: ${JSON.stringify(shell)}, yield_time_ms: 30000 });
let output = run.output;
while (run.session_id !== undefined) output += (run = await tools.write_stdin({ session_id: run.session_id, yield_time_ms: 30000 })).output;
text(output);`;
  return {
    type: 'custom_tool_call',
    call_id: `call_${id}`,
    name: 'exec',
    input: `// @exec: {"yield_time_ms": 3600000}\n${code ?? run}`,
  };
}
