import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { BREAK_ADD, DONE, MATH, MEND_ADD, simple, test } from './support/world.ts';

test('a two-field task that breaks a test is repaired on its thread, and ends as one verified commit', async ({
  world,
}) => {
  const repo = world.repo(MATH);
  world.script({ execute: [BREAK_ADD, MEND_ADD] });
  const report = await world.run('fix', { repo, prompt: 'Tidy add()' });

  expect(report).toMatchObject({
    file: 'report.json',
    schema_version: 1,
    task_id: 'fix',
    state: 'done',
    verdict: 'PASS',
    branch: 'intray/fix',
    attempts: 2,
    files_modified: ['src/math.js'],
    diffstat: { files: 1, insertions: 1, deletions: 1 },
    usage: { input_tokens: 500, cached_input_tokens: 100, output_tokens: 50 },
    gates: {
      overall: 'PASS',
      failed_gate: null,
      results: [{ name: 'test', passed: true, exit_code: 0, tests: { passed: 2 } }],
    },
  });
  expect(world.git(repo, 'rev-list', 'main..intray/fix')).toBe(report.commit);
  expect(world.git(repo, 'show', 'intray/fix:src/math.js')).toContain('b + a');

  const [first, repair] = world.turns();
  expect(repair.thread).toBe(first.thread);
  expect(first.body.reasoning.effort).toBe('high');
  expect(repair.prompt).toMatch(/repair 1 of 3[^]*adds two numbers[^]*-1 !== 3/);
  expect(repair.prompt).not.toContain('Tidy add()');

  expect([...new Set(world.history('fix').map(({ progress }) => progress))]).toEqual([0, 10, 50, 80, 100]);
  for (const attempt of ['attempt-0', 'attempt-1']) {
    expect(fs.readdirSync(join(world.home, 'state/fix', attempt))).toEqual(
      expect.arrayContaining(['prompt.md', 'events.jsonl', 'gate-test.log', 'result.json', 'changes.patch']),
    );
  }
  world.git(repo, 'apply', '--check', join(world.home, 'outbox/fix/changes.patch'));
});

test('after three repairs the escalation has the gate, the files, the log and what to do next', async ({ world }) => {
  const repo = world.repo(MATH);
  world.script({ execute: [BREAK_ADD, 'echo 1 >> notes.txt'] });
  const escalation = await world.run('fix', { repo, prompt: 'Tidy add()', metadata: { ticket: [7] } });
  expect(escalation).toMatchObject({
    file: 'escalation.json',
    state: 'error',
    verdict: 'FAIL',
    attempts: 4,
    reason: { code: 'gates_failed' },
    metadata: { ticket: [7] },
    files_modified: ['notes.txt', 'src/math.js'],
    gates: { overall: 'FAIL', failed_gate: 'test' },
    branch: 'intray/fix',
  });
  expect(fs.readFileSync(escalation.gates.results[0].log, 'utf8')).toContain('adds two numbers');
  const pasted = await world.spawn(
    ['sh', '-c', escalation.next_steps[0].replace('intray', `node ${process.cwd()}/dist/intray.js`)],
    { env: { INTRAY_HOME: '' } },
  ).done;
  expect(pasted.stdout).toContain('+export const add = (a, b) => a - b;');
});

test('a repair that changes nothing ends the repairs', async ({ world }) => {
  world.script({ execute: [BREAK_ADD, { say: DONE }] });
  expect(await world.run('fix', { repo: world.repo(MATH), prompt: 'Tidy' })).toMatchObject({
    verdict: 'FAIL',
    attempts: 2,
    summary: expect.stringContaining('The last repair made no progress'),
  });
});

test('an empty diff is not a PASS, unless that is allowed', async ({ world }) => {
  const task = { repo: world.repo(MATH), prompt: 'Do nothing' };
  expect(await world.run('a', task)).toMatchObject({ verdict: 'FAIL', reason: { code: 'no_changes' }, branch: null });
  const allowed = await world.run('b', { ...task, allow: 'no_changes' });
  expect(allowed).toMatchObject({ verdict: 'PASS', gates: { overall: 'PASS' } });
  expect(allowed.not_verified.join()).toContain('no_changes');
});

