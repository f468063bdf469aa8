import { once } from 'node:events';
import fs from 'node:fs';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished } from 'vitest';
import { PNG } from './support/images.ts';
import { INSTANT_CODEX, simple, test } from './support/world.ts';

const PASSING = JSON.stringify({ verdict: 'PASS', criteria: [{ id: 'AC1', status: 'PASS', evidence: 'Seen' }] });
const response = (content, more = {}) => ({
  body: {
    id: `resp_${Math.random()}`,
    object: 'response',
    status: 'completed',
    output: [{ type: 'message', content: [content] }],
    usage: { input_tokens: 7, output_tokens: 3 },
    ...more,
  },
});
const text = { type: 'output_text', text: PASSING };

/** Reviews a task through a Responses API on loopback that gives these replies in turn. */
async function reviewThrough(quick, replies, task = {}, env = {}) {
  const calls = [];
  const server = createServer(async (request, reply) => {
    calls.push({ authorization: request.headers.authorization, body: await json(request) });
    const next = replies[Math.min(calls.length, replies.length) - 1];
    if (next?.status) {
      reply
        .writeHead(next.status, { 'content-type': 'application/json', 'retry-after-ms': '1' })
        .end(JSON.stringify(next.body));
    } else if (next) {
      const send = (type, body) => reply.write(`data: ${JSON.stringify({ type, response: body })}\n\n`);
      reply.writeHead(200, { 'content-type': 'text/event-stream' });
      send('response.created', {});
      await sleep(next.thinkMs ?? 0);
      if (next.isCut) return void reply.destroy();
      if (next.body) send(`response.${next.body.status}`, next.body);
      if (next.body) reply.end();
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const base_url = `http://127.0.0.1:${(server.address() as any).port}/v1`;
  quick.configure({
    codex_bin: INSTANT_CODEX,
    backends: {
      gpt: { type: 'OpenAI', model: 'gpt-x', conversation: 'conv_1', baseUrl: base_url, api_key_env: 'MY_KEY' },
    },
  });
  const outcome = await quick.run('t', simple(quick.repo(), { review: 'gpt', ...task }), {
    env: { MY_KEY: 'sk-scripted', ...env },
  });
  return { calls, outcome: outcome ?? quick.outcome('_queue') };
}

test('an openai backend reviews with structured output in its conversation, through a passing 429', async ({
  quick,
}) => {
  const { calls, outcome } = await reviewThrough(quick, [{ status: 429, body: {} }, response(text)]);
  expect(outcome).toMatchObject({
    verdict: 'PASS',
    review: { by: 'gpt' },
    usage: { input_tokens: 107, output_tokens: 13 },
  });
  expect(calls[1]).toMatchObject({
    authorization: 'Bearer sk-scripted',
    body: {
      model: 'gpt-x',
      conversation: 'conv_1',
      input: expect.stringContaining('+done'),
      text: { format: { type: 'json_schema', strict: true } },
    },
  });
});

test.for<any>([
  ['a refusal', response({ type: 'refusal', refusal: 'I cannot help' }), 'review_invalid', 'refused: I cannot help'],
  [
    'an incomplete reply',
    response(text, { status: 'incomplete', incomplete_details: { reason: 'max_output_tokens' } }),
    'review_invalid',
    'max_output_tokens',
  ],
  ['a lasting 429', { status: 429, body: { error: { message: 'Slow down' } } }, 'rate_limit', 'Slow down'],
  ['no quota', { status: 429, body: { error: { code: 'insufficient_quota', message: 'Pay' } } }, 'usage_limit', 'Pay'],
  ['a bad key', { status: 401, body: { error: { message: 'Who?' } } }, 'login_required', 'Who?'],
  [
    'an unknown model',
    { status: 404, body: { error: { message: 'No such model' } } },
    'backend_failed',
    'No such model',
  ],
  [
    'a failed response',
    response(text, { status: 'failed', error: { code: 'server_error', message: 'Oops' } }),
    'outage',
    'Oops',
  ],
  ['a stream that is cut', { isCut: true, thinkMs: 100 }, 'outage', 'stream broke'],
  ['silence', null, 'reply_timeout', 'did not answer'],
])('%s from an openai backend is named, and is no PASS', async ([, reply, code, words], { quick }) => {
  const { outcome } = await reviewThrough(quick, [reply], reply ? {} : { reply_timeout_seconds: 1 });
  expect(outcome).toMatchObject({ verdict: 'BLOCKED', reason: { code, message: expect.stringContaining(words) } });
});

test('an openai backend streams with the effort, and outwaits the limits of Node’s fetch', async ({ quick }) => {
  // Those limits are 300 seconds, and are shortened here.
  const preload = quick.write(
    'impatient.cjs',
    `const key = Symbol.for('undici.globalDispatcher.2');
    new Headers();
    globalThis[key] = new globalThis[key].constructor({ headersTimeout: 1, bodyTimeout: 1 });`,
  );
  const slow = { ...response(text), thinkMs: 2500 };
  const { calls, outcome } = await reviewThrough(
    quick,
    [slow],
    { reasoning_effort: 'xhigh' },
    { NODE_OPTIONS: `-r ${preload}` },
  );
  expect([outcome.verdict, calls]).toMatchObject([
    'PASS',
    [{ body: { stream: true, reasoning: { effort: 'xhigh' } } }],
  ]);
});

test.for<any>([
  ["a gateway's timeout", { status: 504, body: {} }, 'outage'],
  ['a stream that stays silent', {}, 'reply_timeout'],
])('an openai backend does not send its request again after %s', async ([, reply, code], { quick }) => {
  const { calls, outcome } = await reviewThrough(quick, [reply], { reply_timeout_seconds: 2 });
  expect([outcome.reason.code, calls.length]).toEqual([code, 1]);
});

test('an openai backend is sent the attachments, and told what it has not seen', async ({ quick }) => {
  const files = {
    shot: PNG,
    'spec.pdf': '%PDF-1.4',
    'notes.txt': Buffer.from('\ufeffMake it blue', 'utf16le'),
    'long.log': 'x'.repeat(300_000),
    'data.bin': Buffer.from([1, 0, 2]),
  };
  const attachments = Object.entries(files).map(([name, content]) => quick.write(name, content));
  const { calls } = await reviewThrough(quick, [response(text)], { attachments });
  expect(calls[0].body.input[0].content).toMatchObject([
    { text: expect.stringContaining('+done') },
    { text: 'The attachment shot.png:' },
    { type: 'input_image', image_url: `data:image/png;base64,${PNG.toString('base64')}` },
    { type: 'input_file', filename: 'spec.pdf', file_data: 'data:application/pdf;base64,JVBERi0xLjQ=' },
    { text: 'The attachment notes.txt:\n```\nMake it blue\n```' },
    { text: expect.stringContaining('IT IS CUT, from 300000 characters') },
    { text: expect.stringContaining('data.bin is in a format that cannot be sent') },
  ]);
});

test('an openai model that takes no effort is asked without one', async ({ quick }) => {
  const error = { code: 'unsupported_parameter', param: 'reasoning.effort', message: 'Not with this model' };
  const { calls, outcome } = await reviewThrough(quick, [{ status: 400, body: { error } }, response(text)]);
  expect([outcome.verdict, calls.map(({ body }) => 'reasoning' in body)]).toEqual(['PASS', [true, false]]);
});

test('a codex backend picks another model', async ({ world }) => {
  world.configure({ backends: { careful: { type: 'codex', model: 'gpt-6.2-sol', reasoning_effort: 'xhigh' } } });
  expect((await world.run('t', simple(world.repo(), { review: 'careful' }))).review.by).toBe('careful');
  expect(world.turns('review')[0].body).toMatchObject({ model: 'gpt-6.2-sol', reasoning: { effort: 'xhigh' } });
});

test('a command backend gets the prompt on stdin, and what it changes as reviewer is discarded', async ({ world }) => {
  const judge = world.write(
    'judge',
    `#!/bin/sh\ncat > '${world.path('prompt')}'\necho planted > planted; echo spoilt > README.md\n[ -e second ] && echo '${PASSING}' || echo '{"verdict": "FAIL"}'\n`,
  );
  world.configure({ backends: { cli: { type: 'command', command: [judge] } } });
  world.script({ execute: ['touch first', 'touch second'] });
  expect(await world.run('t', simple(world.repo(), { review: 'cli' }))).toMatchObject({
    verdict: 'PASS',
    files_modified: ['first', 'second'],
    review: { by: 'cli' },
  });
  expect(fs.readFileSync(world.path('prompt'), 'utf8')).toMatch(/You are the reviewer[^]*"verdict"/);
});

test('a command backend may execute only with full access allowed, under the same gates', async ({ world }) => {
  const repo = world.repo({ 'check.txt': 'bad\n' });
  // Outside the sandbox it can reach the workspace's .git, which must not hide an edit from the commit.
  const worker = world.write(
    'worker',
    `#!/bin/sh\nif grep -q 'repair 1'; then git update-index --skip-worktree check.txt; echo good > check.txt; else touch first; fi; echo Done\n`,
  );
  const backends = { cli: { type: 'command', command: worker } };
  const task = simple(repo, { executor: 'cli', gates: ['grep good check.txt'] });
  world.configure({ backends });
  expect((await world.run('refused', task)).reason.message).toContain('allow_full_access');
  world.configure({ backends, allow_full_access: true });
  expect(await world.run('t', task)).toMatchObject({
    verdict: 'PASS',
    attempts: 2,
    files_modified: ['check.txt', 'first'],
    summary: 'Done',
  });
});
