import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { findNewXml, readReports, withReports } from '../src/gates/junit.ts';
import { MATH, simple, test, writing } from './support/world.ts';

const [SOURCE, TESTS] = [MATH['src/math.js'], MATH['test/math.test.js']];
const HEAD =
  "import assert from 'node:assert/strict';\nimport { test } from 'node:test';\nimport * as math from '../src/math.js';\n";
const WITH_ONE = { 'src/math.js': `${SOURCE}export const one = 1;\n` };
const BENT = {
  'src/math.js': SOURCE.replace('a / 2', 'a / 4'),
  'test/math.test.js': TESTS.replace('(8), 4', '(8), 2'),
};

/** Runs one change, and gives what its gates showed. */
async function gated(quick, files, change, more = {}) {
  const task = { repo: quick.repo(files), prompt: `run: ${writing(change)}`, gates: ['node --test'] };
  await quick.run('t', { ...task, review: 'none', max_repairs: 0, ...more });
  const { findings, base_checks, results } = quick.read('state/t/attempt-0/gates.json');
  const said = Object.fromEntries(findings.map(({ kind, message }) => [kind, message]));
  return { said, base_checks, results, logs: fs.readdirSync(join(quick.home, 'state/t/attempt-0')).join(' ') };
}

test("an expectation bent to fit a regression fails the base's tests, and the proof is no comfort", async ({
  quick,
}) => {
  const { said, base_checks } = await gated(quick, MATH, BENT);
  expect(base_checks).toBe('red');
  expect(said).toEqual({
    base_checks_fail: expect.stringContaining("The base's tests fail on the new source: halves a number."),
    proof: expect.stringContaining('not that it is right'),
  });
});

test("bending a test that was red on the base is seen, from the base's known run", async ({ quick }) => {
  const { said, logs } = await gated(quick, { ...MATH, 'src/math.js': BENT['src/math.js'] }, BENT);
  expect(said).toEqual({ base_checks_fail: expect.stringContaining('halves a number') });
  expect(logs).not.toContain('base-checks');
});

test('an edit that the old tests agree with is green', async ({ quick }) => {
  const change = { ...WITH_ONE, 'test/math.test.js': TESTS.replace('(8), 4', '(6), 3') };
  const { said, base_checks } = await gated(quick, MATH, change);
  expect([base_checks, said]).toEqual(['green', {}]);
});

test("appended tests need no run of the base's checks, and prove the change", async ({ quick }) => {
  const tests = `${TESTS.replace('add, half', 'add, half, one')}test('one', () => assert.equal(one, 1));\n`;
  const { said, base_checks, logs } = await gated(quick, MATH, { ...WITH_ONE, 'test/math.test.js': tests });
  expect([base_checks, said]).toEqual([undefined, { proof: expect.stringContaining('they use the new code') }]);
  expect(logs).not.toContain('base-checks');
});

test.for([
  ['bad', 'red_without_config'],
  ['good', 'green'],
])('a looser configuration with %s source is %s', async ([word, status], { quick }) => {
  const gates = [{ name: 'lint', command: '! grep -q strict tsconfig.json || ! grep bad a.ts' }];
  const files = { 'tsconfig.json': { compilerOptions: { strict: true } }, 'a.ts': '' };
  const change = { 'tsconfig.json': { compilerOptions: {} }, 'a.ts': word };
  expect((await gated(quick, files, change, { gates })).base_checks).toBe(status);
});

test("a Rust file's test module is put back apart from its source", async ({ quick }) => {
  const lib = (n) =>
    `pub const N: u8 = ${n};\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn n() { assert_eq!(super::N, ${n}); }\n}\n`;
  const gates = [{ name: 'test', command: `test "$(grep -o '[12]' lib.rs | uniq | wc -l)" -eq 1` }];
  expect((await gated(quick, { 'lib.rs': lib(1) }, { 'lib.rs': lib(2) }, { gates })).base_checks).toBe('red');
});

