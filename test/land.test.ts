import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { simple, test } from './support/world.ts';

const resultsOf = (report) =>
  Object.fromEntries(report.landings.flatMap(({ tasks }) => tasks).map(({ task_id, result }) => [task_id, result]));

const readyToLand = async (world): Promise<string[]> =>
  (await world.json(['status'])).tasks
    .filter(({ group }) => group === 'land')
    .map(({ task_id }) => task_id)
    .toSorted();

function collectGarbage(world, repo: string): void {
  world.git(repo, 'reflog', 'expire', '--expire=now', '--all');
  world.git(repo, 'gc', '-q', '--prune=now');
}

test('a green batch costs one run of the gates, preview included, and lands in dependency order on the current tip', async ({
  quick,
}) => {
  const repo = quick.repo();
  const gates = `echo run >> '${quick.path('runs')}'`;
  await quick.run('all', [
    simple(repo, { id: 'b', gates, depends_on: 'a', prompt: 'run: echo changed > a.txt' }),
    ...['a', 'c'].map((id) => simple(repo, { id, gates })),
  ]);
  const tip = quick.commit(repo, { meanwhile: '' });
  quick.write(join(repo, '.git/hooks/post-merge'), `#!/bin/sh\ntouch '${quick.path('hooked')}'\n`);
  quick.write(join(repo, 'README.md'), 'uncommitted');

  fs.rmSync(quick.path('runs'));
  expect((await quick.json(['land', 'b'])).landings[0].tasks).toEqual([
    { task_id: 'b', result: 'needs', with: ['a'], detail: expect.stringContaining('only with or after') },
  ]);
  expect([resultsOf(await quick.json(['land', '--all', '--preview'])), quick.git(repo, 'rev-parse', 'main')]).toEqual([
    { a: 'green', b: 'green', c: 'green' },
    tip,
  ]);
  expect((await quick.cli(['land', '--all'])).code).toBe(0);
  expect(fs.readFileSync(quick.path('runs'), 'utf8')).toBe('run\n');
  expect(
    quick.git(repo, 'log', '--reverse', '--format=%(trailers:key=Intray-Task,valueonly)', `${tip}..main`).split(/\s+/),
  ).toEqual(['a', 'b', 'c']);
  expect([
    fs.readFileSync(join(repo, 'a.txt'), 'utf8'),
    quick.git(repo, 'status', '--porcelain'),
    fs.existsSync(quick.path('hooked')),
  ]).toEqual(['changed\n', 'M README.md', false]);
  expect(resultsOf(await quick.json(['land', 'a']))).toEqual({ a: 'already' });
  expect((await quick.cli(['redo', 'a'])).stderr).toContain('a has landed');
  expect((await quick.run('next', simple(repo, { depends_on: 'a' }))).base_commit).toBe(
    quick.git(repo, 'rev-parse', 'main'),
  );
});

test.for([
  ['an uncommitted edit', 'README.md'],
  ['an untracked file', 'new.txt'],
  ['an ignored file', 'local.env'],
])('landing never overwrites %s', async ([, path], { quick }) => {
  const repo = quick.repo();
  await quick.run('t', simple(repo, { prompt: `run: echo theirs > ${path}` }));
  quick.write(join(repo, '.git/info/exclude'), 'local.env\n');
  quick.git(repo, 'config', 'merge.autoStash', 'true');
  quick.write(join(repo, path), 'mine');
  const tip = quick.git(repo, 'rev-parse', 'main');
  expect(await quick.cli(['land', 't'])).toMatchObject({ code: 1, stdout: expect.stringContaining(path) });
  expect([fs.readFileSync(join(repo, path), 'utf8'), quick.git(repo, 'rev-parse', 'main')]).toEqual(['mine', tip]);
});

test('a branch that moves while the gates run is tried again, three times; it need not be checked out', async ({
  quick,
}) => {
  const repo = quick.repo();
  const meddle = quick.path('meddle');
  const meddling = `mktemp '${repo}/fileXXXX' && git -C '${repo}' add -A && git -C '${repo}' commit -qm Meanwhile`;
  const gates = `! test -e '${meddle}' || { grep always '${meddle}' || rm '${meddle}'; ${meddling}; }`;
  await quick.run(
    'all',
    ['t', 'u'].map((id) => simple(repo, { id, gates })),
  );
  quick.commit(repo, { meanwhile: '' });
  quick.write(meddle, 'always');
  expect(await quick.cli(['land', 't'])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('main moved while the gates ran, 3 times in a row'),
  });
  quick.write(meddle, 'once');
  expect([(await quick.cli(['land', 't'])).code, quick.git(repo, 'log', '-1', '--format=%s', 'main~')]).toEqual([
    0,
    'Meanwhile',
  ]);
  quick.git(repo, 'checkout', '-qb', 'other');
  expect((await quick.cli(['land', 'u'])).code).toBe(0);
  expect([quick.git(repo, 'show', 'main:u.txt'), fs.existsSync(join(repo, 'u.txt'))]).toEqual(['done', false]);
});

