import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { INSTANT_CODEX, simple, test, writing } from './support/world.ts';

// Each test is a way in which a run that was saved could have changed a verdict.

test('a gate that passed out of turn runs again on what the gates before it leave', async ({ quick }) => {
  const codex = `#!/bin/sh\ntest "$1" = sandbox && exec '${INSTANT_CODEX}' "$@"\nprintf 'Go\\nrun: echo >> work\\n' | '${INSTANT_CODEX}' "$@"\n`;
  quick.configure({ codex_bin: quick.write('codex', codex) });
  const gates = [
    { name: 'build', command: 'mkdir -p out locked && touch out/a && chmod 0 locked' },
    { name: 'test', command: '! test -e work || touch out/litter' },
    { name: 'lint', command: '! test -e out/litter' },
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

test('the kept cache expires with the known runs, but not with claims or doubts about flaky work', async ({
  quick,
}) => {
  quick.configure({ codex_bin: INSTANT_CODEX, workspaces_dir: quick.path('workspaces') });
  await quick.run('t', simple(quick.repo(), { setup: ['mkdir -p "$GOCACHE" && echo a > "$GOCACHE/a"'] }));
  const [kept] = fs.globSync(quick.path('workspaces/*/kept-builds'));
  const files = { 'a.json': '{"passed":true}', 'b.json': '{"suspects":["t"]}', 'c.json.claims/1': '' };
  const paths = Object.entries(files).map(([name, text]) => quick.write(join(kept, '../baselines', name), text));
  await quick.cli(['gc']);
  for (const stamp of fs.globSync(quick.path('workspaces/**/*.since'))) fs.utimesSync(stamp, 1, 1);
  await quick.cli(['gc']);
  expect([kept, ...paths].map((path) => fs.existsSync(path))).toEqual([false, false, true, true]);
});

test('the base is not run early on copies that a model in place may still change', async ({ quick }) => {
  const repo = quick.repo({ '.gitignore': '.env' });
  quick.write(join(repo, '.env'), '1');
  const count = `printf '# tests %s\\n# pass %s\\n# fail 0\\n# skipped 0\\n# duration_ms 1\\n' $n $n`;
  const [began, edited] = [quick.path('began'), quick.path('edited')];
  const command = `n=$(cat .env); touch '${began}'; until test -e '${edited}'; do sleep 0.05; done; test -e work && n=2; ${count}`;
  const wait = `for i in $(seq 60); do test -e '${began}' || sleep 0.05; done`;
  const prompt = `run: ${wait}; echo 3 > .env; touch work '${edited}'`;
  const more = { workspace: 'in_place', copy: ['.env'], gates: [{ name: 'test', command }], max_repairs: 0 };
  expect(JSON.stringify(await quick.run('t', simple(repo, { ...more, prompt })))).toContain('and 3 on the base');
});
