import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { CLI, INSTANT_CODEX, PROJECT, test } from './support/world.ts';

/** Each file in uses/ names a function, which must have a file in defs/. */
const CHECK = 'for use in uses/*; do test -e "defs/$(cat $use)" || { echo "$use is undefined"; exit 1; }; done';
/** Keeps both sides of each conflict, and points each use at the renamed function. */
const RESOLVE = `perl -ni -e 'print unless /^(<{7}|={7}|>{7})/' lists/*
  for use in uses/*; do test -e "defs/$(cat $use)" || echo "$(cat $use)-renamed" > $use; done`;

function shop(quick, resolve = RESOLVE) {
  const lists = [1, 2, 3, 4, 5, 6].map((number) => [`lists/${number}`, 'first\n']);
  const files = { 'defs/f0': '0', 'defs/f1': '1', 'defs/f2': '2', 'uses/base': 'f0\n', ...Object.fromEntries(lists) };
  const repo = quick.repo({ ...files, 'check.sh': CHECK });
  // A resolution's prompt quotes the objectives, so the stand-in is given this script there too.
  const work = quick.write('work.sh', `case $INTRAY_TASK_ID in resolve*) ${resolve} ;; *) eval "$1" ;; esac`);
  const gates = [{ name: 'check', command: `echo run >> '${quick.path('runs')}'; sh check.sh` }];
  return {
    repo,
    task: (id, shell, more = {}) => ({ id, repo, gates, prompt: `Do ${id}\nrun: sh '${work}' '${shell}'`, ...more }),
    runs: () => fs.readFileSync(quick.path('runs'), 'utf8').split('\n').length - 1,
  };
}

const placesOf = async (quick) =>
  Object.fromEntries(
    (await quick.json(['status'])).tasks.filter(({ group }) => group === 'land').map((row) => [row.task_id, row.stack]),
  );

test('after a night with conflicts, joint failures and a moving main, one landing takes all and runs no gate', async ({
  quick,
}) => {
  const { repo, task, runs } = shop(quick);
  const pair = (n) => ['a', 'b'].map((side) => task(`list-${n}${side}`, `echo ${side}${n} >> lists/${n}`));
  const rename = (n) => [
    task(`rename-${n}`, `mv defs/f${n} defs/f${n}-renamed`),
    task(`use-${n}`, `echo f${n} > uses/${n}`),
  ];
  const plain = (n) => task(`plain-${n}`, `echo ${n} > plain-${n}`);
  await quick.run('evening', [...[1, 2, 3].flatMap(pair), ...rename(1), ...[1, 2, 3, 4, 5, 6, 7, 8].map(plain)]);
  quick.commit(repo, { meanwhile: '1' });
  await quick.run('midnight', [
    ...pair(4),
    task('list-5a', 'echo a5 >> lists/5'),
    task('on-4b', 'echo more > on-4b', { depends_on: 'list-4b' }),
    ...rename(2),
    ...[9, 10, 11, 12, 13, 14, 15, 16].map(plain),
  ]);
  const tip = quick.commit(repo, { 'lists/5': 'first\nmine\n' });
  await quick.drain();

  const places = await placesOf(quick);
  expect(Object.values<any>(places).map(({ state }) => state)).toEqual(Array(30).fill('stacked'));
  expect(places['use-2']).toMatchObject({ with: ['rename-2'], resolution: 'resolve.use-2' });
  expect(quick.outcome('resolve.list-1b')).toMatchObject({ verdict: 'PASS', review: { verdict: 'PASS' } });
  expect([quick.git(repo, 'rev-parse', 'main'), quick.git(repo, 'show', 'intray/list-1b:lists/1')]).toEqual([
    tip,
    'first\nb1',
  ]);

  const before = runs();
  const { complete, landings } = await quick.json(['land', '--all']);
  expect([complete, landings[0].tasks.length, runs()]).toEqual([true, 30, before]);
  expect(quick.git(repo, 'rev-list', '--count', `${tip}..main`)).toBe('30');
  const read = (path) => fs.readFileSync(join(repo, path), 'utf8');
  expect(['lists/1', 'lists/4', 'lists/5', 'uses/1', 'uses/2'].map(read)).toEqual([
    'first\na1\nb1\n',
    'first\na4\nb4\n',
    'first\nmine\na5\n',
    'f1-renamed\n',
    'f2-renamed\n',
  ]);
  expect((await quick.spawn(['sh', 'check.sh'], { cwd: repo }).done).code).toBe(0);
  expect(await placesOf(quick)).toEqual({});
}, 300_000);

