import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { INSTANT_CODEX, simple, test, writing } from './support/world.ts';

// Each test is a way in which a run that was saved could have changed a verdict.

test('a gate that passed out of turn runs again on what the gates before it leave', async ({ quick }) => {
  const codex = `#!/bin/sh\ntest "$1" = sandbox && exec '${INSTANT_CODEX}' "$@"\nprintf 'Go\\nrun: echo >> work\\n' | '${INSTANT_CODEX}' "$@"\n`;
  quick.configure({ codex_bin: quick.write('codex', codex) });
  const gates = [
    { name: 'test', command: '! test -e work || touch litter' },
    { name: 'lint', command: '! test -e litter' },
  ];
  expect(await quick.run('t', simple(quick.repo(), { gates, max_repairs: 1, integrate: false }))).toMatchObject({
    verdict: 'FAIL',
    gates: { failed_gate: 'lint' },
  });
});

test("a probe that comes to the base's files does not run them with the model's build cache", async ({ quick }) => {
  const check = (code) =>
    `const { test } = require('node:test');\ntest('a', () => require('node:assert').ok(${code}));\n`;
  const repo = quick.repo({ 'a.test.js': check('1'), '.eslintrc.json': { rules: { eqeqeq: 'error' } } });
  const lint = `test -e "$GOCACHE/poison" && echo poisoned; mkdir -p "$GOCACHE"; grep -q error .eslintrc.json || touch "$GOCACHE/poison"`;
  const prompt = `run: ${writing({ '.eslintrc.json': '{"rules":{"eqeqeq":"off"}}' })}`;
  await quick.run('t', simple(repo, { prompt, gates: [{ name: 'lint', command: lint }], max_repairs: 0 }));
  const folder = join(quick.home, 'state/t/attempt-0');
  const logs = fs.globSync(join(folder, 'base*-lint.log')).map((path) => fs.readFileSync(path, 'utf8'));
  expect(logs.map((log) => log.includes('poisoned'))).toEqual([false]);
});

test("the base's checks run every file if an edited test patches what the others share", async ({ quick }) => {
  const file = (body) => `const lib = require('../lib.js');\nit('x', () => {\n  ${body}\n});\n`;
  // As with Mocha or pytest, all the files run in one process.
  const runner = `const { readdirSync } = require('node:fs');
global.it = require('node:test').it;
global.ok = require('node:assert').ok;
for (const name of readdirSync('test')) require('./test/' + name);\n`;
  const repo = quick.repo({
    'run.js': runner,
    'lib.js': 'exports.n = 1;\n',
    'test/a.js': file('ok(lib.n > 0);'),
    'test/b.js': file('ok(lib.n === 1);'),
  });
  const change = {
    'lib.js': 'exports.n = 2;\n',
    'test/a.js': `${file('ok(lib.n >= 1);')}it('y', () => {\n  lib.n = 1;\n  ok(lib.n);\n});\n`,
  };
  const gates = [{ name: 'test', command: 'node --test-reporter=tap run.js' }];
  await quick.run('t', simple(repo, { prompt: `run: ${writing(change)}`, gates, max_repairs: 0, integrate: false }));
  expect(quick.read('state/t/attempt-0/gates.json').base_checks).toBe('red');
});