test.for<any>([
  ['pass without the change', 'test/a.test.js', "test('a', () => assert.ok(math.add));", 'unproven', 'also pass'],
  ['are never collected', 'checks/a.js', "test('a', () => assert.ok(math.one));", 'weak_test', 'checks/a.js'],
  [
    'skip under a condition',
    'test/a.test.js',
    "test('a', { skip: !process.env.DB }, () => assert.ok(1));\ntest('b', () => assert.ok(math.one));",
    'weak_test',
    'skipped 1 test',
  ],
])('new tests that %s are a doubt, and no weakening', async ([, path, body, kind, words], { quick }) => {
  const { said } = await gated(quick, MATH, { ...WITH_ONE, [path]: `${HEAD}${body}\n` });
  const { proof: _, ...doubts } = said;
  expect(doubts).toEqual({ [kind]: expect.stringContaining(words) });
});

test('a new test does not hide an old one that the source makes skip', async ({ quick }) => {
  const files = { ...MATH, 'test/a.test.js': `${HEAD}test('a', { skip: !!math.one }, () => {});\n` };
  const change = { ...WITH_ONE, 'test/b.test.js': `${HEAD}test('b', () => assert.ok(math.one));\n` };
  expect((await gated(quick, files, change)).said).toHaveProperty('test_disabled');
});

test.for<any>([
  ['api/app.py', true],
  ['packages/b/index.js', true],
  ['packages/a/index.js', false],
  ['examples/app.py', false],
])('a change to %s is ungated: %s', async ([path, isUngated], { quick }) => {
  const member = (name) => ({
    [`packages/${name}/package.json`]: { name, type: 'module' },
    [`packages/${name}/index.js`]: '',
    [`packages/${name}/index.test.js`]: "import './index.js';\n",
  });
  const files = { 'package.json': {}, ...member('a'), ...member('b') };
  const { said } = await gated(quick, files, { [path]: '1;\n' }, { gates: ['node --test packages/a/index.test.js'] });
  expect(said).toEqual(isUngated ? { ungated: expect.stringContaining(path) } : {});
});

test('only a test that flakes on the base is excused, and what the base showed is remembered', async ({ quick }) => {
  const repo = quick.repo();
  const runsOf = (name) => fs.readFileSync(quick.path(name), 'utf8').length;
  const run = (id, counter, pattern) => {
    // The base has a count of its own, since its first run may come before the work's.
    const file = `'${quick.path(counter)}'-$on`;
    const command = `test -e $INTRAY_TASK_ID.txt && on=work || on=base; echo >> ${file}; case $on$(grep -c '' ${file}) in ${pattern}) exit 1;; esac`;
    return quick.run(id, simple(repo, { gates: [{ name: 'test', command }], max_repairs: 0, integrate: false }));
  };
  const flaky = { verdict: 'PASS', findings: [{ kind: 'flaky' }], gates: { results: [{ flaky: true }] } };
  expect(await run('a', 'old', 'work1|base2|work4')).toMatchObject(flaky);
  expect(await run('b', 'old', 'work1|base2|work4')).toMatchObject(flaky);
  expect([runsOf('old-work'), runsOf('old-base')]).toEqual([6, 2]);
  expect(await run('c', 'new', 'work1')).toMatchObject({
    verdict: 'FAIL',
    gates: { results: [{ flaky: false, output: expect.stringContaining('fails only sometimes: 1 of 3 runs') }] },
  });
  const gates = [{ name: 'test', command: 'test -e marker || ! touch marker' }];
  expect((await quick.run('d', simple(repo, { gates, max_repairs: 0 }))).reason.code).toBe('gate_fails_on_base');
});

test('after a failure that comes only sometimes, one lucky pass is not a repair', async ({ quick }) => {
  const runs = quick.path('runs');
  const command = `test -e bug || exit 0; echo >> '${runs}'; test $(($(grep -c '' '${runs}') % 4)) -ne 1`;
  const task = { repo: quick.repo(), prompt: 'run: touch bug', gates: [{ name: 'test', command }] };
  expect(await quick.run('t', { ...task, max_repairs: 1, review: 'none' })).toMatchObject({
    verdict: 'FAIL',
    attempts: 2,
  });
});

