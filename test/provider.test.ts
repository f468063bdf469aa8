import fs from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { classifyFailure } from '../src/backends/codex/failures.ts';
import { makeDue } from './support/pause.ts';
import { DONE, INSTANT_CODEX, isRunning, obedient, simple, test } from './support/world.ts';

const refusal = (message) => ({ status: 400, body: { error: { message } } });
const several = (count, task) => Array.from({ length: count }, (_, number) => ({ ...task, id: `t${number}` }));
const outbox = (world) => fs.readdirSync(join(world.home, 'outbox')).toSorted();

test.for([1, 4])(
  'tasks that fail alike in unknown words pause the queue once, %i at a time',
  async (concurrency, { world }) => {
    world.configure({ concurrency });
    let serial = 0;
    world.model = () => refusal(`The moon is full (request req_${serial++})`);
    const tasks = several(6, simple(world.repo()));
    await world.run('all', tasks);
    expect(outbox(world)).toEqual(['_queue']);
    expect(world.outcome('_queue').reason).toEqual({
      code: 'provider_failure',
      message: expect.stringContaining('The moon is full'),
    });
    world.model = obedient;
    makeDue(world);
    await world.drain();
    expect(tasks.map(({ id }) => [world.outcome(id).verdict, world.outcome(id).attempts])).toEqual(
      tasks.map(() => ['PASS', 1]),
    );
  },
);

test('a task that fails alone ends alone, and pauses nothing', async ({ world }) => {
  const repo = world.repo();
  world.model = (request) => (request.prompts.join().includes('Cursed') ? refusal('Not this one') : obedient(request));
  await world.run('all', [simple(repo, { id: 'cursed', prompt: 'Cursed' }), ...several(3, simple(repo))]);
  expect(outbox(world).map((id) => [id, world.outcome(id).reason?.code])).toEqual([
    ['cursed', 'codex_failed'],
    ...several(3, {}).map(({ id }) => [id, undefined]),
  ]);
});

test('two tasks that fail alike while another passes both end, and the queue goes on', async ({ world }) => {
  const repo = world.repo();
  world.model = (request) => (request.prompts.join().includes('Cursed') ? refusal('Not this one') : obedient(request));
  await world.run('twins', several(2, simple(repo, { prompt: 'Cursed' })));
  makeDue(world);
  expect((await world.run('other', simple(repo))).verdict).toBe('PASS');
  expect(outbox(world).map((id) => world.outcome(id).reason?.code)).toEqual([
    undefined,
    'codex_failed',
    'codex_failed',
  ]);
});

test('a task that alone meets a known outage cannot hold the queue for ever', async ({ world }) => {
  const repo = world.repo();
  world.configure({ concurrency: 1 });
  world.model = (request) => (request.prompts.join().includes('Cursed') ? { status: 500 } : obedient(request));
  await world.run('cursed', simple(repo, { prompt: 'Cursed' }));
  for (let round = 0; round < 4; round++) {
    makeDue(world);
    expect((await world.run(`other${round}`, simple(repo))).verdict).toBe('PASS');
  }
  expect([world.outcome('cursed').summary, world.outcome('_queue')]).toEqual([
    expect.stringContaining('Only this task keeps failing'),
    undefined,
  ]);
});

test('a thread whose history is refused gives way to a new one, and spends no repair', async ({ world }) => {
  let first;
  world.model = ({ thread, step }) => {
    first ??= thread;
    if (thread !== first) return { say: DONE };
    return world.requests.length === 1 && step === 0 ? { shell: 'touch kept' } : refusal('Item cannot be decrypted');
  };
  expect(await world.run('t', simple(world.repo(), { max_repairs: 0 }))).toMatchObject({
    verdict: 'PASS',
    attempts: 1,
    files_modified: ['kept'],
  });
});

test.for([
  ['workspace routing discovery failed', 'outage'],
  ['Flex capacity unavailable.', 'outage'],
  ['Access blocked by Cloudflare. This usually happens when connecting from a restricted region', 'outage'],
  ['Your workspace is out of credits. Add credits to continue.', 'usage_limit'],
  ['You hit your spend cap set in your workspace.', 'usage_limit'],
  ['unexpected status 402 Payment Required: no', 'usage_limit'],
  ['stream disconnected before completion: Incomplete response returned, reason: content_filter', 'codex_failed'],
  ['stream disconnected before completion: Incomplete response returned, reason: max_output_tokens', 'codex_failed'],
  ['rate limit exceeded: Request too large for gpt in organization on tokens per min', 'context_full'],
])('"%s" is %s', ([message, code]) => {
  expect(classifyFailure(message).code).toBe(code);
});

test('thinking is progress', async ({ world }) => {
  world.script({ execute: [[{ think: 8, shell: 'touch x' }, { say: DONE }]] });
  expect((await world.run('t', simple(world.repo(), { stall_seconds: 5 }))).verdict).toBe('PASS');
  expect(world.turns()).toHaveLength(1);
});

