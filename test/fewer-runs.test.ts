import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { INSTANT_CODEX, isRunning, simple, test } from './support/world.ts';

const COUNT = "printf '# tests 1\\n# pass 1\\n# fail 0\\n# skipped 0\\n# duration_ms 1\\n'";

/** Each run of a gate notes its name, and whether it saw the base or the work. */
const noting = (quick, name) => `echo "${name} $(test -e work && echo work || echo base)" >> '${quick.path('runs')}'`;
const gate = (quick, name, then = 'true') => ({ name, command: `${noting(quick, name)}; ${then}` });
const runs = (quick) => (quick.has('runs') ? fs.readFileSync(quick.path('runs'), 'utf8').trim().split('\n') : []);
const until = (quick, file) => `until test -e '${quick.path(file)}'; do sleep 0.05; done`;
const afterRun = (quick, line) => `until grep -qs '${line}' '${quick.path('runs')}'; do sleep 0.05; done`;
const task = (repo, gates, work = 'true', more = {}) =>
  simple(repo, { gates, prompt: `run: ${work}; echo $INTRAY_TASK_ID > work`, integrate: false, ...more });
/** The first attempt makes the file `bug`, and the repair removes it. */
const BUG_THEN_REPAIR = 'if test -e bug; then rm bug; else touch bug; fi';
const repairing = (quick, work) => {
  const codex = `#!/bin/sh\ntest "$1" = sandbox && exec '${INSTANT_CODEX}' "$@"\nprintf 'Go\\nrun: %s\\n' '${work}; touch work' | '${INSTANT_CODEX}' "$@"\n`;
  quick.configure({ codex_bin: quick.write('codex', codex) });
};

test("the base's gates run while the model works, once for the tasks of two agents", async ({ quick }) => {
  quick.configure({ codex_bin: INSTANT_CODEX, concurrency: 1 });
  const gates = [gate(quick, 'build'), gate(quick, 'test', COUNT), gate(quick, 'lint')];
  const one = task(quick.repo(), gates, afterRun(quick, 'lint base'));
  quick.drop('t', [one, one]);
  await Promise.all([quick.drain(), quick.drain()]);
  expect(['t', 't-2'].map((id) => quick.outcome(id).verdict)).toEqual(['PASS', 'PASS']);
  expect(runs(quick).filter((line) => line.endsWith('base'))).toEqual(['build base', 'test base', 'lint base']);
  const logs = ['t', 't-2'].flatMap((id) => fs.readdirSync(join(quick.home, 'state', id, 'attempt-0')));
  expect(logs).toContain('early-base-test.log');
});

test.for([1, 2])(
  'with %i slots a verdict waits for the run under way, and uses its count',
  async (slots, { quick }) => {
    quick.configure({ codex_bin: INSTANT_CODEX, gate_concurrency: slots });
    // A verdict that went on without the base's count would pass this loss of a test.
    const gates = [gate(quick, 'test', `test -e work || { ${until(quick, 'go')}; ${COUNT}; }; ${COUNT}`)];
    quick.drop('t', task(quick.repo(), gates, afterRun(quick, 'test base')));
    const drained = quick.drain();
    await expect.poll(() => quick.state('t')?.phase).toBe('gates');
    await expect.poll(() => runs(quick).length).toBe(slots);
    quick.write('go', '');
    await drained;
    expect(JSON.stringify(quick.outcome('t'))).toContain('ran 1 test, and 2 on the base');
    expect(runs(quick)).toEqual(['test base', 'test work']);
  },
);

test('an early run gives way to a verdict, and is ended by a cancel and after a crash', async ({ quick }) => {
  quick.configure({ codex_bin: INSTANT_CODEX, concurrency: 2, gate_concurrency: 1 });
  const repo = quick.repo();
  const pids = () => (quick.has('pids') ? fs.readFileSync(quick.path('pids'), 'utf8').trim().split('\n') : []);
  const alive = () => pids().map((pid) => isRunning(Number(pid)));
  const gates = [gate(quick, 'test', `echo $$ >> '${quick.path('pids')}'; ${until(quick, 'never')}`)];
  quick.drop('slow', task(repo, gates, until(quick, 'never')));
  const agent = quick.agent();
  await expect.poll(alive).toEqual([true]);
  quick.drop('other', simple(repo, { integrate: false }));
  await expect.poll(() => quick.outcome('other')?.verdict).toBe('PASS');
  await expect.poll(alive).toEqual([false, true]);
  await agent.stop('SIGKILL');
  quick.agent();
  await expect.poll(alive).toEqual([false, false, true]);
  await quick.cli(['cancel', 'slow']);
  await expect.poll(() => quick.state('slow').state).toBe('canceled');
  expect(alive()).toEqual([false, false, false]);
});

