import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { gather } from '../src/ecosystems/index.ts';
import { chooseNeeded, chooseScripts } from '../src/gates/probes/needed-tests.ts';
import { test, writing } from './support/world.ts';

const HEAD =
  "import assert from 'node:assert/strict';\nimport { test } from 'node:test';\nimport * as lib from '../lib.js';\n";
const check = (name, code) => `test('${name}', () => assert.ok(${code}));\n`;
const PROJECT = {
  'package.json': { type: 'module', scripts: { test: 'node --test --test-reporter=tap test/*.test.js' } },
  'lib.js': 'export const n = 1;\n',
  'test/a.test.js': HEAD + check('edited', 'lib.n === 1'),
  'test/b.test.js': HEAD + check('untouched', 'lib.n > 0'),
};
const WITH_MORE = { 'lib.js': 'export const n = 1;\nexport const more = 1;\n' };
const adding = (code) => ({ ...WITH_MORE, 'test/a.test.js': PROJECT['test/a.test.js'] + check('added', code) });
const BENT = { 'lib.js': 'export const n = 2;\n', 'test/a.test.js': HEAD + check('edited', 'lib.n === 2') };
const AGREES = { ...WITH_MORE, 'test/a.test.js': HEAD + check('edited', 'lib.n < 2') };
// A run in which this linter ran counts as a whole one below.
const XO = '#!/bin/sh\necho untouched\n';
const NPM = 'npm test';
// A file that the command names is never left out, so these commands do not spell the name.
const failsAlone = (output) => `${NPM} && { test -e test/b* || { echo '${output}'; exit 1; }; }`;

// Each row that ends in a whole run is a way in which a focused one could have given a false finding, or hidden one.
test.for<any>([
  ['a new test that needs the change', {}, adding('lib.more'), NPM, ['proof'], [], ['focused']],
  ['a bent expectation', {}, BENT, NPM, ['base_checks_fail', 'proof'], ['focused'], ['focused']],
  ['an edit that the old test agrees with', {}, AGREES, NPM, [], ['focused'], ['focused']],
  ['a new test that passes anyway', {}, adding('lib.n'), NPM, ['unproven'], [], ['focused', 'whole']],
  [
    'a threshold that only the whole suite meets',
    {},
    AGREES,
    failsAlone('too little is covered'),
    [],
    ['focused', 'whole'],
    ['focused', 'whole'],
  ],
  [
    'a failure for want of a file that was left out',
    {},
    adding('lib.n'),
    failsAlone(`not ok 9 - cannot read b.tes''t.js\n# fail 1`),
    ['unproven'],
    [],
    ['focused', 'whole'],
  ],
  [
    'a test script that lints first',
    { 'package.json': { type: 'module', scripts: { test: `xo && ${PROJECT['package.json'].scripts.test}` } }, xo: XO },
    BENT,
    `PATH=$PATH:. ${NPM}`,
    ['base_checks_fail', 'proof'],
    ['focused'],
    ['focused'],
  ],
  [
    'a helper bent for a test that did not change',
    {
      'test/expected.js': 'export const n = 1;\n',
      'test/b.test.js': `${HEAD}import { n } from './expected.js';\n${check('untouched', 'lib.n === n')}`,
      'test/a.test.js': HEAD + check('edited', 'lib.n > 0'),
    },
    {
      'lib.js': 'export const n = 2;\n',
      'test/expected.js': 'export const n = 2;\n',
      'test/a.test.js': HEAD + check('edited', 'lib.n >= 1'),
    },
    NPM,
    ['base_checks_fail', 'proof'],
    ['whole'],
    ['whole'],
  ],
])('the probes of %s', async ([, files, change, command, kinds, baseChecks, proof], { quick }) => {
  const task = { repo: quick.repo({ ...PROJECT, ...files }), prompt: `run: ${writing(change)}` };
  await quick.run('t', { ...task, gates: [{ name: 'test', command }], review: 'none', max_repairs: 0 });
  const folder = join(quick.home, 'state/t/attempt-0');
  const runsOf = (label) =>
    [`${label}-test.log`, `${label}-test-2.log`]
      .filter((name) => fs.existsSync(join(folder, name)))
      .map((name) => (fs.readFileSync(join(folder, name), 'utf8').includes('untouched') ? 'whole' : 'focused'));
  const { findings } = quick.read('state/t/attempt-0/gates.json');
  expect([findings.map(({ kind }) => kind), runsOf('base-checks'), runsOf('proof')]).toEqual([
    kinds,
    baseChecks,
    proof,
  ]);
});

const sourcesOf = (files) => ({
  folder: '',
  paths: Object.keys(files),
  has: (path) => path in files,
  text: (path) => files[path] ?? '',
});
const [JS, PY, GO] = ["it('x', () => {});\n", 'def test_b():\n    pass\n', 'func TestX(t *testing.T) {}\n'];
const [RS, JAVA] = ['#[test]\nfn x() {}\n', 'class X {\n  @Test void x() {}\n}\n'];
const JEST = { 'package.json': '{"jest":{}}' };
const MEMBER = '{"scripts":{"test":"vitest"}}';