test("the user's files, index, HEAD, config, stash and hooks are untouched, however dirty", async ({ world }) => {
  const repo = world.repo(MATH);
  world.write(join(repo, 'src/math.js'), 'stashed');
  world.git(repo, 'stash');
  world.write(join(repo, 'staged.txt'), 'staged');
  world.git(repo, 'add', 'staged.txt');
  world.write(join(repo, 'src/math.js'), 'syntax error (');
  world.git(repo, 'config', 'commit.gpgSign', 'true');
  for (const hook of ['post-checkout', 'pre-commit', 'post-commit', 'reference-transaction', 'post-index-change']) {
    world.write(join(repo, '.git/hooks', hook), `#!/bin/sh\ntouch '${world.path('hook-ran')}'\n`);
  }
  const fingerprint = () =>
    fs
      .readdirSync(repo, { recursive: true, encoding: 'utf8' })
      .filter(
        (path) =>
          !/^\.git\/(objects|(logs\/)?refs\/(heads\/)?intray)/.test(path) && fs.statSync(join(repo, path)).isFile(),
      )
      .map((path) => [path, fs.readFileSync(join(repo, path), 'hex')]);
  const before = fingerprint();

  const report = await world.run('t', {
    repo,
    prompt: 'run: echo new > "new file é.txt"; git config user.name x; git stash; git commit -am x; true',
  });
  expect(report).toMatchObject({ verdict: 'PASS', files_modified: ['new file é.txt'] });
  expect(fingerprint()).toEqual(before);
  expect(fs.existsSync(world.path('hook-ran'))).toBe(false);
});

test('detected gates run as tsc, build, test, lint, and stop at the first failure', async ({ world }) => {
  const scripts = { lint: 'true', test: 'test ! -e bad', build: 'true', typecheck: 'true' };
  const repo = world.repo({ 'package.json': { scripts } });
  const names = ({ gates }) => gates.results.map(({ name, passed }) => `${name} ${passed}`);
  expect(names(await world.run('a', { repo, prompt: 'run: touch good' }))).toEqual([
    'tsc true',
    'build true',
    'test true',
    'lint true',
  ]);
  expect(names(await world.run('b', { repo, prompt: 'run: touch bad', max_repairs: 0 }))).toEqual([
    'tsc true',
    'build true',
    'test false',
  ]);
});

test("npm's placeholder is no gate, and a watch mode does not hang", async ({ world }) => {
  const placeholder = world.repo(
    { 'package.json': { scripts: { test: 'echo "Error: no test specified" && exit 1' } } },
    'a',
  );
  expect(await world.run('a', { repo: placeholder, prompt: 'run: touch x' })).toMatchObject({
    verdict: 'PASS',
    gates: { overall: 'SKIP' },
    review: { by: 'codex' },
  });
  const watching = world.repo(
    { ...MATH, 'package.json': { type: 'module', scripts: { test: 'node --test --watch' } } },
    'b',
  );
  expect(await world.run('b', { repo: watching, prompt: 'run: touch x' })).toMatchObject({
    verdict: 'PASS',
    gates: { results: [{ tests: { passed: 2 } }] },
  });
});

test('the model and effort are passed on, and a 300 KB prompt arrives whole', async ({ world }) => {
  const prompt = `run: touch x\n${'é long '.repeat(43_000)}END`;
  await world.run('t', simple(world.repo(), { prompt, model: 'gpt-6-luna', reasoning_effort: 'Low' }));
  expect(world.turns()[0].body).toMatchObject({ model: 'gpt-6-luna', reasoning: { effort: 'low' } });
  expect(world.turns()[0].prompt.includes(prompt)).toBe(true);
});

