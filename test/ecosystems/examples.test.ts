import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { CLI, CODEX, PROJECT, simple, test } from '../support/world.ts';

const example = (name) => join(PROJECT, 'examples', name);

test('the shell script gets any prompt through whole', async ({ world }) => {
  const prompt = 'Say "hi" \\ to 100% of $USER\nrun: touch x';
  world.agent();
  expect(await world.spawn(['sh', example('queue.sh'), world.home, world.repo(), prompt]).done).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(': PASS'),
  });
  expect(world.turns()[0].prompt).toContain(prompt);
});

test('the Python script reports each verdict, and a rejected list', async ({ world }) => {
  world.agent();
  const batch = (repo) =>
    world.spawn(['python3', example('batch.py'), world.home, repo, 'run: touch x', 'Do nothing']).done;
  expect(await batch(world.repo())).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^PASS intray\/batch-.*\nFAIL .*changed nothing/),
  });
  expect(await batch('/no/such')).toMatchObject({ code: 1, stdout: expect.stringContaining('there is no folder') });
});

test("the crontab's line runs the nightly task, in cron's bare environment", async ({ world }) => {
  world.write('user/nightly.json', simple(world.repo()));
  fs.mkdirSync(world.path('user/.intray/inbox'), { recursive: true });
  fs.mkdirSync(world.path('bin'));
  for (const [name, target] of Object.entries({ intray: CLI, codex: CODEX, node: process.execPath })) {
    fs.symlinkSync(target, world.path('bin', name));
  }
  const [, path, command] = /^PATH=(.*)[^]*^0 2 \* \* \* (.*)/m.exec(fs.readFileSync(example('crontab'), 'utf8'));
  const cron = () =>
    world.spawn([
      'env',
      '-i',
      `HOME=${world.env.HOME}`,
      `CODEX_HOME=${world.codexHome}`,
      `PATH=${world.path('bin')}:${path}`,
      'sh',
      '-c',
      command,
    ]).done;
  expect([(await cron()).code, (await cron()).code]).toEqual([0, 0]);
  expect(fs.existsSync(world.path('user/.intray/outbox/nightly-2/report.json'))).toBe(true);
});