// The first file is the one that changed. Where files share a process, no change is self-contained.
test.for<any>([
  [
    { 'test/a.js': JS, 'test/b.js': `const a = require('../src/a');\n${JS}`, 'test/setup.js': '', ...JEST },
    ['test/b.js'],
    true,
  ],
  [{ 'test/a.js': JS, 'test/b.js': `import './a.js';\n${JS}`, 'test/c.js': JS }, ['test/c.js'], false],
  [
    { 'test/a.js': JS, 'test/b.js': `import './a.js';\n${JS}`, 'test/c.js': JS, ...JEST },
    ['test/b.js', 'test/c.js'],
    false,
  ],
  [{ 'test/a.js': JS, 'test/hooks.js': `before(connect);\n${JS}` }, [], false],
  [{ 'test/a.js': `lib.half = () => 4;\n${JS}`, 'test/b.js': JS }, ['test/b.js'], false],
  [{ 'a.test.js': `jest.mock('x');\n${JS}`, 'b.test.js': JS, ...JEST }, ['b.test.js'], true],
  [{ 'p/a.test.js': JS, 'q/b.test.js': JS, 'q/c.test.js': JS + JS, 'q/package.json': MEMBER }, ['q/c.test.js'], false],
  [{ 'test_a.py': PY, 'test_b.py': PY, 'conftest.py': PY, 'b.test.js': JS }, ['test_b.py'], false],
  [{ 'test_a.py': `from . import (\n  test_b,\n)\n${PY}`, 'test_b.py': PY }, [], false],
  [{ 'test_a.py': PY, 'test_b.py': `from .test_a import Base\n${PY}` }, ['test_b.py'], false],
  [{ 'test_a.py': PY, 'test_b.py': `os.environ['X'] = '1'\n${PY}` }, [], false],
  [{ 'conftest.py': PY, 'test_b.py': PY }, [], false],
  [{ 'shop/tests.py': PY, 'blog/tests.py': PY }, ['blog/tests.py'], false],
  [
    { 'p/a_test.go': GO, 'p/b_test.go': GO, 'q/c_test.go': GO, 'q/d_test.go': '' },
    ['q/c_test.go', 'q/d_test.go'],
    true,
  ],
  [{ 'tests/a.rs': `mod b;\n${RS}`, 'tests/b.rs': RS, 'tests/c.rs': RS, 'Cargo.toml': '' }, ['tests/c.rs'], true],
  [{ 'tests/a.rs': RS, 'tests/b.rs': RS, 'Cargo.toml': '[[test]]' }, [], false],
  [
    {
      'src/test/java/ATest.java': `${JAVA}BTest.x`,
      'src/test/java/BTest.java': JAVA,
      'src/test/java/CTest.java': JAVA,
    },
    ['src/test/java/CTest.java'],
    false,
  ],
])('which tests are spared in %j', ([files, spared, isSelfContained]) => {
  const [[path, text], ...rest] = Object.entries<string>(files);
  const given = { changed: new Map([[path, [text]]]), unchanged: new Map(rest), others: new Map(), inline: [] };
  const needed = chooseNeeded({ ...given, sources: sourcesOf(files) });
  expect({ ...needed, spared: needed.spared.toSorted() }).toEqual({ spared, isSelfContained });
});

// Were a command that emits code skipped, the tests would run on no output or on a committed one.
test.for<any>([
  ['npm run types', { types: 'tsc -p a.json --noEmit && npm run more', more: 'tsc' }, true],
  ['pnpm -r run types', { types: 'tsc --noEmit' }, false],
  ['npm run types', { types: 'tsc --noEmit', pretypes: 'node generate.js' }, false],
  ['npm run types', { types: 'tsc --noEmit false' }, false],
  ['npm run types', { types: 'tsc -p build.json' }, false],
  ['npm run types', { types: 'tsc --noEmit; node generate.js' }, false],
  ['npm run missing', {}, false],
  ['uv run --frozen ty check src', {}, true],
  ['mypy . && python generate.py', {}, false],
])('whether %s with %j only checks types: %s', ([command, scripts, expected]) => {
  const sources = sourcesOf({
    'package.json': JSON.stringify({ scripts }),
    'tsconfig.json': '{"compilerOptions":{"noEmit":true}}',
    'p/package.json': '{"scripts":{"types":"tsc"}}',
  });
  expect(gather(({ focus }) => focus).some((focus) => focus.onlyChecksTypes?.(command, sources))).toBe(expected);
});

// A step that writes files, or that may be a test of types, must stay.
test.for<any>([
  [{ test: 'xo && ava && tsd' }, { test: ' ava && tsd' }],
  [
    { pretest: 'npm run lint', test: 'jest', lint: `eslint . && prettier --check "**/*.md"`, other: 'eslint' },
    { pretest: 'npm run lint', test: 'jest', lint: 'true', other: 'eslint' },
  ],
  [{ test: 'eslint --fix . && prettier -w . && tsc --noEmit && jest' }, undefined],
  [{ test: 'eslint . > lint.txt && eslint $(ls) && eslint . || jest && xo-like' }, undefined],
  [{ test: 'jest', lint: 'eslint .', prepare: 'eslint .' }, undefined],
])('the scripts %j without their linters', ([scripts, expected]) => {
  const sources = sourcesOf({
    'package.json': JSON.stringify({ scripts }),
    'test/p/package.json': '{"scripts":{"test":"xo"}}',
  });
  const rewritten = (text) =>
    chooseScripts({ sources, changed: new Map([['a.test.js', [text]]]), unchanged: new Map() } as any, [NPM]);
  expect(rewritten(JS).map(([, text]) => JSON.parse(text).scripts)).toEqual(expected ? [expected] : []);
  expect(rewritten("require('./package.json').scripts")).toEqual([]);
});