test("a JUnit report gives the names and counts, and is compared with the base's", async ({ quick }) => {
  const gates = [
    'node --test --test-reporter=junit --test-reporter-destination=out.xml --test-reporter=tap --test-reporter-destination=stdout',
  ];
  const files = { ...MATH, 'src/math.js': BENT['src/math.js'] };
  const { results } = await gated(
    quick,
    files,
    { 'src/math.js': BENT['src/math.js'].replace('a + b', 'a') },
    { gates },
  );
  expect(results[0]).toMatchObject({
    tests: { passed: 0, failed: 2, skipped: 0 },
    baseline: { new: ['test > adds two numbers'], preexisting: ['test > halves a number'] },
  });
});

test('reports that are old, linked, repeated or damaged are not counted', async ({ quick }) => {
  const report = (name) =>
    `<testsuites><testsuite><testcase classname="A" name="${name}"><failure/></testcase></testsuite></testsuites>`;
  const tree = quick.path('tree');
  for (const [path, name] of Object.entries({
    'a.xml': 'a &lt; b',
    'all.xml': 'a &lt; b',
    'old.xml': 'old',
    '../out/x.xml': 'x',
  })) {
    quick.write(join(tree, path), report(name));
  }
  fs.utimesSync(join(tree, 'old.xml'), 1, 1);
  fs.symlinkSync('../out', join(tree, 'folder'));
  fs.symlinkSync('../out/x.xml', join(tree, 'link.xml'));
  const read = async () => readReports(tree, await findNewXml(tree, 5000));
  expect(withReports({ failures: ['a.ts TS1'], tally: null, obstacle: null }, await read(), false)).toMatchObject({
    failures: ['A > a < b', 'a.ts TS1'],
    tally: { passed: 0, failed: 1, skipped: 0 },
  });
  quick.write(join(tree, 'cut.xml'), report('cut').slice(0, -30));
  expect(await read()).toEqual([]);
});

test("the model, the gates and land see the base's branch and its remote's", async ({ quick }) => {
  const repo = quick.repo();
  const seen = quick.path('seen');
  const look = `git rev-parse main origin/main origin/HEAD | uniq >> '${seen}'`;
  const base = quick.git(repo, 'rev-parse', 'main');
  const gates = [`${look}; test "$(git diff --name-only main)" = a`];
  expect((await quick.run('t', { repo, prompt: `run: ${look}; touch a`, gates, review: 'none' })).verdict).toBe('PASS');
  const tip = quick.commit(repo, { meanwhile: '' });
  expect((await quick.cli(['land', 't'])).code).toBe(0);
  expect(fs.readFileSync(seen, 'utf8').trim().split('\n')).toEqual([base, base, tip]);
});

test.for<any>([
  [
    'drops the test count',
    ['if [ -e a -a -e b ]; then echo "# pass 1"; else echo "# pass 2"; fi'],
    'ran 1 test, and 2',
  ],
  [
    'makes a gate rewrite a changed file',
    [{ name: 'build', command: 'test ! -e b || echo ok > a' }, 'test ! -e a -o ! -e b || grep ok a'],
    'it fails the',
  ],
])('two tasks whose sum %s do not both land', async ([, gates, words], { quick }) => {
  const repo = quick.repo();
  await quick.run(
    'all',
    ['a', 'b'].map((id) => ({ id, repo, prompt: `run: touch ${id}`, gates, review: 'none' })),
  );
  expect((await quick.json(['land', '--all'])).landings[0].tasks).toMatchObject([
    { task_id: 'a', result: 'landed' },
    { task_id: 'b', result: 'breaks', with: ['a'], detail: expect.stringContaining(words) },
  ]);
});

test('a loss of tests that the lead approved does not hold the landing', async ({ quick }) => {
  const repo = quick.repo();
  const gates = ['if [ -e a ]; then echo "# pass 1"; else echo "# pass 2"; fi'];
  await quick.run(
    'all',
    ['a', 'b'].map((id) => ({ id, repo, prompt: `run: touch ${id}`, gates, review: 'none', max_repairs: 0 })),
  );
  expect(quick.outcome('a').reason.code).toBe('check_changes');
  await quick.cli(['approve', 'a']);
  expect((await quick.json(['land', '--all'])).landings[0].tasks.map(({ result }) => result)).toEqual([
    'landed',
    'landed',
  ]);
});
