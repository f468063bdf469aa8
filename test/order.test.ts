import fs from 'node:fs';
import { expect } from 'vitest';
import { findCycles } from '../src/agent/cycles.ts';
import { INSTANT_CODEX, simple, test } from './support/world.ts';

const startOrder = (log) =>
  log
    .split('\n')
    .filter((line) => line.includes('"event":"started"'))
    .map((line) => JSON.parse(line).task);

test('a diamond starts from both parents, merged, and reports only its own change', async ({ quick }) => {
  const repo = quick.repo();
  await quick.run('all', [
    simple(repo, { id: 'd', depends_on: ['b', 'c'], gates: 'ls a.txt b.txt c.txt' }),
    ...['b', 'c'].map((id) => simple(repo, { id, depends_on: 'a' })),
    simple(repo, { id: 'a' }),
  ]);
  expect(quick.outcome('d')).toMatchObject({ verdict: 'PASS', files_modified: ['d.txt'] });
  expect(quick.outcome('b').base_commit).toBe(quick.outcome('a').commit);
});

test('a failed dependency blocks its chain, which is queued again when that passes', async ({ quick }) => {
  const repo = quick.repo();
  await quick.run('all', [
    simple(repo, { id: 'a', gates: 'test ! -e a.txt' }),
    simple(repo, { id: 'b', depends_on: 'a' }),
    simple(repo, { id: 'c', depends_on: 'b' }),
  ]);
  expect(['b', 'c'].map((id) => quick.outcome(id).reason.code)).toEqual(['dependency_failed', 'dependency_failed']);
  await quick.cli(['retry', 'a', '--set', 'gates=true']);
  await quick.drain();
  expect(['a', 'b', 'c'].map((id) => quick.outcome(id).verdict)).toEqual(['PASS', 'PASS', 'PASS']);
});

test('cycles and conflicts are named; an unknown dependency is waited for, visibly', async ({ quick }) => {
  const repo = quick.repo();
  await quick.run('all', [
    simple(repo, { id: 'x', depends_on: 'y' }),
    simple(repo, { id: 'y', depends_on: 'x' }),
    ...['left', 'right'].map((id) => simple(repo, { id, prompt: `run: echo ${id} > README.md` })),
    simple(repo, { id: 'both', depends_on: ['left', 'right'] }),
    simple(repo, { id: 'patient', depends_on: 'later' }),
  ]);
  expect(['x', 'y'].map((id) => quick.outcome(id).reason.message)).toEqual(
    Array(2).fill(expect.stringMatching(/x -> y -> x|y -> x -> y/)),
  );
  expect(quick.outcome('both').reason).toEqual({
    code: 'dependency_conflict',
    message: 'right conflicts with left in README.md',
  });
  expect((await quick.cli(['status'])).stdout).toMatch(/patient +Waits for later \(no such task yet\)/);
  await quick.run('later', simple(repo));
  expect(quick.outcome('patient').verdict).toBe('PASS');
});

test('a long chain has no cycle, and a closed one has', () => {
  const chain = new Map(Array.from({ length: 20_000 }, (_, number) => [`${number}`, [`${number + 1}`]]));
  expect(findCycles(chain)).toEqual([]);
  expect(findCycles(chain.set('20000', ['19999']))).toEqual([['19999', '20000']]);
});

test("in depends_on a file's name means its newest drop, and a task's own name the drop before", async ({ quick }) => {
  const repo = quick.repo();
  await quick.run('nightly', simple(repo));
  await quick.run('nightly', simple(repo, { depends_on: 'nightly' }));
  expect(
    (await quick.run('after', simple(repo, { depends_on: 'nightly', gates: 'ls nightly.txt nightly-2.txt' }))).verdict,
  ).toBe('PASS');
});