test.for([
  ['takes one side', `printf 'first\\nalpha\\n' > lists/1`, 'This line from b is gone: beta'],
  ['leaves the markers', 'true', 'A conflict marker is left'],
])('a resolution that %s is no PASS, and the rest lands', async ([, resolve, words], { quick }) => {
  const { repo, task } = shop(quick, resolve);
  await quick.run('all', [task('a', 'echo alpha >> lists/1'), task('b', 'echo beta >> lists/1')]);
  expect(quick.outcome('resolve.b')).toMatchObject({ verdict: 'NEEDS_HUMAN', reason: { code: 'work_dropped' } });
  expect(JSON.stringify(quick.outcome('resolve.b'))).toContain(words);
  expect((await placesOf(quick)).b).toMatchObject({ state: 'clash', with: ['a'], resolution: 'resolve.b' });
  const { landings } = await quick.json(['land', '--all']);
  expect(landings[0].tasks.map(({ result }) => result)).toEqual(['landed', 'conflict']);
  expect(quick.git(repo, 'show', 'main:lists/1')).toBe('first\nalpha');
});

test('a resolution waits until every stacked task names its backends', async ({ quick }) => {
  const { task } = shop(quick);
  // One at a time, or the clash could be resolved before `apart` has passed and joined the stack.
  const config = { codex_bin: INSTANT_CODEX, concurrency: 1, backends: { other: { type: 'codex' } } };
  quick.configure(config);
  await quick.run('all', [
    task('a', 'echo alpha >> lists/1', { fallback: ['other'] }),
    task('apart', 'touch apart'),
    task('b', 'echo beta >> lists/1', { fallback: ['other'] }),
  ]);
  const detail = expect.stringContaining('would show other the work of apart,');
  expect([(await placesOf(quick)).b, quick.state('resolve.b')]).toMatchObject([{ state: 'clash', detail }, undefined]);
  quick.configure({ ...config, defaults: { fallback: ['other'] } });
  await quick.drain();
  expect((await placesOf(quick)).b).toMatchObject({ state: 'stacked', resolution: 'resolve.b' });
});

test('dropping a task restacks, and its work does not land inside a resolution', async ({ quick }) => {
  const { repo, task } = shop(quick);
  await quick.run('all', [
    task('a', 'echo alpha >> lists/1'),
    task('b', 'echo beta >> lists/1'),
    task('c', 'echo gamma >> lists/1', { integrate: false }),
  ]);
  expect([quick.outcome('resolve.b').verdict, quick.outcome('resolve.c')]).toEqual(['PASS', undefined]);
  expect((await quick.cli(['diff', 'b'])).stdout).toContain(' alpha\n+beta');
  quick.git(repo, 'branch', '-D', 'intray/a', 'intray/c');
  await quick.drain();
  expect(await placesOf(quick)).toEqual({ b: { state: 'stacked', detail: '', with: [] } });
  await quick.cli(['land', '--all']);
  expect(quick.git(repo, 'show', 'main:lists/1')).toBe('first\nbeta');
});

test.concurrent('a running agent restacks when main moves', async ({ quick, expect }) => {
  const { repo, task } = shop(quick);
  quick.drop('a', task('a', 'echo alpha >> lists/1'));
  quick.agent();
  await expect.poll(async () => (await placesOf(quick)).a?.state, { interval: 300 }).toBe('stacked');
  quick.commit(repo, { 'lists/1': 'first\nmine\n' });
  await expect
    .poll(async () => (await placesOf(quick)).a, { interval: 300 })
    .toMatchObject({ state: 'stacked', resolution: 'resolve.a' });
});

test.concurrent('an agent that is killed at each write of an integration loses nothing', async ({ quick, expect }) => {
  const { repo, task } = shop(quick);
  const preload = join(PROJECT, 'test/support/crash-at.cjs');
  const more = { review: 'none' };
  quick.configure({ codex_bin: quick.read('intray.config.json').codex_bin, concurrency: 1 });
  for (let step = 1, isKilled = true; isKilled; step += Number(process.env.CRASH_STRIDE ?? 7)) {
    await quick.run(`t${step}`, task(`t${step}`, `echo task${step} >> lists/1`, more));
    const list = quick.git(repo, 'show', 'main:lists/1');
    quick.commit(repo, { 'lists/1': `${list}\nmine${step}\n` });
    const { signal } = await quick.spawn([process.execPath, '-r', preload, CLI, 'run', '--once'], {
      env: { CRASH_AT: `${step}` },
    }).done;
    isKilled = signal === 'SIGKILL';
    await quick.drain();
    expect([step, (await quick.cli(['land', '--all'])).code, quick.git(repo, 'show', 'main:lists/1')]).toEqual([
      step,
      0,
      `${list}\nmine${step}\ntask${step}`,
    ]);
    expect(quick.state(`resolve-2.t${step}`)).toBeUndefined();
  }
}, 900_000);

const resultsOf = async (quick, ...args) =>
  Object.fromEntries(
    (await quick.json(['land', ...args])).landings.flatMap(({ tasks }) => tasks.map((it) => [it.task_id, it.result])),
  );

