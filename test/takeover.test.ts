import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { simple, test } from './support/world.ts';

const read = (...parts) => fs.readFileSync(join(...parts), 'utf8');
const landed = async (scratch, ...args) =>
  (await scratch.json(['land', ...args])).landings.flatMap(({ tasks }) => tasks);

function commitByHand(scratch, path, files, ...flags) {
  for (const [name, content] of Object.entries(files)) scratch.write(join(path, name), content);
  scratch.git(path, 'add', '-A');
  scratch.git(path, 'commit', '-q', '--no-verify', '--author=Ann <ann@example.com>', ...flags);
  return scratch.git(path, 'rev-parse', 'HEAD');
}

test('open installs in the sandbox, shares no file, and keeps edits when repeated or after gc', async ({ world }) => {
  const repo = world.repo({ '.gitignore': 'node_modules\n.env\n', 'install.sh': 'true\n' });
  world.write(join(repo, '.env'), 'MODE=test\n');
  world.write(join(repo, '.git/hooks/post-checkout'), `#!/bin/sh\ntouch '${world.path('user/hooked')}'\n`);
  const setup = [
    `touch '${world.path('user/escaped')}'; mkdir -p node_modules; echo 1 > node_modules/a; ln -f node_modules/a node_modules/b`,
  ];
  await world.run('t', simple(repo, { setup, copy: ['.env'] }));

  const { path, ...opened } = await world.json(['open', 't']);
  expect(opened).toEqual({ task_id: 't', branch: 'intray/t', warnings: [] });
  expect([read(path, 't.txt'), read(path, '.env'), read(path, 'node_modules/b')]).toEqual([
    'done\n',
    'MODE=test\n',
    '1\n',
  ]);
  expect(fs.statSync(join(path, 'node_modules/b')).nlink).toBe(1);
  expect([world.has('user/hooked'), world.has('user/escaped')]).toEqual([false, false]);
  expect(world.git(path, 'status', '--short', '--branch')).toBe('## intray/t');

  for (const name of ['t.txt', '.env', 'new.txt']) world.write(join(path, name), 'mine\n');
  await world.cli(['gc']);
  expect((await world.cli(['open', 't'])).stdout).toBe(`${path}\n`);
  expect(['t.txt', '.env', 'new.txt'].map((name) => read(path, name))).toEqual(['mine\n', 'mine\n', 'mine\n']);
  const commit = commitByHand(world, path, {}, '-m', 'Mine');
  expect(world.git(repo, 'rev-parse', 'intray/t')).toBe(commit);

  fs.rmSync(path, { recursive: true });
  expect(read((await world.json(['open', 't'])).path, 'new.txt')).toBe('mine\n');
  expect((await world.cli(['open', 't', '--resume'])).stderr).toContain('needs a terminal');
});

test('commits made by hand are verified with no executor turn, never repaired, and land as they are', async ({
  quick,
}) => {
  const repo = quick.repo();
  const turns = quick.path('turns');
  const prompt = `Write it\nrun: echo turn >> '${turns}'; echo done > t.txt`;
  await quick.run('t', simple(repo, { prompt, gates: ['test ! -e bad'], review: 'codex' }));
  const { path } = await quick.json(['open', 't']);

  commitByHand(quick, path, { bad: '1' }, '--amend', '-m', 'Write it my way');
  expect(await landed(quick, '--all')).toMatchObject([
    { result: 'unfit', detail: expect.stringContaining('intray retry t') },
  ]);
  await quick.drain();
  expect(quick.outcome('t')).toMatchObject({ verdict: 'FAIL', reason: { code: 'gates_failed' } });
  await quick.cli(['retry', 't']);
  await quick.drain();
  expect(quick.outcome('t').verdict).toBe('FAIL');

  fs.rmSync(join(path, 'bad'));
  commitByHand(quick, path, { 'mine.txt': '1' }, '-m', 'Mend it');
  const main = quick.commit(repo, { meanwhile: '1' });
  quick.git(path, 'rebase', '-q', 'main');
  const commit = quick.git(path, 'rev-parse', 'HEAD');
  await quick.cli(['retry', 't']);
  await quick.drain();
  expect(quick.state('t')).toMatchObject({
    verdict: 'PASS',
    work: { base: { commit: main }, change: { files: ['mine.txt', 't.txt'] }, branch: { name: 'intray/t', commit } },
    evidence: { commit, gates: { overall: 'PASS' }, review: { verdict: 'PASS' } },
  });
  expect(read(turns)).toBe('turn\n');

  quick.commit(repo, { later: '1' });
  expect(await landed(quick, 't')).toMatchObject([{ result: 'landed' }]);
  expect(quick.git(repo, 'log', '-3', '--format=%an %s')).toBe('Ann Mend it\nAnn Write it my way\nTest Work');

  commitByHand(quick, path, { after: '1' }, '-m', 'One more');
  expect(await landed(quick, 't')).toMatchObject([{ result: 'unfit' }]);
  await quick.drain();
  expect(await landed(quick, '--all')).toMatchObject([{ result: 'landed' }]);
  expect(quick.git(repo, 'ls-files')).toBe('README.md\nafter\nlater\nmeanwhile\nmine.txt\nt.txt');
});

test('a retry with a note builds on the commits, and one left on a former branch holds up the landing', async ({
  quick,
}) => {
  const repo = quick.repo();
  await quick.run('t', simple(repo));
  const { path } = await quick.json(['open', 't']);
  const retry = async (shell) => {
    await quick.cli(['retry', 't', '--text', `Go on\nrun: ${shell}`]);
    await quick.drain();
  };

  const mine = commitByHand(quick, path, { mine: '1\n' }, '-m', 'Mine');
  await retry('cp mine second');
  expect(quick.git(repo, 'rev-parse', 'intray/t^')).toBe(mine);
  expect([quick.git(path, 'status', '--short', '--branch'), read(path, 'second')]).toEqual(['## intray/t', '1\n']);

  quick.git(path, 'reset', '-q', '--hard', mine);
  await quick.drain();
  expect(quick.state('t')).toMatchObject({ verdict: 'PASS', evidence: { commit: mine, by_hand: true } });

  quick.write(join(path, 'mine'), 'edited\n');
  await retry('touch third');
  expect((await quick.json(['open', 't'])).warnings).toEqual([expect.stringContaining('git switch')]);
  commitByHand(quick, path, {}, '-m', 'Edited');
  expect(await landed(quick, '--all')).toMatchObject([
    { result: 'unfit', detail: expect.stringContaining('intray/t+2 lacks') },
  ]);

  expect(await quick.json(['open', 't'])).toMatchObject({ path, branch: 'intray/t+2', warnings: [] });
  quick.git(path, 'merge', '-q', '--no-edit', 'intray/t');
  await quick.drain();
  expect(await landed(quick, '--all')).toMatchObject([{ result: 'landed' }]);
  expect([read(repo, 'mine'), read(repo, 'third')]).toEqual(['edited\n', '']);
});
