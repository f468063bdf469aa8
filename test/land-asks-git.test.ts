import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { filesAt } from '../src/delivery/checkout/local-changes.ts';
import { PROJECT, simple, test } from './support/world.ts';

const land = async (quick, ...args: string[]) =>
  (await quick.json(['land', ...args])).landings.flatMap(({ tasks }) => tasks);
const results = async (quick, ...args: string[]) =>
  Object.fromEntries((await land(quick, ...args)).map(({ task_id, result }) => [task_id, result]));
const ready = async (quick) =>
  Object.fromEntries(
    (await quick.json(['status'])).tasks
      .filter(({ group }) => group === 'land')
      .map(({ task_id, stack }) => [task_id, stack?.state]),
  );
const follow = async (quick, id: string, shell: string): Promise<void> => {
  await quick.cli(['retry', id, '--text', `More\nrun: ${shell}`]);
  await quick.drain();
};
const filesOf = (quick, repo: string): string => quick.git(repo, 'ls-files').replaceAll('\n', ' ');

test('a follow-up that puts everything back lands the reversal, but not unseen after a preview', async ({ quick }) => {
  const repo = quick.repo();
  await quick.run('t', simple(repo));
  const [{ commit }] = await land(quick, 't', '--preview');
  await follow(quick, 't', 'echo more > more.txt');
  expect(await results(quick, '--all')).toEqual({ t: 'changed' });
  await land(quick, 't', '--preview');
  const script = `const { openHome } = await import(${JSON.stringify(join(PROJECT, 'dist/index.mjs'))});
    console.log((await openHome().land('all', { commits: { t: '${commit}' } })).landings[0].tasks[0].result)`;
  expect((await quick.spawn([process.execPath, '--input-type=module', '-e', script]).done).stdout).toBe('changed\n');
  expect(await results(quick, '--all')).toEqual({ t: 'landed' });

  await follow(quick, 't', 'rm t.txt more.txt');
  expect([quick.outcome('t').verdict, (await quick.cli(['diff', 't'])).stdout]).toEqual([
    'PASS',
    expect.stringContaining('-more'),
  ]);
  expect([await results(quick, '--all'), filesOf(quick, repo)]).toEqual([{ t: 'landed' }, 'README.md']);
});

test('after a reset a task is stacked again and its dependent needs it; after a revert it stays closed', async ({
  quick,
}) => {
  const repo = quick.repo();
  await quick.run('a', simple(repo));
  await land(quick, 'a');
  await quick.run('b', simple(repo, { depends_on: 'a' }));
  quick.git(repo, 'reset', '-q', '--hard', 'HEAD~1');
  await quick.drain();
  expect(await ready(quick)).toEqual({ a: 'stacked', b: 'stacked' });
  expect(await land(quick, 'b')).toMatchObject([
    { result: 'needs', detail: expect.stringContaining('intray land a b') },
  ]);

  await land(quick, 'a');
  quick.git(repo, 'revert', '--no-edit', 'HEAD');
  expect((await quick.run('c', simple(repo, { depends_on: 'a' }))).reason.message).toContain('reverted on main');
  expect(await results(quick, '--all')).toEqual({ b: 'needs' });
  expect([await results(quick, 'a', 'b'), filesOf(quick, repo)]).toEqual([
    { a: 'landed', b: 'landed' },
    'README.md a.txt b.txt',
  ]);
});

test('a dependent lands after its parent was squashed and edited, redone, retried, or done in place', async ({
  quick,
}) => {
  const repo = quick.repo();
  const parents = ['squashed', 'redone', 'retried'];
  await quick.run(
    'all',
    parents.flatMap((id) => [simple(repo, { id }), simple(repo, { id: `on-${id}`, depends_on: id })]),
  );
  quick.git(repo, 'merge', '-q', '--squash', 'intray/squashed');
  quick.commit(repo, {});
  quick.commit(repo, { 'squashed.txt': 'edited\n' });
  await quick.cli(['redo', 'redone']);
  await follow(quick, 'retried', 'echo better > retried.txt');
  await quick.run('last', [
    simple(repo, { id: 'here', workspace: 'in_place' }),
    simple(repo, { id: 'on-here', depends_on: 'here' }),
  ]);
  const outcomes = await land(quick, '--all');
  expect(outcomes.filter(({ result }) => result !== 'landed')).toMatchObject([
    { task_id: 'on-here', result: 'needs', detail: expect.stringContaining('Commit the edits') },
  ]);
  quick.commit(repo, { 'here.txt': 'done, and edited\n' });
  expect([await results(quick, '--all'), filesOf(quick, repo)]).toEqual([
    { 'on-here': 'landed' },
    'README.md here.txt on-here.txt on-redone.txt on-retried.txt on-squashed.txt redo-redone.txt retried.txt squashed.txt',
  ]);
});

test('the user names the branch, or the new place of a repository, even one with its git folder apart', async ({
  quick,
}) => {
  const [repo, moved] = [quick.repo(), quick.path('moved')];
  quick.git(repo, 'init', '-q', '--separate-git-dir', quick.path('apart'));
  quick.git(repo, 'update-ref', 'refs/remotes/origin/main', 'main');
  await quick.run('all', [simple(repo, { id: 'remote', base: 'origin/main' }), simple(repo, { id: 'late' })]);
  expect(await land(quick, 'remote')).toMatchObject([
    { result: 'unfit', detail: expect.stringContaining('--onto BRANCH') },
  ]);
  expect(await results(quick, 'remote', '--onto', 'main')).toEqual({ remote: 'landed' });
  expect([Object.keys(await ready(quick)), quick.git(repo, 'status', '--porcelain')]).toEqual([['late'], '']);

  fs.renameSync(repo, moved);
  expect(await land(quick, '--all')).toMatchObject([
    { result: 'held', detail: expect.stringContaining('--repo PATH') },
  ]);
  expect(await results(quick, '--all', '--repo', moved)).toEqual({ late: 'landed' });
  expect([await ready(quick), fs.existsSync(join(moved, 'late.txt'))]).toEqual([{}, true]);
});

test('a follow-up lands what its diff shows, after a merge by hand and after a revert', async ({ quick }) => {
  const repo = quick.repo();
  await quick.run('t', simple(repo, { prompt: 'run: echo 1 > one; echo 2 > two' }));
  const shown = async (): Promise<string[]> => (await quick.json(['diff', 't'])).files_modified;
  const merged = quick.outcome('t').commit;
  await follow(quick, 't', 'rm two');
  quick.git(repo, 'merge', '-q', merged);
  expect([await shown(), await results(quick, '--all')]).toEqual([['two'], { t: 'landed' }]);
  expect(filesOf(quick, repo)).toBe('README.md one');

  quick.git(repo, 'revert', '--no-edit', 'HEAD', 'HEAD~1');
  await follow(quick, 't', 'echo 3 > three');
  expect([await shown(), await results(quick, '--all')]).toEqual([['one', 'three'], { t: 'landed' }]);
  expect(filesOf(quick, repo)).toBe('README.md one three');
});

test('a link to a folder counts as one file, as it does for git', ({ quick }) => {
  quick.write('checkout/elsewhere/other.txt', '');
  quick.write('checkout/docs/deep/a.txt', '');
  fs.symlinkSync('../elsewhere', quick.path('checkout/docs/link'));
  expect(filesAt(quick.path('checkout'), 'docs').toSorted()).toEqual(['docs/deep/a.txt', 'docs/link']);
});
