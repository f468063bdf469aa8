import fs from 'node:fs';
import { expect } from 'vitest';
import { DONE, test, writing } from './support/world.ts';

const check = (from, code) =>
  `const lib = require('${from}');\nrequire('node:test')('n', () => require('node:assert').ok(${code}));\n`;
const SOURCE = '../src/lib.js';
// Only a build that is slower than the tests is reused.
const SLOW_ON_THE_CHANGE = 'if grep -q 2 src/lib.js; then sleep 8; fi';
// The model waits for this, since a base that is run in the task's own workspace would replace the build.
const BASE_LOG = 'state/t/attempt-0/early-base-test.log';
const COPY_SOURCE = 'mkdir -p dist && cp -r src dist';

// The change bends an old test, so both probes must go red. A stale build would leave one green, or red for another cause.
test.for<any>([
  ['tests that load the source', SOURCE, COPY_SOURCE, 'test', 1],
  ['tests that load the output', '../dist/src/lib.js', COPY_SOURCE, 'test', 2],
  ['tests that the build compiles', SOURCE, `${COPY_SOURCE} && cp -r test dist`, 'dist/test', 3],
  ['tests that the build takes from git', SOURCE, 'mkdir -p dist && git archive HEAD | tar x -C dist', 'dist/test', 3],
  ['output that a clean checkout loses', '/tmp/lib.js', 'cp src/lib.js /tmp', 'test', 3],
  ['output that the tests change', '../dist/src/lib.js', COPY_SOURCE, 'test && touch dist/src/lib.js', 3],
])('how often the probes build for %s', async ([, from, build, folder, builds], { world }) => {
  const repo = world.repo({
    '.gitignore': 'dist\n',
    'src/lib.js': 'exports.n = 1;\n',
    'test/n.test.js': check(from, 'lib.n === 1'),
  });
  const change = { 'src/lib.js': 'exports.n = 2;\n', 'test/n.test.js': check(from, 'lib.n === 2') };
  const gates = [
    { name: 'build', command: `${build} && ${SLOW_ON_THE_CHANGE}` },
    { name: 'test', command: folder.replace(/^\S+/, 'node --test $&/n.test.js') },
  ];
  const finish = () =>
    expect
      .poll(() => fs.existsSync(`${world.home}/${BASE_LOG}`))
      .toBe(true)
      .then(() => ({ say: DONE }));
  world.script({ execute: [[{ shell: writing(change) }, finish]] });
  await world.run('t', { repo, prompt: 'Make it 2', gates, review: 'none', integrate: false });
  const { findings } = world.read('state/t/attempt-0/gates.json');
  expect(findings).toMatchObject([
    { kind: 'base_checks_fail', message: expect.stringContaining('fail on the new source: n.') },
    { kind: 'proof' },
  ]);
  const logs = fs.readdirSync(`${world.home}/state/t/attempt-0`);
  expect(logs.filter((name) => /^(gate|base-checks|proof)-build/.test(name))).toHaveLength(builds);
});

// The new test passes without the change. On the change's own index it would fail there, and seem to prove something.
test.for<any>([
  ['a new file', { 'src/more.js': 'exports.more = 2;\n' }],
  ['a new export', { 'src/lib.js': 'exports.n = 1;\nexports.more = 2;\n' }],
])('a generated index that names %s proves nothing', async ([, source], { quick }) => {
  const repo = quick.repo({
    '.gitignore': 'index.js\n',
    'src/lib.js': 'exports.n = 1;\n',
    'test/n.test.js': check('../index.js', 'lib.n === 1'),
  });
  const index = String.raw`grep -o 'exports\.\w*' -H src/* | sed -E 's|(.*):exports(.*)|exports\2 = require("./\1")\2.valueOf();|'`;
  const gates = [
    { name: 'build', command: `${index} > index.js && if grep -q more index.js; then sleep 8; fi` },
    { name: 'test', command: 'node --test' },
  ];
  const change = { ...source, 'test/new.test.js': check('../index.js', 'lib.n > 0') };
  const prompt = `run: until test -e '${quick.home}/${BASE_LOG}'; do sleep 0.1; done; ${writing(change)}`;
  await quick.run('t', { repo, prompt, gates, review: 'none', integrate: false });
  expect(quick.read('state/t/attempt-0/gates.json').findings).toMatchObject([{ kind: 'unproven' }]);
});
