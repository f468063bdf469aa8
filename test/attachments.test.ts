import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { imagesIn, PNG } from './support/images.ts';
import { DONE, INSTANT_CODEX, simple, test } from './support/world.ts';

const copiesOf = (scratch, id) => fs.readdirSync(join(scratch.home, 'state', id, 'attachments')).toSorted();

test('every role of Codex gets the images once and reads the copies, and the gates do not', async ({ world }) => {
  // Codex splits the path of an image at a comma.
  fs.renameSync(world.home, (world.home = world.env.INTRAY_HOME = world.path('home, mine')));
  const repo = world.repo();
  world.write('desk/shot', PNG);
  world.write('desk/spec.png', 'Make it blue\n');
  const spec = join(world.home, 'state/t/attachments/spec.png');
  const look = { shell: `cat '${spec}'; chmod u+w '${spec}' && echo spoilt > '${spec}'` };
  const task = { repo, prompt: 'Paint', plan: 'codex', gates: [`! test -e '${spec}' && test ! -e first -o -e second`] };
  const added = await world.cli(['add', '-', '--id', 't', '--attach', 'shot'], {
    cwd: world.path('desk'),
    input: JSON.stringify({ ...task, Attachments: 'spec.png' }),
  });
  expect(added.code, added.stderr).toBe(0);
  fs.rmSync(world.path('desk'), { recursive: true });

  const answer = world.model;
  world.script({
    plan: [[look, answer]],
    review: [[look, answer]],
    execute: [
      [look, { shell: 'touch first' }, { hang: true }],
      [look, { shell: 'touch first' }, { say: DONE }],
      [look, { shell: 'touch second' }, { say: DONE }],
    ],
  });
  const agent = world.agent();
  await expect.poll(() => world.requests.some(({ step }) => step === 2)).toBe(true);
  await agent.stop();
  await world.drain();

  expect(world.outcome('t'), world.outcome('t').summary).toMatchObject({
    verdict: 'PASS',
    files_modified: ['first', 'second'],
  });
  // A resumed handoff brings the image again, and a repair finds it in the thread.
  const counts = ['plan', 'execute', 'review'].map((role) => world.turns(role).map((it) => imagesIn(it).length));
  expect(counts).toEqual([[1], [1, 2, 2], [1]]);
  const outputs = world.requests.filter(({ step }) => step === 1).map(({ lastOutput }) => lastOutput);
  expect(outputs).toEqual(Array(5).fill(expect.stringContaining('Make it blue')));
  expect([copiesOf(world, 't'), fs.readFileSync(spec, 'utf8')]).toEqual([['shot.png', 'spec.png'], 'Make it blue\n']);
});

test('a file that cannot be attached rejects its whole list, by name', async ({ quick }) => {
  const repo = quick.repo();
  execFileSync('mkfifo', [quick.path('pipe')]);
  quick.write('empty', '');
  for (const name of ['big', 'big too']) fs.truncateSync(quick.write(name, ''), 13 * 2 ** 20);
  const cases = {
    missing: [['gone.png'], `${repo}/gone.png does not exist`],
    folder: [['.'], 'is a folder'],
    pipe: [['../pipe'], 'is a pipe'],
    empty: [['../empty'], 'is empty'],
    large: [
      ['../big', '../big too'],
      "big too is too large. It brings the task's files to 26 MiB, and the limit is 25",
    ],
    many: [Array(21).fill('README.md'), 'at most 20 files'],
  } as const;
  for (const [name, [attachments]] of Object.entries(cases)) {
    quick.drop(name, [simple(repo), simple(repo, { attachments })]);
  }
  const added = await quick.cli(['add', 'Paint', '--repo', repo, '--attach', 'gone.png']);
  expect(added.stderr).toContain(`${quick.path('gone.png')} does not exist`);
  await quick.drain();
  for (const [name, [, words]] of Object.entries(cases)) {
    expect(quick.outcome(name).reason.message).toMatch(/^\[1\]\.attachments: /);
    expect(quick.outcome(name).reason.message).toContain(words);
  }
  expect(fs.readdirSync(join(quick.home, 'state'))).toEqual(['_agent']);
  expect(fs.readdirSync(join(quick.home, 'outbox')).toSorted()).toEqual(Object.keys(cases).toSorted());
});

test('odd names are kept apart, and a lead, a program, a repeat and a redo need no originals', async ({ quick }) => {
  const repo = quick.repo();
  const executor = quick.write(
    'edit',
    '#!/bin/sh\ncat > /dev/null\necho "$INTRAY_IMAGES" > seen\necho \'{"status":"DONE"}\'\n',
  );
  quick.configure({
    codex_bin: INSTANT_CODEX,
    allow_full_access: true,
    backends: { cli: { type: 'command', command: [executor] } },
  });
  const names = ['a/Shot.PNG', 'b/shot.png', '-$(x), "y"\n.txt', '.env', `${'é'.repeat(120)}.md`];
  const attachments = names.map((name) => quick.write(`desk/${name}`, /png/i.test(name) ? PNG : name));
  const task = simple(repo, { task_id: 't', attachments, executor: 'cli', review: 'lead' });
  const request = await quick.run('t', task);
  const kept = ['Shot.PNG', 'shot-2.png', 'x-y.txt', 'env', `${'é'.repeat(40)}.md`];
  expect(request.attachments).toEqual(kept.map((name) => join(quick.home, 'state/t/attachments', name)));
  expect(request.prompt).toContain(`shot-2.png (an image, copied from "${attachments[1]}")`);
  expect(quick.git(repo, 'show', 'intray/t:seen').split('\n')).toEqual(request.attachments.slice(0, 2));

  const again = () => quick.cli(['add', '-', '--json'], { input: JSON.stringify(task) });
  quick.write('desk/.env', 'changed');
  expect(await again().then(({ stdout, stderr }) => stdout + stderr)).toContain('was accepted with another');
  fs.rmSync(quick.path('desk'), { recursive: true });
  expect(JSON.parse((await again()).stdout)).toMatchObject({ task_id: 't', repeated: true });

  const review = {
    verdict: 'PASS',
    criteria: request.acceptance_criteria.map(({ id }) => ({ id, status: 'PASS', evidence: 'Seen' })),
  };
  quick.drop('reply', { reply_to: 't', request_id: request.request_id, action: 'review', review });
  await quick.drain();
  await quick.cli(['redo', 't']);
  expect(quick.read('state/redo-t/task.json').accepted.attachments).toEqual(
    quick.read('state/t/task.json').accepted.attachments,
  );

  fs.rmSync(join(quick.home, 'state/redo-t/attachments/env'));
  await quick.drain();
  expect(quick.outcome('redo-t')).toMatchObject({
    verdict: 'BLOCKED',
    reason: { message: expect.stringContaining('.env was removed') },
  });
});

test('the resolution of a clash gets the attachments of the task that it fits in', async ({ quick }) => {
  const repo = quick.repo();
  const attachments = [quick.write('shot.png', PNG)];
  const tasks = ['a', 'b'].map((id) =>
    simple(repo, { task_id: id, prompt: `run: echo ${id} > README.md`, attachments }),
  );
  await quick.cli(['add', '-'], { input: JSON.stringify(tasks) });
  fs.rmSync(attachments[0]);
  await quick.drain();
  const resolutions = fs
    .readdirSync(join(quick.home, 'state'))
    .filter((id) => quick.read('state', id, 'task.json')?.accepted.resolves);
  expect(resolutions.map((id) => copiesOf(quick, id))).toEqual([['shot.png']]);
});