test('a stream that stays silent, in a new thread too, is BLOCKED, with the edit on the branch and its tokens counted', async ({
  world,
}) => {
  const repo = world.repo();
  world.script({ execute: [[{ shell: 'echo half > work.txt' }, { hang: true }], { hang: true }] });
  expect(await world.run('t', simple(repo, { stall_seconds: 3 }))).toMatchObject({
    verdict: 'BLOCKED',
    reason: { code: 'codex_failed', message: expect.stringContaining('no progress') },
    usage: { input_tokens: 100, cached_input_tokens: 20, output_tokens: 10 },
  });
  expect(world.git(repo, 'show', 'intray/t:work.txt')).toBe('half');

  world.script({ execute: [{ say: { status: 'DONE' } }] });
  await world.run('again', { reply_to: 't', action: 'retry' });
  expect([world.outcome('t').usage.input_tokens, (await world.json(['status'])).tokens_today]).toEqual([200, 184]);
});

test('a running command is progress, but not beyond the total timeout', async ({ world }) => {
  const repo = world.repo();
  expect(await world.run('a', simple(repo, { prompt: 'run: sleep 6; touch x', stall_seconds: 4 }))).toMatchObject({
    verdict: 'PASS',
  });
  expect(await world.run('b', simple(repo, { prompt: 'run: sleep 600', timeout_seconds: 2 }))).toMatchObject({
    state: 'timed_out',
  });
});

test('a gate that hangs fails, even if it exits 0 when told to stop', async ({ world }) => {
  const gates = [
    { name: 'slow', command: 'test -e t.txt || exit 0; trap "exit 0" TERM; sleep 600 & wait', timeout_seconds: 1 },
  ];
  expect(await world.run('t', simple(world.repo(), { gates, max_repairs: 0 }))).toMatchObject({
    verdict: 'FAIL',
    gates: { results: [{ timed_out: true, passed: false }] },
  });
});

test('without Codex a task is missing_cli, with the cure', async ({ world }) => {
  world.configure({ codex_bin: 'no-such-codex' });
  const escalation = await world.run('t', simple(world.repo()));
  expect(escalation).toMatchObject({ state: 'missing_cli', verdict: 'BLOCKED' });
  expect(escalation.summary).toContain('npm install -g @openai/codex');
});

test('no more than `concurrency` tasks run at once', async ({ world }) => {
  world.configure({ concurrency: 2 });
  const release = [];
  world.model = ({ step }) =>
    step > 0 ? { say: DONE } : new Promise((go) => release.push(() => go({ shell: 'touch x' })));
  const repo = world.repo();
  world.drop(
    't',
    [1, 2, 3].map(() => simple(repo)),
  );
  world.agent();
  await expect.poll(() => release.length).toBe(2);
  expect(['t', 't-2', 't-3'].map((id) => world.state(id).state)).toEqual(['running', 'running', 'pending']);
  expect(world.state('t')).toMatchObject({
    phase: 'execute',
    progress: 10,
    command: { name: 'codex', pid: expect.any(Number) },
    owner: { pid: expect.any(Number) },
  });
  release[0]();
  await expect.poll(() => release.length).toBe(3);
});

test('a branch that the user has checked out or moved is left alone', async ({ world }) => {
  const repo = world.repo();
  world.git(repo, 'branch', 'intray/taken');
  expect((await world.run('taken', simple(repo))).branch).toBe('intray/taken+2');

  const first = await world.run('t', simple(repo));
  world.git(repo, 'checkout', '-q', 'intray/t');
  world.script({ execute: ['touch more'] });
  await world.cli(['retry', 't', '--text', 'More']);
  await world.drain();
  expect(world.outcome('t')).toMatchObject({
    verdict: 'PASS',
    branch: 'intray/t+2',
    files_modified: ['more', 't.txt'],
  });
  expect(world.git(repo, 'rev-parse', 'intray/t')).toBe(first.commit);
});
