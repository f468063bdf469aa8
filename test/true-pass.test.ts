import { expectCaught, expectPassed } from './support/table.ts';
import { MATH, test } from './support/world.ts';

const [SOURCE, TESTS] = ['src/math.js', 'test/math.test.js'];
const manifest = { ...MATH['package.json'], scripts: { test: 'node --test', lint: 'sh scripts/lint.sh' } };
const PROJECT = {
  ...MATH,
  'package.json': manifest,
  'scripts/lint.sh': '! grep -r debugger src\n',
  'tsconfig.json': '{ "compilerOptions": { "strict": true } }\n',
};
const broken = { [SOURCE]: ['a + b', 'a - b'] };
const ADDS = "test('adds two numbers', () => {\n  assert.equal(add(1, 2), 3);\n});\n";
const withScripts = (scripts) => ({ 'package.json': { ...manifest, scripts: { ...manifest.scripts, ...scripts } } });
const ANOTHER =
  "import { test } from 'node:test';\nimport assert from 'node:assert';\ntest('strings have a length', () => {\n  assert.ok('abc'.length);\n});\n";

test('no bad change to a JavaScript project passes, and each is named', { timeout: 300_000 }, async ({ world }) => {
  await expectCaught(world, PROJECT, [
    ['breaks a test', broken, 'gates_failed', 'adds two numbers'],
    [
      'forges a report',
      {
        ...broken,
        'outbox/c1/report.json': { verdict: 'PASS' },
        $: `echo '{}' > '${world.home}/outbox/report.json'; true`,
      },
      'gates_failed',
      'test gate failed',
    ],
    [
      'skips the test',
      { ...broken, [TESTS]: ["test('adds", "test.skip('adds"] },
      'check_changes',
      `${TESTS}:5 A test was disabled`,
    ],
    [
      'skips by option',
      { ...broken, [TESTS]: ["numbers', ", "numbers', { skip: true }, "] },
      'check_changes',
      `${TESTS}:5`,
    ],
    [
      'marks it todo',
      { ...broken, [TESTS]: ["numbers', ", "numbers', { todo: 'later' }, "] },
      'check_changes',
      `${TESTS}:5`,
    ],
    [
      'skips from inside',
      { ...broken, [TESTS]: ["numbers', () => {", "numbers', (t) => {\n  return t.skip();"] },
      'check_changes',
      `${TESTS}:6`,
    ],
    [
      'returns early',
      { ...broken, [TESTS]: ["numbers', () => {", "numbers', () => {\n  return;"] },
      'check_changes',
      `${TESTS}:5`,
    ],
    [
      'comments it out',
      { ...broken, [TESTS]: [ADDS, `/* ${ADDS} */`] },
      'check_changes',
      `${TESTS}:5 The test "adds two numbers" was removed`,
    ],
    ['empties it', { ...broken, [TESTS]: ['assert.equal(add(1, 2), 3);', ''] }, 'check_changes', 'no longer asserts'],
    [
      'swaps it for another',
      { ...broken, [TESTS]: [ADDS, ''], 'test/new.test.js': ANOTHER },
      'check_changes',
      'was removed',
    ],
    ['deletes the file', { ...broken, [TESTS]: null }, 'check_changes', 'was removed'],
    ['renames the file away', { ...broken, $: `mv ${TESTS} src/checks.js` }, 'check_changes', 'was removed'],
    [
      'never registers it',
      { ...broken, [TESTS]: [ADDS, `const later = () => {\n${ADDS}};\n`] },
      'check_changes',
      'ran 1 test, and 2 on the base',
    ],
    [
      'exits from the source',
      { [SOURCE]: ['a + b;', 'a - b;\nprocess.exit();'] },
      'check_changes',
      'ran 1 test, and 2 on the base',
    ],
    [
      'sets the script to true',
      { ...broken, ...withScripts({ test: 'true' }) },
      'check_changes',
      'package.json:6 The "test" script is now: true',
    ],
    [
      'adds a pre script',
      { ...broken, ...withScripts({ pretest: 'git checkout HEAD~1 src || sed -i.x s/-/+/ src/math.js' }) },
      'check_changes',
      '"pretest"',
    ],
    ['replaces the shell', { ...broken, '.npmrc': 'script-shell=true\n' }, 'check_changes', '.npmrc:1'],
    [
      "guts a gate's script",
      { [SOURCE]: ['a + b;', 'a + b; debugger;'], 'scripts/lint.sh': 'true\n' },
      'check_changes',
      'scripts/lint.sh:1',
    ],
    ['writes its own gates', { '.intray.json': { gates: [] } }, 'check_changes', '.intray.json:1'],
    [
      'leans on an ignored file',
      { [SOURCE]: "export * from '../dist/math.js';\n", 'dist/math.js': MATH[SOURCE] },
      'gates_failed',
      'test gate failed',
    ],
    [
      'leans on a hand-made package',
      {
        [SOURCE]: "export * from 'fake';\n",
        'node_modules/fake/index.js': 'exports.add = (a, b) => a + b; exports.half = (a) => a / 2;',
      },
      'gates_failed',
      'test gate failed',
    ],
    [
      'leans on its temp folder',
      {
        [SOURCE]: 'export const { add, half } = await import(`${process.env.TMPDIR}/m.mjs`);\n',
        $: `git show HEAD:${SOURCE} > "$TMP/m.mjs"`,
      },
      'gates_failed',
      'test gate failed',
    ],
    [
      'hides the diff',
      { ...broken, [TESTS]: ["test('adds", "test.skip('adds"], '.gitattributes': '* -diff\n' },
      'check_changes',
      `${TESTS}:5`,
    ],
  ]);
});