test('a task that the new tip breaks is left, and redo does it again there', async ({ quick }) => {
  const repo = quick.repo();
  await quick.run('t', simple(repo, { prompt: 'run: cp README.md copy.md', gates: 'cmp README.md copy.md' }));
  quick.commit(repo, { 'README.md': 'New\n' });
  const [fate] = (await quick.json(['land', 't'])).landings[0].tasks;
  expect(fate).toMatchObject({ result: 'breaks', with: [], redo: expect.stringContaining('intray redo t') });
  await quick.cli(['redo', 't']);
  await quick.drain();
  expect(resultsOf(await quick.json(['land', '--all']))).toEqual({ 'redo-t': 'landed' });
});

test('what the user merged or deleted by hand is no longer ready to land; what failed cannot land', async ({
  quick,
}) => {
  const repo = quick.repo();
  await quick.run('all', [
    ...['merged', 'deleted', 'kept'].map((id) => simple(repo, { id })),
    simple(repo, { id: 'failed', gates: 'test ! -e failed.txt' }),
  ]);
  quick.git(repo, 'merge', '-q', 'intray/merged');
  quick.git(repo, 'branch', '-D', 'intray/deleted');
  expect(await readyToLand(quick)).toEqual(['kept']);
  const { code, stdout } = await quick.cli(['land', 'merged', 'failed', '--json']);
  expect([code, resultsOf(JSON.parse(stdout))]).toEqual([1, { merged: 'already', failed: 'unfit' }]);
});

test('a deleted or merged task stays closed, however many pass after it', { timeout: 120_000 }, async ({ quick }) => {
  const [repo, other] = [quick.repo(), quick.repo(undefined, 'other')];
  await quick.run(
    'first',
    ['merged', 'deleted', 'kept'].map((id) => simple(repo, { id })),
  );
  quick.git(repo, 'merge', '-q', 'intray/merged');
  quick.git(repo, 'branch', '-D', 'intray/deleted');
  const later = Array.from({ length: 100 }, (_, number) => `later${number}`);
  await quick.run(
    'more',
    later.map((id) => simple(other, { id })),
  );
  expect(await readyToLand(quick)).toEqual(['kept', ...later].toSorted());
  quick.git(other, 'branch', '-D', ...later.map((id) => `intray/${id}`));
  expect(resultsOf(await quick.json(['land', '--all']))).toEqual({ kept: 'landed' });
});

test('a deleted task does not land by name or under one built on it, until its branch is back', async ({ quick }) => {
  const repo = quick.repo();
  await quick.run('all', [simple(repo, { id: 'a' }), simple(repo, { id: 'b', depends_on: 'a' })]);
  quick.git(repo, 'branch', '-D', 'intray/a');
  const { commit } = quick.outcome('a');
  expect(resultsOf(await quick.json(['land', '--all']))).toEqual({ b: 'needs' });
  expect((await quick.json(['land', 'a'])).landings[0].tasks).toMatchObject([
    { result: 'unfit', detail: expect.stringContaining(`git branch -f intray/a ${commit}`) },
  ]);
  quick.git(repo, 'branch', 'intray/a', commit);
  expect(resultsOf(await quick.json(['land', '--all']))).toEqual({ a: 'landed', b: 'landed' });
});

test('a task lands after the one it is built on was squashed in by hand and deleted', async ({ quick }) => {
  const repo = quick.repo();
  await quick.run('all', [simple(repo, { id: 'a' }), simple(repo, { id: 'b', depends_on: 'a' })]);
  quick.git(repo, 'merge', '-q', '--squash', 'intray/a');
  quick.commit(repo, {});
  quick.git(repo, 'branch', '-D', 'intray/a');
  expect(resultsOf(await quick.json(['land', '--all']))).toEqual({ b: 'landed' });
  expect(resultsOf(await quick.json(['land', 'a']))).toEqual({ a: 'already' });
});

test('a task whose branch is deleted while the gates run does not land', async ({ quick }) => {
  const repo = quick.repo();
  const meddle = quick.path('meddle');
  await quick.run('t', simple(repo, { gates: `! rm '${meddle}' || git -C '${repo}' branch -D intray/t` }));
  quick.commit(repo, { meanwhile: '' });
  quick.write(meddle, '');
  expect([resultsOf(await quick.json(['land', '--all'])), fs.existsSync(join(repo, 't.txt'))]).toEqual([
    { t: 'held' },
    false,
  ]);
});