test('priority goes first, then repositories take turns, oldest first; not_before waits', async ({ quick }) => {
  quick.configure({ codex_bin: INSTANT_CODEX, concurrency: 1 });
  const [a, b] = ['a', 'b'].map((name) => quick.repo({}, name));
  const tasks = [
    ...['a1', 'a2', 'a3'].map((id) => simple(a, { id })),
    ...['b1', 'b2'].map((id) => simple(b, { id })),
    simple(a, { id: 'urgent', priority: 5 }),
  ];
  await quick.cli(['add', '-'], {
    input: JSON.stringify([...tasks, simple(a, { id: 'later', not_before: '2999-01-01T03:00' })]),
  });
  expect(startOrder(await quick.drain())).toEqual(['urgent', 'b1', 'a1', 'b2', 'a2', 'a3']);

  const soon = new Date(Date.now() + 1500).toISOString();
  quick.drop('soon', simple(a, { not_before: soon }));
  quick.agent();
  await expect.poll(() => quick.outcome('soon')?.started_at >= soon).toBe(true);
  expect(quick.state('later').state).toBe('pending');
});

test('gates take turns while models run side by side', async ({ quick }) => {
  quick.configure({ codex_bin: INSTANT_CODEX, gate_concurrency: 1 });
  const [meeting, turn] = [quick.path('meeting'), quick.path('turn')];
  fs.mkdirSync(meeting);
  const meet = `run: touch x ${meeting}/$INTRAY_TASK_ID; until [ $(ls ${meeting} | wc -l) -eq 3 ]; do sleep 0.05; done`;
  const task = simple(quick.repo(), {
    prompt: meet,
    gates: `mkdir ${turn} && sleep 0.2 && rmdir ${turn}`,
    max_repairs: 0,
  });
  await quick.run('t', [task, task, task]);
  expect(['t', 't-2', 't-3'].map((id) => quick.outcome(id).verdict)).toEqual(['PASS', 'PASS', 'PASS']);
});

test('max_tokens stops a task with its work kept', async ({ quick }) => {
  const stopped = await quick.run(
    't',
    simple(quick.repo(), { prompt: 'run: touch first', gates: 'ls t.txt', max_tokens: 100 }),
  );
  expect(stopped).toMatchObject({
    verdict: 'BLOCKED',
    reason: { code: 'budget_exceeded' },
    attempts: 1,
    files_modified: ['first'],
  });
  await quick.cli(['retry', 't', '--set', 'max_tokens=1000']);
  await quick.drain();
  expect(quick.outcome('t')).toMatchObject({ verdict: 'PASS', files_modified: ['first', 't.txt'] });
});

test('daily_max_tokens pauses the queue until the next day', async ({ quick }) => {
  quick.configure({ codex_bin: INSTANT_CODEX, concurrency: 1, daily_max_tokens: 200 });
  const task = simple(quick.repo());
  await quick.run('t', [task, task, task], { env: { TZ: 'UTC' } });
  expect(['t', 't-2', 't-3'].map((id) => quick.state(id).state)).toEqual(['done', 'done', 'pending']);
  expect(quick.outcome('_queue')).toMatchObject({
    reason: { code: 'daily_budget' },
    resume_at: expect.stringContaining('T00:00:00'),
  });
  expect((await quick.cli(['status'], { env: { TZ: 'UTC' } })).stdout).toContain('220 tokens today');
});

test("a repository's own concurrency holds its tasks back, and no other's", async ({ quick }) => {
  const [narrow, wide] = [quick.repo(undefined, 'narrow'), quick.repo(undefined, 'wide')];
  quick.configure({ codex_bin: INSTANT_CODEX, concurrency: 4, repos: { [narrow]: { concurrency: 1 } } });
  quick.drop('all', [
    ...['n1', 'n2', 'n3'].map((id) => simple(narrow, { id })),
    ...['w1', 'w2', 'w3'].map((id) => simple(wide, { id })),
  ]);
  expect(
    startOrder(await quick.drain())
      .slice(0, 4)
      .toSorted(),
  ).toEqual(['n1', 'w1', 'w2', 'w3']);
  const [first, second, third] = ['n1', 'n2', 'n3'].map((id) => quick.state(id));
  expect([first.updated_at <= second.started_at, second.updated_at <= third.started_at]).toEqual([true, true]);
  expect(third.verdict).toBe('PASS');
});
