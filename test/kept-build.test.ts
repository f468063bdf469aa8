import fs from 'node:fs';
import { expect } from 'vitest';
import { test, writing } from './support/world.ts';

const check = (from, code) =>
  `const lib = require('${from}');\nrequire('node:test')('n', () => require('node:assert').ok(${code}));\n`;
const SOURCE = '../src/lib.js';
// Only a build that is slower than the tests is reused.
const SLOW_ON_THE_CHANGE = 'if grep -q 2 src/lib.js && grep -q 2 test/n.test.js; then sleep 5; fi';
const COPY_SOURCE = 'mkdir -p dist && cp -r src dist';

// The change bends an old test, so both probes must go red. A stale build would leave one green, or red for another cause.
test.for<any>([
  ['tests that load the source', SOURCE, COPY_SOURCE, 'test', 1],
  ['tests that load the output', '../dist/src/lib.js', COPY_SOURCE, 'test', 2],
  ['tests that the build compiles', SOURCE, `${COPY_SOURCE} && cp -r test dist`, 'dist/test', 3],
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
  await world.run('t', { repo, prompt: `run: ${writing(change)}`, gates, review: 'none', integrate: false });
  const { findings } = world.read('state/t/attempt-0/gates.json');
  expect(findings).toMatchObject([
    { kind: 'base_checks_fail', message: expect.stringContaining('fail on the new source: n.') },
    { kind: 'proof' },
  ]);
  const logs = fs.readdirSync(`${world.home}/state/t/attempt-0`);
  expect(logs.filter((name) => /^(gate|base-checks|proof)-build/.test(name))).toHaveLength(builds);
});