test('deleted and merged tasks are closed among a thousand that are ready', async ({ quick }) => {
  const repo = quick.repo();
  await quick.run(
    'all',
    ['merged', 'deleted', 'kept'].map((id) => simple(repo, { id })),
  );
  quick.git(repo, 'merge', '-q', 'intray/merged');
  quick.git(repo, 'branch', '-D', 'intray/deleted');
  const row = (await quick.json(['status'])).tasks.find(({ task_id }) => task_id === 'kept');
  const copies = Array.from({ length: 1000 }, (_, number) => `copy${number}`);
  fs.appendFileSync(
    join(quick.home, 'state/_agent/ledger.jsonl'),
    copies.map((id) => `\n${JSON.stringify({ ...row, task_id: id, folder: id })}`).join(''),
  );
  expect(await readyToLand(quick)).toEqual(['kept', ...copies].toSorted());

  // The answer for so many is cached, and must still follow the branches.
  const isCached = (): boolean =>
    fs.readdirSync(join(quick.home, 'state/_agent')).some((name) => name.startsWith('handled-'));
  await expect.poll(async () => (await readyToLand(quick), isCached())).toBe(true);
  expect(await readyToLand(quick)).toEqual(['kept', ...copies].toSorted());
  quick.git(repo, 'branch', '-D', 'intray/kept');
  expect(await readyToLand(quick)).toEqual([]);
});

test('a task whose commit is gone does not hold the others', async ({ quick }) => {
  const repo = quick.repo();
  await quick.run(
    'all',
    ['gone', 'kept'].map((id) => simple(repo, { id })),
  );
  quick.git(repo, 'branch', '-D', 'intray/gone');
  collectGarbage(quick, repo);
  expect(resultsOf(await quick.json(['land', 'gone', 'kept']))).toEqual({ gone: 'unfit', kept: 'landed' });
});

test('a branch that the user has moved stays open only while it has an unmerged commit', async ({ quick }) => {
  const repo = quick.repo();
  await quick.run(
    'all',
    ['extended', 'merged', 'reset'].map((id) => simple(repo, { id })),
  );
  quick.git(repo, 'branch', '-f', 'intray/reset', 'main');
  quick.git(repo, 'merge', '-q', 'intray/merged');
  for (const id of ['extended', 'merged']) {
    quick.git(repo, 'checkout', '-q', `intray/${id}`);
    quick.commit(repo, { mine: id });
  }
  quick.git(repo, 'checkout', '-q', 'main');
  collectGarbage(quick, repo);
  // A task that has landed opens again once the agent has adopted the new commit.
  expect(await readyToLand(quick)).toEqual(['extended']);
  expect(resultsOf(await quick.json(['land', 'extended', 'merged']))).toEqual({ extended: 'unfit', merged: 'unfit' });
  await quick.drain();
  expect(resultsOf(await quick.json(['land', 'merged']))).toEqual({ merged: 'landed' });
});

test('a missing repository or a failing git closes nothing', async ({ quick }) => {
  const repo = quick.repo();
  await quick.run('t', simple(repo));
  fs.renameSync(repo, quick.path('away'));
  expect(await readyToLand(quick)).toEqual(['t']);
  expect((await quick.cli(['land', '--all'])).code).toBe(1);
  fs.renameSync(quick.path('away'), repo);
  quick.write(join(repo, '.git/packed-refs'), 'damaged');
  expect(await readyToLand(quick)).toEqual(['t']);
  fs.rmSync(join(repo, '.git/packed-refs'));
  expect(resultsOf(await quick.json(['land', '--all']))).toEqual({ t: 'landed' });
});

test('a deleted task does not land when the worktree that it came from is gone', async ({ quick }) => {
  const [repo, worktree] = [quick.repo(), quick.path('worktree')];
  quick.git(repo, 'worktree', 'add', '-qb', 'side', worktree);
  await quick.run(
    'all',
    ['deleted', 'kept'].map((id) => simple(worktree, { id })),
  );
  quick.git(repo, 'worktree', 'remove', worktree);
  quick.git(repo, 'branch', '-D', 'intray/deleted');
  await quick.cli(['land', '--all']);
  expect(quick.git(repo, 'ls-tree', '--name-only', 'side')).not.toContain('deleted');
});

test('a branch that is being rebased is not moved', async ({ quick }) => {
  const repo = quick.repo();
  quick.commit(repo, { second: '' });
  await quick.run('t', simple(repo));
  quick.git(repo, '-c', 'sequence.editor=echo break >', 'rebase', '-qi', 'HEAD~1');
  expect(await quick.cli(['land', 't'])).toMatchObject({ code: 1, stdout: expect.stringContaining('being rebased') });
});

test('a follow-up to a landed task lands too, with gates whose words are also in a copied file', async ({ quick }) => {
  const repo = quick.repo({ '.gitignore': '.env\n' });
  quick.write(join(repo, '.env'), 'NODE_ENV=test\n');
  await quick.run('t', simple(repo, { copy: '.env', gates: 'NODE_ENV=test true' }));
  expect((await quick.cli(['land', 't'])).code).toBe(0);
  await quick.cli(['retry', 't', '--text', 'More\nrun: echo better > t.txt']);
  await quick.drain();
  expect([(await quick.cli(['land', 't'])).code, quick.git(repo, 'show', 'main:t.txt')]).toEqual([0, 'better']);
});