test('a dead stream behind a background server is a stall, which is resumed and spends no repair', async ({
  world,
}) => {
  const serve = { code: "await tools.exec_command({ cmd: 'touch x; sleep 600', yield_time_ms: 1500 });" };
  world.script({ execute: [[serve, { hang: true }], { say: DONE }] });
  const report = await world.run('t', simple(world.repo(), { stall_seconds: 4, max_repairs: 0 }));
  expect(report).toMatchObject({ verdict: 'PASS', attempts: 1, files_modified: ['x'] });
  expect(world.turns().map(({ thread }) => thread)).toEqual(Array(2).fill(world.turns()[0].thread));
});

test('time asleep counts against no timeout', async ({ quick }) => {
  const wait = `touch '${quick.path('began')}'; until test -e '${quick.path('woke')}'; do sleep 0.1; done`;
  quick.drop('t', simple(quick.repo(), { prompt: `run: ${wait}; touch x`, timeout_seconds: 6, stall_seconds: 6 }));
  const agent = quick.agent();
  await expect.poll(() => quick.has('began')).toBe(true);
  agent.kill('SIGSTOP');
  await sleep(7000);
  agent.kill('SIGCONT');
  await sleep(200);
  quick.write('woke', '');
  await expect.poll(() => quick.outcome('t')?.verdict).toBe('PASS');
  expect(quick.history('t').map(({ event }) => event)).not.toContain('interrupted');
});

test.for(['the work ends', 'the agent is killed'])('the machine is kept awake until %s', async (until, { quick }) => {
  const held = quick.path('held');
  quick.write('bin/caffeinate', `#!/bin/sh\nshift; echo $$ > '${held}.tmp'; mv '${held}.tmp' '${held}'; exec "$@"\n`);
  const gate = `echo $$ >> '${quick.path('gates')}'; until test -e '${quick.path('go')}'; do sleep 0.1; done`;
  quick.drop('t', simple(quick.repo(), { gates: [gate] }));
  const agent = quick.agent([], { env: { PATH: `${quick.path('bin')}:${quick.env.PATH}` } });
  await expect.poll(() => quick.has('held')).toBe(true);
  const holder = Number(fs.readFileSync(held, 'utf8'));
  expect(isRunning(holder)).toBe(true);
  const firstGate = () => Number.parseInt(fs.readFileSync(quick.path('gates'), 'utf8'));
  await expect.poll(firstGate).toBeGreaterThan(0);
  if (until === 'the agent is killed') {
    await agent.stop('SIGKILL');
    await expect.poll(() => isRunning(holder)).toBe(false);
    // The stand-in has no sandbox to end with the agent, so the gate runs until the next agent ends it.
    quick.agent();
    await expect.poll(() => isRunning(firstGate())).toBe(false);
  }
  quick.write('go', '');
  await expect.poll(() => isRunning(holder)).toBe(false);
  await expect.poll(() => quick.outcome('t')?.verdict).toBe('PASS');
});

test('tasks that found no Codex go on by themselves when it comes', async ({ quick }) => {
  quick.configure({ codex_bin: quick.path('codex') });
  quick.drop('t', simple(quick.repo()));
  quick.agent();
  await expect.poll(() => quick.outcome('t')?.state).toBe('missing_cli');
  fs.symlinkSync(INSTANT_CODEX, quick.path('codex'));
  await expect.poll(() => quick.outcome('t')?.verdict).toBe('PASS');
});

test('an upgrade of Codex under a running gate fails no task', async ({ quick }) => {
  const install = () => quick.write('codex', fs.readFileSync(INSTANT_CODEX, 'utf8'));
  quick.configure({ codex_bin: install() });
  const gate = `test -e '${quick.path('removed')}' || { rm '${quick.path('codex')}'; touch '${quick.path('removed')}'; false; }`;
  quick.drop('t', simple(quick.repo(), { gates: [gate], max_repairs: 0 }));
  quick.agent();
  await expect.poll(() => quick.outcome('_queue')?.reason.code).toBe('missing_cli');
  install();
  await expect.poll(() => quick.outcome('t')?.verdict).toBe('PASS');
});

test('retry --all sends back each failed task, and no other', async ({ quick }) => {
  const repo = quick.repo();
  const gates = [`test -e '${quick.path('mended')}' || test ! -e "$INTRAY_TASK_ID.txt"`];
  quick.drop('bad', { prompt: 'No repository' });
  await quick.run('all', [...several(2, simple(repo, { gates, max_repairs: 0 })), simple(repo, { id: 'good' })]);
  quick.write('mended', '');
  expect((await quick.json(['retry', '--all'])).map(({ task_id }) => task_id).toSorted()).toEqual(['t0', 't1']);
  await quick.drain();
  expect(['t0', 't1'].map((id) => quick.outcome(id).verdict)).toEqual(['PASS', 'PASS']);
  expect((await quick.cli(['retry', '--all'])).stdout).toBe('No task has failed.\n');
  expect((await quick.cli(['retry'])).stderr).toContain('--all');
});