test('gates that count no tests, or may share ports with the model, are not run early', async ({ quick }) => {
  const repo = quick.repo();
  await quick.run('t', [
    task(repo, [gate(quick, 'lint')], 'sleep 2'),
    task(repo, [gate(quick, 'test')], `sleep 2; ${afterRun(quick, 'lint work')}`, { network: true }),
  ]);
  expect(runs(quick)).toEqual(['lint work', 'test work', 'test base']);
});

test("a task's green verdict is recalled for the same files, but not a red one or another task's", async ({
  quick,
}) => {
  const repo = quick.repo();
  const gates = [gate(quick, 'lint', `test -e '${quick.path('cured')}'`)];
  const same = simple(repo, { gates, prompt: 'run: touch work', max_repairs: 0, integrate: false });
  const retry = async (...args) => {
    await quick.cli(['retry', 't', ...args]);
    await quick.drain();
    return [quick.outcome('t').verdict, runs(quick).filter((line) => line === 'lint work').length];
  };
  await quick.run('t', { ...same, require_approval: ['result'] });
  quick.write('cured', '');
  expect(await retry()).toEqual(['NEEDS_HUMAN', 2]);
  expect(await retry('--set', 'proof=false')).toEqual(['NEEDS_HUMAN', 2]);
  expect(await retry('--set', 'env={"A":"1"}')).toEqual(['NEEDS_HUMAN', 3]);
  await quick.run('u', same);
  expect(runs(quick).filter((line) => line === 'lint work')).toHaveLength(4);
});

test('that the build goes first is learned once, also for a later base', async ({ quick }) => {
  const scripts = {
    typecheck: `${noting(quick, 'tsc')}; test -e dist`,
    build: `${noting(quick, 'build')}; touch dist`,
  };
  const repo = quick.repo({ '.gitignore': 'dist', 'package.json': { scripts } });
  await quick.run('a', task(repo, undefined));
  quick.commit(repo, { more: '' });
  fs.rmSync(quick.path('runs'));
  expect((await quick.run('b', task(repo, undefined))).verdict).toBe('PASS');
  await quick.cli(['land', 'b']);
  expect(quick.git(repo, 'show', 'main:work')).toBe('b');
  expect(runs(quick)).toEqual(['build work', 'tsc work']);
});

test('after a repair the gate that failed goes first, and the report keeps the order', async ({ quick }) => {
  const gates = [gate(quick, 'build'), gate(quick, 'test'), gate(quick, 'lint', '! test -e bug')];
  const repo = quick.repo();
  const onWork = () => runs(quick).flatMap((line) => (line.endsWith('work') ? line.split(' ')[0] : []));
  repairing(quick, BUG_THEN_REPAIR);
  const { verdict, gates: report } = await quick.run('a', task(repo, gates));
  expect([verdict, ...report.results.map(({ name }) => name)]).toEqual(['PASS', 'build', 'test', 'lint']);
  expect(onWork()).toEqual(['build', 'test', 'lint', 'build', 'lint', 'test']);

  fs.rmSync(quick.path('runs'));
  repairing(quick, 'echo >> bug');
  expect(await quick.run('b', task(repo, gates, 'true', { max_repairs: 1 }))).toMatchObject({
    verdict: 'FAIL',
    gates: { failed_gate: 'lint' },
  });
  expect(onWork()).toEqual(['build', 'test', 'lint', 'build', 'lint']);
});

test('what a gate leaves when it runs out of turn cannot make an earlier one pass', async ({ quick }) => {
  repairing(quick, 'if test -e bug; then mv bug needs-litter; else touch bug; fi');
  const gates = [
    gate(quick, 'lint', '! test -e needs-litter || test -e litter'),
    gate(quick, 'test', 'touch litter; ! test -e bug'),
  ];
  expect(await quick.run('t', task(quick.repo(), gates, 'true', { max_repairs: 1 }))).toMatchObject({
    verdict: 'FAIL',
    gates: { failed_gate: 'lint' },
  });
});

test('a pass out of turn does not stand once an earlier gate has changed a file, even to the same size', async ({
  quick,
}) => {
  repairing(quick, 'echo more >> work.txt');
  const gates = [
    gate(quick, 'build', 'echo good > out'),
    gate(quick, 'test', 'test ! -e work.txt || echo evil > out'),
    gate(quick, 'lint', 'grep good out'),
  ];
  expect(await quick.run('t', task(quick.repo(), gates, 'true', { max_repairs: 1 }))).toMatchObject({
    verdict: 'FAIL',
    attempts: 2,
    gates: { failed_gate: 'lint' },
  });
});
