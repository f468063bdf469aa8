import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { nameGates } from '../src/gates/names.ts';
import { ProjectFile } from '../src/protocol/options.ts';
import { readAs } from '../src/protocol/reading/lenient.ts';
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
  await world.drain();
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

test('a skipped test is reviewed and gets no repair, and an approval makes the PASS', async ({ world }) => {
  const skip = writing({ 'test/math.test.js': MATH['test/math.test.js'].replace("test('adds", "test.skip('adds") });
  world.script({ execute: [skip, { say: DONE }] });
  const asked = await world.run('t', { repo: world.repo(MATH), prompt: 'Skip it' });
  expect(asked).toMatchObject({
    verdict: 'NEEDS_HUMAN',
    attempts: 1,
    questions: expect.arrayContaining([expect.stringContaining('test/math.test.js:5')]),
  });
  expect(world.turns('review')[0].prompt).toMatch(/^- D1: .*A test was disabled/m);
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

test.for<any>([
  ['ruff check src tests', 'lint', 'lint'],
  ['pytest', 'test', 'test'],
  ['uv run --with pytest mypy src tests', 'typecheck', 'uv run --with pytest mypy src tests'],
  ['.venv/bin/python -m pytest -k "lint or build"', 'test', 'test'],
  ['python manage.py test', 'test', 'test'],
  ['npx eslint test', 'lint', 'lint'],
  ['npx tsc -p tests', 'typecheck', 'tsc'],
  ['npm --prefix tests run lint', 'lint', 'lint'],
  ['pnpm --filter test-utils build', 'build', 'build'],
  ['npm run lint:tests', 'lint', 'lint'],
  ['npm run build && CI=1 timeout 60 npm test 2>&1', 'test', 'test'],
  ['node --test', 'test', 'test'],
  ['node -e "test()"', 'other', 'node -e "test()"'],
  ['cargo clippy --tests', 'lint', 'lint'],
  ['cargo +nightly test', 'test', 'test'],
  ['go build ./tests/...', 'build', 'build'],
  ['make -C tests lint', 'lint', 'lint'],
  ['./gradlew clean test', 'test', 'test'],
  ['./mvnw -B verify', 'test', './mvnw -B verify'],
  ['mvn install -DskipTests', 'build', 'mvn install -DskipTests'],
  ['mvn spotless:check', 'lint', 'mvn spotless:check'],
  ['gradle :app:check', 'test', 'gradle :app:check'],
  ['gradle assemble -x test', 'build', 'gradle assemble -x test'],
  ['bundle exec rspec', 'test', 'test'],
  ['./bin/test', 'test', 'test'],
  ['sh tests/all.sh', 'test', 'test'],
  ["bash -c 'cd api; go test ./...'", 'test', 'test'],
  ['test -d build', 'other', 'test -d build'],
  ['echo "a; pytest"', 'other', 'echo "a; pytest"'],
  [{ name: 'e2e', command: './check' }, 'test', 'e2e'],
  [{ name: 'style', command: 'ruff check tests' }, 'lint', 'style'],
  [{ name: 'test', kind: 'other', command: 'pytest' }, 'other', 'test'],
])('the gate %j is of kind %s, and is called %s', ([spec, kind, name]) => {
  expect(nameGates([spec])).toMatchObject([{ kind, name }]);
});

test.for<any>([
  [{ cwd: '/etc' }, 'gates[0].cwd: must be a path inside the repository'],
  [{ env: { 'A B': '1' } }, 'must be a name of letters'],
  [{ env: { INTRAY_TASK_ID: '1' } }, 'must be a name of letters'],
  [{ env: { A: '\0' } }, 'gates[0].env.A: must not hold a NUL'],
  [{ kind: 'tests' }, 'gates[0].kind'],
])('a gate with %j is refused', ([fields, message]) => {
  expect(() => readAs(ProjectFile, { gates: [{ command: 'true', ...fields }] })).toThrow(message);
});

test('the proof runs the test gate, and not a linter that is given the tests', async ({ quick }) => {
  const repo = quick.repo({ ...MATH, 'bin/eslint': '#!/bin/sh\n' });
  const change = writing({
    'src/math.js': `${MATH['src/math.js']}export const one = 1;\n`,
    'test/one.test.js': "import { one } from '../src/math.js';\n",
  });
  expect(
    await quick.run('t', { repo, prompt: `run: ${change}`, gates: ['sh bin/eslint src test', 'node --test'] }),
  ).toMatchObject({
    gates: { results: [{ name: 'lint' }, { name: 'test' }] },
    findings: [{ kind: 'proof', message: expect.stringContaining('fail without') }],
  });
});

test('a gate runs in its cwd with its env, and the prompts say so', async ({ world }) => {
  const repo = world.repo({ 'app/notes': '', 'api/a.ts': '' });
  const gate = {
    name: 'types',
    command: 'test -e "$Wanted_file" || { echo "a.ts(1,1): error TS1: $PORT"; false; }',
    cwd: '../api',
    env: { Wanted_file: 'b $c', PORT: 80 },
  };
  world.script({ execute: ['touch first', "touch '../api/b $c'"] });
  const outcome = await world.run('t', {
    repo: join(repo, 'app'),
    prompt: 'Go',
    gates: [gate, 'test -e notes -a -z "$PORT"'],
  });
  expect(outcome).toMatchObject({ verdict: 'PASS', gates: { results: [{ cwd: '../api', env: { PORT: '80' } }, {}] } });
  expect(world.read('state/t/attempt-0/gates.json').results[0]).toMatchObject({
    output: '../api/a.ts(1,1): error TS1: 80',
    baseline: { preexisting: ['../api/a.ts TS1: 80'] },
  });
  expect(world.turns()[0].prompt).toContain(" in ../api with Wanted_file='b $c' PORT=");
});

test('a cwd that leaves the repository blocks the task, and one that is missing or a link fails the gate', async ({
  quick,
}) => {
  const repo = quick.repo({ 'api/a': '' });
  const run = (id, cwd, prompt) =>
    quick.run(id, { repo, prompt, gates: [{ command: 'false; true', cwd }], max_repairs: 0 });
  expect(await run('out', 'api/../..', 'run: touch a')).toMatchObject({
    verdict: 'BLOCKED',
    reason: { message: expect.stringContaining('leads out of the repository') },
    files_modified: [],
  });
  expect((await run('gone', 'api', 'run: rm -r api')).verdict).toBe('FAIL');
  expect(await run('link', 'web', 'run: ln -s api web')).toMatchObject({
    verdict: 'FAIL',
    gates: { results: [{ output: expect.stringContaining('symbolic link') }] },
  });
});

test("the base's result is not shared between gates that differ in cwd or env", async ({ quick }) => {
  const repo = quick.repo({ 'a/name': 'a', 'b/name': 'b' });
  const command = 'echo "error TS1: $(cat name) $MODE"; false';
  const gates = [
    ['a', 'x'],
    ['b', 'x'],
    ['b', 'y'],
  ].map(([cwd, MODE]) => ({ command, kind: 'lint', cwd, env: { MODE } }));
  const outcome = await quick.run('t', simple(repo, { gates, max_repairs: 0 }));
  expect(outcome.gates.results.map(({ baseline }) => baseline.preexisting)).toEqual([
    ['TS1: a x'],
    ['TS1: b x'],
    ['TS1: b y'],
  ]);
});

test("the scripts that a gate reaches are found from the gate's cwd", async ({ quick }) => {
  const repo = quick.repo({
    'api/package.json': { scripts: { verify: 'sh scripts/all.sh' } },
    'api/scripts/all.sh': 'true\n',
  });
  const gates = [{ command: 'npm run verify', cwd: 'api' }];
  expect(
    await quick.run('t', { repo, prompt: 'run: echo >> api/scripts/all.sh', gates, max_repairs: 0 }),
  ).toMatchObject({
    reason: { code: 'check_changes' },
    findings: [{ kind: 'gate_changed', file: 'api/scripts/all.sh' }],
  });
});

test('land runs each gate as its task passed it, and shares only those with the same cwd and env', async ({
  quick,
}) => {
  const repo = quick.repo({ 'a/name': 'a', 'b/name': 'b' });
  const gate = (cwd, env) => [{ command: `echo "$(cat name) $A$B" >> '${quick.path('runs')}'`, cwd, env }];
  const config = join(quick.home, 'intray.config.json');
  const setDefault = (gates) => quick.write(config, { ...quick.read('intray.config.json'), defaults: { gates } });
  setDefault(gate('b', { A: 'passed' }));
  await quick.run('all', [
    simple(repo, { id: 'p', gates: gate('a', { A: '1', B: '2' }) }),
    simple(repo, { id: 'q', gates: gate('./a/', { B: '2', A: '1' }) }),
    simple(repo, { id: 'r', gates: gate('b', { A: '1', B: '2' }) }),
    simple(repo, { id: 's', gates: undefined }),
  ]);
  setDefault(gate('a', { A: 'later' }));
  quick.commit(repo, { meanwhile: '' });
  fs.rmSync(quick.path('runs'));
  expect((await quick.cli(['land', '--all'])).code).toBe(0);
  expect(fs.readFileSync(quick.path('runs'), 'utf8').trim().split('\n').toSorted()).toEqual([
    'a 12',
    'b 12',
    'b passed',
  ]);
});