test('a resolution that is taken over holds only its task, is previewed again, and lands again after a revert', async ({
  quick,
}) => {
  const { repo, task } = shop(quick);
  await quick.run('all', [task('a', 'echo alpha >> lists/1'), task('b', 'echo beta >> lists/1')]);
  expect(await resultsOf(quick, '--all', '--preview')).toEqual({ a: 'green', b: 'green' });
  quick.commit((await quick.json(['open', 'resolve.b'])).path, { 'lists/1': 'first\nalpha\nbeta\nhand\n' });
  expect(await resultsOf(quick, '--all')).toEqual({ a: 'landed', b: 'unfit' });
  await quick.drain();
  expect((await placesOf(quick)).b).toMatchObject({ state: 'stacked', resolution: 'resolve.b' });
  expect(await resultsOf(quick, 'b')).toEqual({ b: 'changed' });
  await resultsOf(quick, 'b', '--preview');
  expect(await resultsOf(quick, 'b')).toEqual({ b: 'landed' });
  quick.git(repo, 'revert', '--no-edit', 'HEAD');
  expect(await resultsOf(quick, 'b')).toEqual({ b: 'landed' });
  expect(quick.git(repo, 'show', 'main:lists/1')).toBe('first\nalpha\nbeta\nhand');
});

test('a task lands as it was once main has taken back what it was fitted to', async ({ quick }) => {
  const { repo, task } = shop(quick);
  await quick.run('a', task('a', 'echo alpha >> lists/1'));
  quick.commit(repo, { 'lists/1': 'first\nmine\n' });
  await quick.drain();
  quick.git(repo, 'revert', '--no-edit', 'HEAD');
  expect([quick.outcome('resolve.a').verdict, await resultsOf(quick, '--all')]).toEqual(['PASS', { a: 'landed' }]);
  expect(quick.git(repo, 'show', 'main:lists/1')).toBe('first\nalpha');
});

test('a resolution that needs no edit outweighs the failure that was remembered', async ({ quick }) => {
  const { task } = shop(quick, 'true');
  const gates = [{ name: 'once', command: `! { test -e a && test -e b && mkdir '${quick.path('once')}'; }` }];
  await quick.run('all', [task('a', 'echo > a', { gates }), task('b', 'echo > b', { gates })]);
  expect([quick.outcome('resolve.b').verdict, quick.state('resolve-2.b')]).toEqual(['PASS', undefined]);
  expect(await resultsOf(quick, '--all')).toEqual({ a: 'landed', b: 'landed' });
});

test("a task's own gate that fails on main holds no other, and its resolution ends with it", async ({ quick }) => {
  const { repo, task } = shop(quick, 'true');
  await quick.run('all', [
    task('a', 'echo new > defs/f1'),
    task('b', 'cp defs/f1 copy', { gates: ['cmp -s defs/f1 copy'] }),
  ]);
  expect(await placesOf(quick)).toMatchObject({ a: { state: 'stacked' }, b: { state: 'clash', with: ['a'] } });
  expect(await resultsOf(quick, '--all')).toEqual({ a: 'landed', b: 'breaks' });
  quick.git(repo, 'branch', '-D', 'intray/b');
  await quick.drain();
  expect(quick.state('resolve.b').state).toBe('canceled');
});

test('a resolution that passes while the stack is gated is not made twice, and may be merged by hand', async ({
  quick,
}) => {
  const until = (path) => `for i in $(seq 600); do test -e '${path}' || sleep 0.1; done`;
  const [first, gating] = [quick.path('first'), quick.path('gating')];
  const { repo, task } = shop(quick, `test $INTRAY_TASK_ID != resolve.d || ${until(gating)}; ${RESOLVE}`);
  // The first run that sees both lines is that of resolve.b, and the second is the stack's.
  const command = `if grep -q alpha lists/1 && grep -q beta lists/1 && ! mkdir '${first}'; then
    touch '${gating}'; ${until(join(quick.home, 'outbox/resolve.d/report.json'))}; fi`;
  const more = { gates: [{ name: 'slow', command }], review: 'none' };
  quick.configure({ codex_bin: quick.read('intray.config.json').codex_bin, concurrency: 4, gate_concurrency: 2 });
  await quick.run('all', [
    task('a', 'echo alpha >> lists/1', more),
    task('b', 'echo beta >> lists/1', more),
    task('c', 'echo gamma >> lists/2', more),
    task('d', 'echo delta >> lists/2', more),
  ]);
  expect([(await placesOf(quick)).d.resolution, quick.state('resolve-2.d')]).toEqual(['resolve.d', undefined]);
  expect((await quick.run('e', task('e', 'true', { depends_on: 'resolve.d' }))).reason.message).toContain('part of d');

  quick.git(repo, 'merge', 'intray/resolve.d');
  quick.commit(repo, { 'lists/2': 'first\ngamma\ndelta, edited\n' });
  expect(await resultsOf(quick, '--all')).toEqual({ b: 'landed' });
});
