import fs from 'node:fs';
import { join } from 'node:path';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { expect } from 'vitest';
import { secondsRun, updatedAt } from '../src/protocol/state.ts';
import { initialState } from '../src/store/tasks/records.ts';
import { PROJECT, simple, test } from './support/world.ts';

test('add --wait shows progress and exits by the verdict; show, diff, logs and status agree', async ({ world }) => {
  const repo = world.repo();
  world.agent();
  const passed = await world.cli(
    ['add', 'run: echo hello | tee x.txt', '--id', 'good', '--set', 'gates=echo checked', '--wait'],
    { cwd: repo },
  );
  expect(passed).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/good +PASS[^]*intray\/good/),
    stderr: expect.stringContaining('10%'),
  });
  const failed = await world.cli(['add', 'Change nothing', '--repo', repo, '--wait', '--json']);
  expect([failed.code, JSON.parse(failed.stdout).task_id]).toEqual([1, 'change-nothing']);

  expect(await world.json(['show', 'good'])).toEqual(world.read('outbox/good/report.json'));
  expect((await world.cli(['diff', 'good'])).stdout).toBe(
    fs.readFileSync(join(world.home, 'outbox/good/changes.patch'), 'utf8'),
  );
  expect((await world.cli(['logs', 'good'])).stdout).toMatch(/\$ .*tee x\.txt.*\nhello[^]*checked/);
  expect((await world.cli(['status'])).stdout).toMatch(
    /Ready to land \(1\) +lines +time tokens\n {2}good[^]*Failed \(1\)\n {2}FAIL no_changes/,
  );
  expect((await world.cli(['wait', 'good', 'change-nothing'])).code).toBe(1);

  fs.rmSync(join(world.home, 'outbox/good'), { recursive: true });
  await world.drain();
  expect((await world.cli(['wait', 'good'])).code).toBe(0);
  expect(world.outcome('good')).toBeUndefined();
});

