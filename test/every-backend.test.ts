// What every backend that runs commands and keeps threads must do. The `claude` suite runs this file too.
import fs from 'node:fs';
import { expect } from 'vitest';
import { CLI, DONE, obedient, test } from './support/world.ts';

const taskFor = (world, more = {}) => ({
  repo: world.repo({ 'AGENTS.md': 'Indent with three spaces.\n' }),
  prompt: 'run: touch x',
  gates: ['test -e x'],
  plan: world.backend,
  review: world.backend,
  ...more,
});

test('it plans, executes, repairs in the same thread and reviews, with its work logged and its tokens counted', async ({
  world,
}) => {
  world.script({
    plan: [[{ shell: 'touch planned; ls' }, { say: { objective: 'Do it', steps: ['Do it'] } }]],
    execute: ['echo "$GREETING" | tee first', 'touch x'],
  });
  const report = await world.run('t', taskFor(world, { env: { GREETING: 'ahoy' } }));
  expect(report).toMatchObject({ verdict: 'PASS', files_modified: ['first', 'x'] });
  expect(world.requests[1].lastOutput).toMatch(/Read-only file system|not permitted/);
  const [first, repair] = world.turns();
  expect([repair.thread, repair.prompts.length]).toEqual([first.thread, 2]);
  for (const role of ['plan', 'execute', 'review']) {
    expect(JSON.stringify(world.turns(role)[0].body)).toContain('Indent with three spaces.');
  }
  const { length } = world.requests;
  const total = (field) => Object.values<any>(world.state('t').usage).reduce((sum, tokens) => sum + tokens[field], 0);
  expect(['input_tokens', 'cached_input_tokens', 'output_tokens'].map(total)).toEqual(
    [100, 20, 10].map((each) => each * length),
  );
  expect((await world.cli(['logs', 't'])).stdout).toContain('touch x');
});

test('an agent that is killed in each role is followed by one that finishes, with nothing lost', async ({ world }) => {
  world.drop('t', taskFor(world));
  for (const role of ['plan', 'execute', 'review']) {
    let hasHung = false;
    world.model = (request) => {
      if (request.role !== role) return request.role === 'execute' ? { say: DONE } : obedient(request);
      if (role === 'execute' && request.step === 0) return { shell: 'touch x' };
      hasHung = true;
      return { hang: true };
    };
    const agent = world.agent();
    await expect.poll(() => hasHung).toBe(true);
    await agent.stop('SIGKILL');
  }
  world.model = obedient;
  await world.drain();
  expect(world.outcome('t')).toMatchObject({ verdict: 'PASS', files_modified: ['x'] });
  expect(new Set(world.turns().map(({ thread }) => thread)).size).toBe(1);
});

test('a silent model is a stall, and a silent command is not', async ({ world }) => {
  world.script({ execute: [[{ shell: 'sleep 5; touch x' }, { hang: true }]] });
  world.drop('t', taskFor(world, { plan: 'none', stall_seconds: 4 }));
  world.agent();
  await expect.poll(() => JSON.stringify(world.read('state/_agent/strikes.json') ?? [])).toContain('made no progress');
  expect(world.requests[1].step).toBe(1);
});

test('an answer that a killed agent had not yet used is not paid for twice', async ({ world }) => {
  const crash = `const fs = require('fs'), { renameSync } = fs;
fs.renameSync = (from, to) => to.endsWith('/result.json') ? process.kill(process.pid, 'SIGKILL') : renameSync(from, to);`;
  world.drop('t', taskFor(world, { plan: 'none', review: 'none' }));
  const agent = world.spawn([process.execPath, '-r', world.write('crash.cjs', crash), CLI, 'run', '--once']);
  expect((await agent.done).signal).toBe('SIGKILL');
  await world.drain();
  expect([world.outcome('t').verdict, world.turns().length]).toEqual(['PASS', 1]);
  expect(Object.values(world.state('t').usage)).toMatchObject([{ input_tokens: 200, output_tokens: 20 }]);
});

test('status shows the running command, and a cancel ends it and keeps its edits', async ({ world }) => {
  world.drop('t', taskFor(world, { plan: 'none', prompt: 'run: touch x; sleep 600' }));
  world.agent();
  await expect.poll(() => world.state('t')?.activity ?? '').toMatch(/Running .*sleep 600/);
  const pool = world.path('user/.local/state/intray');
  await expect.poll(() => fs.readdirSync(pool).some((name) => fs.existsSync(`${pool}/${name}/1/tree/x`))).toBe(true);
  await world.cli(['cancel', 't']);
  await expect.poll(() => world.outcome('t')).toMatchObject({ reason: { code: 'canceled' }, files_modified: ['x'] });
});
