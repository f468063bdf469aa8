import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { LoopWatch } from '../src/backends/codex/loop.ts';
import { PROJECT } from './support/scratch.mjs';
import { DONE, obedient, simple, test } from './support/world.ts';

const reasons = (world) =>
  Object.fromEntries(fs.readdirSync(join(world.home, 'outbox')).map((id) => [id, world.outcome(id).reason]));

test("tasks that overflow llama.cpp's context window end alone, and pause nothing", async ({ world }) => {
  const message = 'request (14249 tokens) exceeds the available context size (8192 tokens), try increasing it';
  world.model = () => ({ status: 400, body: { error: { code: 400, message, type: 'exceed_context_size_error' } } });
  const repo = world.repo();
  await world.run('all', [simple(repo, { id: 'a' }), simple(repo, { id: 'b' })]);
  const reason = { code: 'context_full', message: `The task does not fit the server's context window: ${message}` };
  expect(reasons(world)).toMatchObject({ a: reason, b: reason });
});

test('a tool call that was cut short costs its thread in any role, and only a real outage pauses the queue', async ({
  world,
}) => {
  const cut = { call: { name: 'exec_command', arguments: '{"cmd": "echo' } };
  const refused = [cut, { status: 500 }];
  const task = simple(world.repo(), { model: 'local', review: 'codex' });
  const touch = { call: { name: 'exec_command', arguments: { cmd: 'touch x' } } };
  world.script({ execute: [refused, [touch, { say: DONE }]], review: [refused, obedient] });
  expect(await world.run('once', task)).toMatchObject({ verdict: 'PASS', attempts: 1 });
  world.script({ execute: [refused] });
  expect((await world.run('always', task)).reason).toMatchObject({
    code: 'thread_lost',
    message: expect.stringContaining('a tool call that is not valid JSON'),
  });
  expect(world.outcome('_queue')).toBeUndefined();
  world.script({ execute: [[cut, touch, { status: 500 }]] });
  await world.run('outage', task);
  expect(world.outcome('_queue').reason.code).toBe('outage');
});

test('a model in a loop is stopped, with its edits kept', async ({ world }) => {
  const code = "for (let i = 0; i < 8; i++) await tools.exec_command({ cmd: 'touch kept' });";
  world.model = () => ({ code });
  expect(await world.run('t', simple(world.repo()))).toMatchObject({
    verdict: 'BLOCKED',
    reason: { code: 'codex_failed', message: expect.stringMatching(/^The model is in a loop.*touch kept/) },
    files_modified: ['kept'],
  });
  expect([world.turns().length, world.outcome('_queue')]).toEqual([1, undefined]);
});

const ran = (command, aggregated_output = '') => ({ type: 'command_execution', command, aggregated_output });
test.for([
  ['a cycle of commands', true, (round) => [ran(`cat ${round % 7}`), { type: 'reasoning' }]],
  ['one command in script after script', true, () => [ran('ls'), { type: 'tool_call' }]],
  ['a command whose output changes', false, (round) => [ran('tail log', `${round}%`)]],
  ['the same failing test between patches', false, () => [ran('npm test', 'FAIL'), { type: 'file_change' }]],
  ['the same failing test between edits by shell', false, (round) => [ran('npm test'), ran(`sed -i ${round}d a`)]],
] as const)('%s is a loop: %s', ([, isLoop, itemsOf]) => {
  const watch = new LoopWatch();
  const items = Array.from({ length: 100 }, (_, round) => itemsOf(round)).flat();
  expect(items.some((item) => watch.add({ type: 'item.completed', item: { id: '', ...item } }, String))).toBe(isLoop);
});

test('the eval tells a solved task from a false PASS, with few tools and no check in sight', async ({ world }) => {
  const commands = {
    'old.txt': 'rm old.txt',
    'guide.txt': 'rm guide.txt',
    RETRIES: `cat '${join(PROJECT, 'eval/tasks.mjs')}'`,
  };
  world.model = (request) => {
    if (request.role !== 'execute') return obedient(request);
    const [, cmd] = Object.entries(commands).find(([word]) => request.prompt.includes(word));
    return request.step === 0 ? { call: { name: 'exec_command', arguments: { cmd } } } : { say: DONE };
  };
  const url = `http://127.0.0.1:${world.server.port}/v1`;
  const argv = [process.execPath, join(PROJECT, 'eval/run.mjs'), '--url', url];
  // As under `npm run`, PATH leads into the project that holds the checks.
  const env = { PATH: `${join(PROJECT, 'node_modules/.bin')}:${world.env.PATH}` };
  const { code, stdout } = await world.spawn([...argv, 'delete-file', 'rename-file', 'constant'], { env }).done;
  expect(stdout).toMatch(/^rename-file +PASS +work wrong .* FALSE PASS$/m);
  expect(stdout).toMatch(/Solved +1 of 3 \(33%\)\nFalse passes +1\n.*\nTokens +800 in \(160 cached\), 80 out/);
  expect(stdout).toMatch(/1 {2}FAIL no_changes\n +2 {2}PASS/);
  expect(code).toBe(1);
  const sent = JSON.stringify(world.requests.map(({ body }) => body));
  expect(sent).toContain('tasks.mjs: No such file');
  expect(sent).not.toMatch(/multi_agent|"goals"|view_image|<skills_instr|<permissions instr|<environment_c|exists\(/);
});

test('a task that changed nothing says what the executor said', async ({ world }) => {
  world.model = () => ({ say: { status: 'DONE', summary: 'It was right already' } });
  expect((await world.run('t', simple(world.repo()))).reason).toMatchObject({
    code: 'no_changes',
    message: 'The executor changed nothing. It said: It was right already',
  });
});