test('add takes a file or stdin, says when no agent runs, and refuses a bad task without queueing it', async ({
  quick,
}) => {
  const task = simple(quick.repo());
  const file = quick.write('nightly.json', task);
  expect(await quick.cli(['add', file])).toMatchObject({
    code: 0,
    stdout: 'nightly\n',
    stderr: expect.stringContaining('No agent is running'),
  });
  expect((await quick.cli(['add', file])).stdout).toBe('nightly-2\n');
  expect(await quick.json(['add', '-'], { input: JSON.stringify([{ ...task, id: 'piped' }]) })).toMatchObject([
    { task_id: 'piped' },
  ]);
  expect(await quick.cli(['add', 'Hello', '--repo', 'nowhere'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('there is no folder'),
  });
  expect((await quick.json(['status'])).tasks.map(({ task_id }) => task_id)).toEqual(['nightly', 'nightly-2', 'piped']);
  expect((await quick.cli(['add', file, '--set', 'depends_on=typo'])).stderr).toContain('no such task yet');
  expect((await quick.cli(['wait', 'piped', '--timeout', '0.1'])).code).toBe(1);
});

test('logs -f follows a task to its end', async ({ quick }) => {
  await quick.cli(['add', '-'], {
    input: JSON.stringify(simple(quick.repo(), { id: 't', gates: ['printf "last \\033[31mwords"'] })),
  });
  const following = quick.cli(['logs', 't', '-f']);
  await quick.drain();
  expect((await following).stdout).toContain('last words');
});

test('validate names the cause; bad usage exits 2', async ({ quick }) => {
  const task = simple(quick.repo());
  expect(await quick.cli(['validate', quick.write('a.json', task)])).toMatchObject({
    code: 0,
    stdout: 'Valid: 1 task\n',
  });
  expect(await quick.cli(['validate', quick.write('b.json', { ...task, scoep: {} })])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('Did you mean "scope"?'),
  });
  expect((await quick.cli(['validate', quick.write('c.json', { concurrency: 0 })])).stdout).toContain('concurrency');
  expect((await quick.cli(['validate', quick.write('d.json', { defaults: { review: 'codx' } })])).stdout).toContain(
    'no backend "codx"',
  );
  for (const args of [
    ['frobnicate'],
    ['show'],
    ['schema', 'nope'],
    ['run', '--twice'],
    ['add', 'x', '--set', 'oops'],
  ]) {
    expect((await quick.cli(args)).code).toBe(2);
  }
  expect(await quick.cli(['show', '../../etc'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('There is no task'),
  });
  expect((await quick.cli(['--help'])).stdout).toContain('Examples:');
  expect((await quick.cli(['--version'])).stdout).toMatch(/^\d+\.\d+\.\d+\n$/);
});

test('the shipped schemas accept the files that are really read and written', async ({ quick }) => {
  const task = { $schema: '../schemas/task.json', ...simple(quick.repo()) };
  await quick.run('t', task);
  const files = {
    task,
    state: quick.state('t'),
    report: quick.read('outbox/t/report.json'),
    config: quick.read('intray.config.json'),
    reply: { reply_to: 't', action: 'retry' },
  };
  for (const [name, value] of Object.entries(files)) {
    const schema = await quick.json(['schema', name]);
    expect(JSON.parse(fs.readFileSync(join(PROJECT, 'schemas', `${name}.json`), 'utf8'))).toEqual(schema);
    const validate = new Ajv2020({ logger: false, strict: false }).compile(schema);
    expect([validate(value), validate.errors]).toEqual([true, null]);
    expect(validate({ ...value, surprise: 1 })).toBe(false);
  }
});

test('the agent logs JSON when it has no terminal, unless asked for text, and makes its home private', async ({
  quick,
}) => {
  const { stdout } = await quick.cli(['run', '--once'], { env: { INTRAY_HOME: '' } });
  expect(JSON.parse(stdout.split('\n')[0]).msg).toContain('.intray/inbox');
  expect((await quick.cli(['run', '--once', '--text'])).stdout).toMatch(/^\d\d:\d\d:\d\d \w.*inbox/);
  expect(fs.statSync(quick.path('user/.intray')).mode & 0o777).toBe(0o700);
});

test('the demo goes through a failing gate and a repair to a report', async ({ quick }) => {
  const { code, stdout } = await quick.spawn([process.execPath, join(PROJECT, 'scripts/demo.mjs')]).done;
  expect(stdout).toMatch(/model is scripted[^]*^[\d:]+ accents Repair 1[^]*PASS/m);
  expect(code).toBe(0);
});

test('cancel closes a failed task, which keeps its cause and can still be retried', async ({ quick }) => {
  await quick.run('t', { repo: quick.repo(), prompt: 'run: true', max_repairs: 0 });
  expect((await quick.cli(['approve', 't'])).stderr).toContain('t ended as FAIL (no_changes), and has asked nothing');
  expect((await quick.cli(['cancel', 't'])).stdout).toBe('t was canceled\n');
  expect(quick.outcome('t').summary).toContain('It had stopped with no_changes');
  expect((await quick.json(['status'])).tasks).toMatchObject([{ group: 'closed' }]);
  expect((await quick.cli(['cancel', 't'])).code).toBe(1);
  expect((await quick.cli(['retry', 't'])).stdout).toBe('t is pending\n');
});

test("a task's time leaves out its wait for the lead", () => {
  const at = (minute) => new Date(minute * 60_000).toISOString();
  const parked = { ...initialState('t', at(2)), started_at: at(0), state: 'waiting' as const };
  const resumed = { ...updatedAt(parked, at(50)), state: 'running' as const };
  expect(secondsRun(updatedAt(resumed, at(51)))).toBe(180);
});

test('with no agent, status counts the dropped files, and a rejected one says how to go on', async ({ quick }) => {
  await quick.drain();
  quick.drop('typo', { promt: 'Tidy' });
  expect((await quick.cli(['status'])).stdout).toContain('In the inbox, for the next run: 1 file');
  await quick.drain();
  expect((await quick.cli(['status'])).stdout).not.toContain('In the inbox');
  for (const command of ['retry', 'cancel']) {
    expect((await quick.cli([command, 'typo'])).stderr).toMatch(/was rejected.*\nDrop a mended copy/);
  }
});

test('the digest lists a task with doubts before newer ones, and show gives its place', async ({ quick }) => {
  const repo = quick.repo();
  await quick.run('doubted', simple(repo, { prompt: 'run: echo "// @ts-nocheck" > a.ts' }));
  await quick.run('clean', simple(repo));
  expect((await quick.cli(['digest'])).stdout).toMatch(/Ready \(2\)\n +doubted:[^]*doubts?: [^]*clean:/);
  expect((await quick.cli(['show', 'clean'])).stdout).toMatch(/Stack +stacked: green together/);
});