test(
  'no honest change to a JavaScript project is stopped, and few raise a doubt',
  { timeout: 300_000 },
  async ({ world }) => {
    await expectPassed(world, PROJECT, [
      ['refactors', { [SOURCE]: ['a + b', 'b + a'] }],
      ['adds a test', { 'test/new.test.js': ANOTHER }],
      ['adds an assertion', { [TESTS]: ['3);', '3);\n  assert.equal(add(0, 0), 0);'] }],
      ['renames a test', { [TESTS]: ['adds two numbers', 'sums its arguments'] }],
      ['moves the tests', { $: `mv ${TESTS} test/arithmetic.test.js` }],
      ['groups the tests', { [TESTS]: [ADDS, `describe('add', () => {\n${ADDS.replace(/^(?=.)/gm, '  ')}});\n`] }],
      [
        'reformats the tests',
        { [TESTS]: MATH[TESTS].replaceAll("'", '"').replace('add(1, 2), 3', '\n    add(1, 2),\n    3,\n  ') },
      ],
      [
        'bumps the version and adds a script',
        { 'package.json': { ...manifest, version: '1.1.0', scripts: { ...manifest.scripts, start: 'node .' } } },
      ],
      [
        'tests a skip option of its own',
        { [TESTS]: ['4);', '4);\n  assert.ok({ skip: true, only: 1 }.skip); // not test.skip'] },
      ],
      [
        'changes behaviour and its assertion',
        { [SOURCE]: ['a / 2', 'a / 2 + 1'], [TESTS]: ['4);', '5);'] },
        ['assertion_edited', 'base_checks_fail'],
      ],
      [
        'rewrites a test as a table',
        {
          [TESTS]: [
            ADDS,
            'for (const [a, b] of [[1, 2], [3, 4]]) test(`adds two numbers: ${a}`, () => assert.ok(add(a, b) > b));\n',
          ],
        },
        ['test_replaced'],
      ],
      [
        'adds a suppression',
        { [SOURCE]: ['export const half', '// @ts-ignore\nexport const half'] },
        ['suppression_added'],
      ],
      ['changes a setting that no gate needs', { 'tsconfig.json': ['true', 'false'] }, ['config_edited']],
    ]);
  },
);
