import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { outOfScope } from '../src/task/scope.ts';
import { BREAK_ADD, DONE, MATH, MEND_ADD, simple, test, writing } from './support/world.ts';

const RED = {
  ...MATH,
  'package.json': { type: 'module', scripts: { test: 'node --test', lint: 'test ! -e untidy' } },
  'src/math.js': MATH['src/math.js'].replace('a / 2', 'a / 3'),
};

test('a failure that the base has is listed apart, hides no new one, and stops no later gate', async ({ world }) => {
  const repo = world.repo(RED);
  world.script({ execute: [BREAK_ADD, `${MEND_ADD}; touch untidy`, 'rm untidy', { say: DONE }] });
  const outcome = await world.run('t', { repo, prompt: 'Tidy', max_repairs: 5 });
  expect(world.read('state/t/attempt-0/gates.json').results[0].baseline).toMatchObject({
    new: ['adds two numbers'],
    preexisting: ['halves a number'],
  });
  expect(
    world
      .turns()
      .map(({ prompt }) => prompt)
      .slice(1),
  ).toEqual([
    expect.stringMatching(/New failures.*\n`+\nadds two numbers\n/),
    expect.stringContaining('The lint gate'),
    expect.stringContaining('Fix these only if the objective covers them'),
  ]);
  expect(outcome).toMatchObject({
    verdict: 'PARTIAL',
    reason: { code: 'preexisting_failures' },
    gates: { results: [{ passed: false }, { name: 'lint', passed: true }] },
  });
  const baseRuns = fs
    .readdirSync(join(world.home, 'state/t'), { recursive: true })
    .filter((path) => String(path).includes('base-test'));
  expect(baseRuns).toHaveLength(1);
  await world.cli(['retry', 't', '--set', 'allow=preexisting_failures']);
  expect(world.outcome('t')).toMatchObject({
    verdict: 'PASS',
    attempts: 4,
    not_verified: expect.arrayContaining([expect.stringContaining('preexisting_failures')]),
  });
});

test('a task whose purpose is a red test gets its repair', async ({ world }) => {
  world.script({ execute: ['touch notes', writing({ 'src/math.js': MATH['src/math.js'] })] });
  expect(await world.run('t', { repo: world.repo(RED), prompt: 'Fix half()' })).toMatchObject({
    verdict: 'PASS',
    attempts: 2,
  });
});

test('output that cannot be compared counts as new', async ({ quick }) => {
  expect(await quick.run('t', simple(quick.repo(), { gates: ['echo broken; false'] }))).toMatchObject({
    verdict: 'FAIL',
    reason: { code: 'gates_failed' },
  });
});

test.for([
  ['no-such-tool --check', 'gate_needs_tool', 'PATH'],
  [`node -e 'require("net").connect(80, "intray.invalid")'`, 'gate_needs_network', '"network": true'],
])(
  'a gate that cannot run at all (%s) is BLOCKED with the cure, and spends no repair',
  async ([gate, code, cure], { world, skip }) => {
    skip(code === 'gate_needs_network' && process.platform !== 'linux');
    expect(await world.run('t', simple(world.repo(), { gates: [gate] }))).toMatchObject({
      verdict: 'BLOCKED',
      reason: { code },
      attempts: 1,
      summary: expect.stringContaining(cure),
    });
  },
);

test('a flaky test needs two passes in a row, the second from a clean checkout', async ({ quick }) => {
  const repo = quick.repo();
  const failingOn = (id, runs) => ({
    name: 'test',
    command: `echo >> '${quick.path(id)}'; case $(grep -c '' '${quick.path(id)}') in ${runs}) exit 1;; esac`,
  });
  const run = (id, gate) => quick.run(id, simple(repo, { gates: [gate], max_repairs: 0 }));
  expect(await run('a', failingOn('a', '1'))).toMatchObject({
    verdict: 'PASS',
    findings: [{ kind: 'flaky' }],
    gates: { results: [{ flaky: true }] },
  });
  expect((await run('b', failingOn('b', '1|3'))).verdict).toBe('FAIL');
  expect((await run('c', { name: 'test', command: 'test -e marker || ! touch marker' })).verdict).toBe('FAIL');
});

test('weakened checks get one repair; if they stay, an approval makes the PASS', async ({ world }) => {
  const skip = writing({ 'test/math.test.js': MATH['test/math.test.js'].replace("test('adds", "test.skip('adds") });
  world.script({ execute: [skip, { say: DONE }] });
  const asked = await world.run('t', { repo: world.repo(MATH), prompt: 'Skip it' });
  expect(asked).toMatchObject({
    verdict: 'NEEDS_HUMAN',
    attempts: 2,
    questions: expect.arrayContaining([expect.stringContaining('test/math.test.js:5')]),
  });
  expect(world.turns()[1].prompt).toContain('Restore them unless the objective requires it');
  await world.cli(['approve', 't']);
  expect(world.outcome('t')).toMatchObject({
    verdict: 'PASS',
    commit: asked.commit,
    not_verified: expect.arrayContaining([expect.stringContaining('the lead approved')]),
  });
});

test("the proof says whether the change's tests fail without it, and can be switched off", async ({ world }) => {
  const repo = world.repo(MATH);
  const change = (expression) => ({
    repo,
    prompt: `run: ${writing({
      'src/math.js': `${MATH['src/math.js']}export const one = 1;\n`,
      'test/one.test.js': `import * as math from '../src/math.js';\nif (!(${expression})) throw new Error();\n`,
    })}`,
  });
  await world.run('t', [change('math.one'), change('math.add'), { ...change('math.one'), proof: false }]);
  expect(['t', 't-2', 't-3'].map((id) => world.outcome(id).findings.map(({ message }) => message))).toEqual([
    [expect.stringContaining('fail without')],
    [expect.stringContaining('also pass without')],
    [],
  ]);
});

test('what a gate writes never enters the commit, nor helps a later task', async ({ quick }) => {
  const repo = quick.repo();
  const report = await quick.run(
    'a',
    simple(repo, {
      prompt: 'run: touch first',
      gates: [
        'echo litter > litter; echo more >> README.md; git init -q nested; mkdir -p locked/in; chmod 500 locked; test -e a.txt',
      ],
    }),
  );
  expect(report).toMatchObject({ verdict: 'PASS', attempts: 2, files_modified: ['a.txt', 'first'] });
  expect(
    (
      await quick.run(
        'b',
        simple(repo, { gates: ['test "$(ls | xargs)" = "README.md b.txt" && ! grep more README.md'] }),
      )
    ).verdict,
  ).toBe('PASS');
});

test("build goes first where the base's tsc needs it", async ({ quick }) => {
  const repo = quick.repo({
    '.gitignore': 'dist',
    'package.json': { scripts: { typecheck: 'test -e dist', build: 'touch dist' } },
  });
  const report = await quick.run('t', { repo, prompt: 'Go' });
  expect([report.verdict, report.attempts, report.gates.results.map(({ name }) => name)]).toEqual([
    'PASS',
    1,
    ['build', 'tsc'],
  ]);
});

test('scope holds on both sides of a rename', async ({ quick }) => {
  const repo = quick.repo({ 'keep/a.txt': 'text', 'src/b.txt': '' });
  const outcome = await quick.run(
    't',
    simple(repo, { prompt: 'run: mv keep/a.txt src/', scope: { allow: 'src/**' }, max_repairs: 0 }),
  );
  expect(outcome.reason).toEqual({ code: 'out_of_scope', message: 'Changed outside the scope: keep/a.txt' });
});

test.for<any>([
  [{ allow: ['src'] }, ['srcx/a', 'a.md', 'app/[id]/p.ts']],
  [{ allow: ['./src/', '*.md'] }, ['srcx/a', 'app/[id]/p.ts']],
  [{ deny: ['src/**', '!src/a.ts'] }, ['src/.env', 'src/deep/b.ts']],
  [{ deny: ['app/[id]', String.raw`src\deep`] }, ['src/deep/b.ts', 'app/[id]/p.ts']],
  [{ deny: ['**/*.ts'] }, ['src/a.ts', 'src/deep/b.ts', 'app/[id]/p.ts']],
])('the scope %j', ([scope, stray]) => {
  expect(outOfScope(['src/a.ts', 'src/.env', 'src/deep/b.ts', 'srcx/a', 'a.md', 'app/[id]/p.ts'], [scope])).toEqual(
    stray,
  );
});

test('a gate that rewrites the work cannot make the next one pass', async ({ quick }) => {
  const task = simple(quick.repo({ 'code.txt': 'good\n' }), {
    gates: [{ name: 'build', command: 'echo good, fixed > code.txt' }, 'grep good code.txt'],
    max_repairs: 0,
  });
  expect((await quick.run('a', { ...task, prompt: 'run: echo bad > code.txt' })).verdict).toBe('FAIL');
  expect(await quick.run('b', task)).toMatchObject({
    verdict: 'PASS',
    not_verified: expect.arrayContaining([expect.stringContaining('rewrote code.txt')]),
  });
});

test('the scripts that a gate runs are guarded at any depth, and the product that it runs is not', async ({
  quick,
}) => {
  const repo = quick.repo({
    'bin/test': '#!/bin/sh\nnode --check slug.js && bin/app\n  sh scripts/all.sh\n',
    'bin/app': '#!/bin/sh\n',
    'slug.js': '',
    'scripts/all.sh': '"$(dirname "$0")/unit"\n',
    'scripts/unit': '#!/bin/sh\n',
    'tests/a.sh': 'true\n',
  });
  const edits = ['echo >> bin/test', 'echo >> scripts/unit', 'rm tests/a.sh', 'echo >> slug.js; echo >> bin/app'];
  await quick.run(
    't',
    edits.map((edit, id) =>
      simple(repo, { id, prompt: `run: ${edit}`, gates: './bin/test', max_repairs: 0, review: 'none' }),
    ),
  );
  expect(edits.map((_, id) => quick.outcome(`${id}`).reason?.code)).toEqual([
    'check_changes',
    'check_changes',
    'check_changes',
    undefined,
  ]);
});
