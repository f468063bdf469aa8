import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { monorepos as cargo } from '../src/ecosystems/cargo/monorepo.ts';
import { monorepos } from '../src/ecosystems/node/monorepo/index.ts';
import { installed, npmRegistry } from './support/registry.ts';
import { test, writing } from './support/world.ts';

const member = (name, scripts, dependencies = {}) => ({ name, version: '1.0.0', scripts, dependencies });
const BUILD = 'mkdir -p dist && cp index.js dist/';
const check = (code) => `node -e "assert(${code})"`;

test('a change is gated with its dependents, from a member or the root, and lands only on the whole suite', async ({
  quick,
}) => {
  await npmRegistry(quick);
  const repo = await installed(
    quick,
    {
      'package.json': { name: 'root', private: true, workspaces: ['packages/*'] },
      '.gitignore': 'node_modules\ndist\n',
      'packages/a/package.json': { ...member('a', { build: BUILD, test: 'true' }), main: 'dist/index.js' },
      'packages/a/index.js': 'module.exports = 1;\n',
      'packages/b/package.json': member('b', { test: check("require('a') === 1") }, { a: '1.0.0' }),
      // Nothing shows that this package reads a file of b's.
      'packages/c/package.json': member('c', { test: 'test ! -e "$(dirname "$PWD")/b/surprise"' }),
      'packages/d/package.json': member('d', { test: 'test ! -e ../a/unwanted' }),
      // This one needs a built, and does not show it.
      'packages/e/package.json': member('e', { test: 'test -e "$(dirname "$PWD")/a/dist"' }),
    },
    'npm install',
  );
  const run = (id, folder, shell) =>
    quick.run(id, { repo: join(repo, folder), prompt: `run: ${shell}`, max_repairs: 0, review: 'none' });

  expect(await run('breaks', 'packages/a', 'echo "module.exports = 2" > index.js')).toMatchObject({
    verdict: 'FAIL',
    gates: { failed_gate: 'test', gated: { packages: ['a', 'b', 'd'] } },
  });
  const leaf = await run('leaf', 'packages/b', 'touch surprise');
  expect(leaf).toMatchObject({ verdict: 'PASS', gates: { gated: { packages: ['b'] } } });
  expect(leaf.gates.results.map(({ command }) => command)).toEqual([
    'npm run build --workspace=./packages/a --if-present',
    'npm run test --workspace=./packages/b --if-present',
  ]);
  const words = '1 of 5 packages, which changed or depend on one that did: b.';
  expect(readFileSync(join(quick.home, 'outbox/leaf/summary.md'), 'utf8')).toContain(words);
  expect((await quick.cli(['show', 'leaf'])).stdout).toContain(words);
  const tip = quick.git(repo, 'rev-parse', 'main');
  expect((await quick.cli(['land', 'leaf'])).stdout).toContain('fails the test gate');
  expect(quick.git(repo, 'rev-parse', 'main')).toBe(tip);

  expect(await run('hidden', '', 'touch packages/e/x')).toMatchObject({
    verdict: 'PASS',
    gates: { gated: { summary: 'Every package, because the narrowed test gate fails on the base too.' } },
  });
  expect((await run('outside', '', 'touch notes packages/b/x')).gates.gated).toEqual({
    packages: null,
    projects: [],
    summary: "Every package, because notes is outside the packages' folders.",
  });

  quick.commit(repo, { '.intray.json': { gates: ['npm run build -w a', 'npm test -w b'] } });
  expect(await run('named', 'packages/a', 'echo "module.exports = 2" > index.js')).toMatchObject({
    verdict: 'FAIL',
    gates: {
      results: [
        { cwd: '../..', passed: true },
        { cwd: '../..', baseline: { passed: true } },
      ],
    },
  });
});

test("a root's runner is narrowed unless shared code uses the package, and never stands in for a package's own", async ({
  quick,
}) => {
  await npmRegistry(quick);
  const repo = await installed(
    quick,
    {
      'package.json': {
        name: 'root',
        workspaces: ['p/*'],
        scripts: { test: 'jest', lint: 'eslint . && npm run spell', spell: 'true' },
      },
      'p/jest/package.json': { ...member('stand-ins', {}), bin: { jest: 'run.sh', eslint: 'run.sh' } },
      'p/jest/run.sh': '#!/bin/sh\n',
      'p/leaf/package.json': member('@x/leaf', { test: 'test ! -e wrong' }),
      'p/used/package.json': member('@x/used', {}),
      'test/leaf.test.js': "require('@x/leaf');\n",
      'test/setup.js': "require('../p/used');\n",
    },
    'chmod +x p/jest/run.sh && npm install',
  );
  const run = (id, folder, shell) =>
    quick.run(id, { repo: join(repo, folder), prompt: `run: ${shell}`, max_repairs: 0, review: 'none' });
  const commands = async (file) =>
    (await run(file.split('/')[1], '', `touch ${file}`)).gates.results.map(({ command }) => command);

  expect(await commands('p/leaf/x')).toEqual([
    'npm exec --no -- jest p/leaf/ test/leaf.test.js test/setup.js --passWithNoTests=false',
    "npm exec --no -- eslint . '--ignore-pattern=p/jest/**' '--ignore-pattern=p/used/**' && npm run spell",
  ]);
  // The other packages' tests may load the setup file, or a plugin by a part of its name.
  expect(await commands('p/used/x')).toEqual(['npm run test', 'npm run lint']);
  expect(await commands('p/jest/x')).toEqual(['npm run test', 'npm run lint']);
  expect(await run('own', 'p/leaf', 'touch wrong')).toMatchObject({ verdict: 'FAIL' });
});

test('a second project is installed and gated when it changes, and an example never is', async ({ quick }) => {
  await npmRegistry(quick);
  const repo = quick.repo({
    'package.json': member('root', { test: 'test ! -e web/node_modules || test -e web/new.txt || test ! -e other' }),
    '.gitignore': 'node_modules\n',
    'web/package.json': member('web', { test: check("require('./index.js') === 'one'") }, { one: '1.0.0' }),
    'web/index.js': "module.exports = require('one');\n",
    'examples/demo/package.json': member('demo', { test: 'false' }),
  });
  const run = (id, files) => quick.run(id, { repo, prompt: `run: ${writing(files)}`, max_repairs: 0, review: 'none' });
  expect(await run('breaks', { 'web/index.js': 'module.exports = 2;\n' })).toMatchObject({
    verdict: 'FAIL',
    gates: { results: [{ name: 'test' }, { name: 'test-web', cwd: 'web', baseline: { passed: true } }] },
  });
  expect(await run('fine', { 'web/new.txt': '' })).toMatchObject({
    verdict: 'PASS',
    gates: { gated: { projects: ['web'] } },
  });
  expect(await run('other', { other: '', 'examples/demo/notes.txt': '' })).toMatchObject({
    verdict: 'PASS',
    gates: { results: [{ name: 'test' }] },
  });
  expect((await quick.cli(['land', 'fine'])).code).toBe(0);
});

/** The root's `test` script, narrowed to b, which needs a. */
function narrowed(manager, scripts, more = {}, folder = '') {
  const all = { build: 'x', test: 'x' };
  const files = {
    'package.json': {
      workspaces: ['p/*', '!p/off'],
      scripts: typeof scripts === 'string' ? { test: scripts } : scripts,
    },
    'turbo.json': { tasks: { build: {}, test: {} } },
    ...Object.fromEntries(['a', 'b', 'c', 'off'].map((it) => [`p/${it}/package.json`, member(`@x/${it}`, all)])),
    ...more,
  };
  const monorepo = monorepos.find({
    folder: '',
    paths: Object.keys(files),
    has: (path) => path in files,
    text: (path) => (path in files ? JSON.stringify(files[path]) : ''),
  });
  const selection = {
    checked: new Set(['p/b']),
    built: new Set(['p/a', 'p/b']),
    files: ['p/b/x.js'],
    isContained: true,
  };
  return monorepo?.narrow?.(`${manager} run test`, folder, selection);
}

test.for([
  ['pnpm', 'pnpm -r --parallel test', 'pnpm --filter=./p/b --parallel run test'],
  ['corepack pnpm', 'pnpm --filter "./p/**" run test', 'corepack pnpm --filter=./p/b run test'],
  ['pnpm', "pnpm --filter '!@x/b' test", ''],
  [
    'pnpm',
    { test: 'pnpm build && pnpm -r test', build: 'pnpm -r build' },
    'pnpm --filter=./p/a --filter=./p/b run build && pnpm --filter=./p/b run test',
  ],
  ['npm', 'npm test -ws', 'npm run test --workspace=./p/b'],
  ['yarn', 'yarn workspaces run test', 'yarn workspace @x/b run test'],
  ['yarn', 'yarn workspaces foreach -Apt run test', 'yarn workspaces foreach -Apt --include=@x/b run test'],
  ['bun', "bun run --filter '*' test", 'bun run --filter=@x/b test'],
  ['pnpm', 'turbo test --concurrency 2 -- -x', 'pnpm exec turbo run test --concurrency 2 --filter=@x/b -- -x'],
  ['npm', 'nx run-many -t test', 'npm exec --no -- nx affected -t test --files=p/b/x.js,p/b/package.json'],
  ['npm', 'npm test -w p/a && npm test -w p/b', 'npm run test --workspace=./p/b'],
  ['pnpm', 'vitest --passWithNoTests', 'pnpm exec vitest run p/b --passWithNoTests=false'],
  ['npm', 'c8 mocha', "npm exec --no -- c8 mocha '--ignore=p/a/**' '--ignore=p/c/**'"],
] as const)('%s: %j is narrowed', ([manager, scripts, expected]) => {
  expect(narrowed(manager, scripts)).toBe(expected);
});

test.for([
  ['vitest run unit'],
  ['jest --shard 1/2'],
  ['mocha -r ./p/b/register.js'],
  ['jest', { 'jest.config.json': { projects: ['p/*'], coverageThreshold: { global: {} } } }],
  ['vitest --coverage', { 'vitest.config.js': 'thresholds: {}' }],
  ['c8 mocha', { '.c8rc.json': { 'check-coverage': true } }],
  ['cd p && eslint .'],
  ['eslint p/a p/b'],
  ['eslint . --max-warnings 10'],
  ['tsc -b', { 'tsconfig.json': { references: [{ path: 'p/a' }] } }],
  ['tsc -b', { 'tsconfig.json': { extends: './base', files: [], references: [{ path: 'p/a' }] } }],
  [{ test: 'vitest', vitest: 'echo' }, {}, 'yarn'],
  ['pnpm -r test && node e2e.js'],
  ['pnpm -r test || true'],
  ['TZ=UTC pnpm -r test'],
  ['pnpm -r test -- --coverage'],
  ['pnpm -r test --silent'],
  ['pnpm --filter @x/a... test'],
  ['pnpm -r exec test'],
  ['pnpm run test'],
  [{ pretest: 'node prepare.js', test: 'pnpm -r test' }],
  ['turbo run test --affected'],
  ['turbo run test', { 'turbo.json': { tasks: { test: {}, '//#test': {} } } }],
  ['turbo run test', { 'turbo.json': { tasks: { test: { dependsOn: ['@x/b#build'] } } } }],
  ['turbo run test', { 'turbo.json': { globalDependencies: ['p/b/*.js'], tasks: { test: {} } } }],
  ['nx run-many -t test -p a'],
] as const)('%j is left whole', ([scripts, more, manager = 'pnpm']) => {
  expect(narrowed(manager, scripts, more)).toBeUndefined();
});

test("a gate that runs one package's script is kept only for a selected package", () => {
  expect(['p/b', 'p/c', 'p/off'].map((folder) => narrowed('npm', {}, {}, folder))).toEqual([
    'npm run test',
    '',
    undefined,
  ]);
});

test('a project that uses a changed file is gated, and what init writes gates it too', async ({ quick }) => {
  await npmRegistry(quick);
  const repo = quick.repo({
    'package.json': member('root', { test: 'true' }),
    '.gitignore': 'node_modules\n',
    'shared.js': "module.exports = 'one';\n",
    'web/package.json': member('web', { test: check("require('../shared') === require('one')") }, { one: '1.0.0' }),
    'apart/package.json': member('apart', { test: 'echo Loading...; false' }),
  });
  const task = { repo, prompt: 'run: echo > shared.js', max_repairs: 0, review: 'none' };
  const broken = {
    verdict: 'FAIL',
    gates: { results: [{ name: 'test' }, { name: 'test-web', baseline: { passed: true } }] },
  };
  expect(await quick.run('detected', task)).toMatchObject(broken);

  expect((await quick.json(['init', '--repo', repo])).not_run).toEqual([
    expect.stringContaining('`npm run test` in apart is not run: it fails on the base'),
  ]);
  quick.commit(repo, {});
  expect(await quick.run('written', task)).toMatchObject(broken);
  expect((await quick.run('named', { ...task, gates: ['npm test'] })).not_verified).toContain(
    'The change reaches the project in web, and none of the gates that were named mentions it.',
  );
});

test("CI's check in a second project is tried with that project installed, and runs once", async ({ quick }) => {
  await npmRegistry(quick);
  const step = { run: 'npm test', 'working-directory': 'web', env: { WANTED: 'one' } };
  const repo = quick.repo({
    'package.json': member('root', { test: 'true' }),
    '.gitignore': 'node_modules\n',
    '.github/workflows/ci.yml': { on: 'pull_request', jobs: { web: { 'runs-on': 'ubuntu-latest', steps: [step] } } },
    'web/package.json': member('web', { test: 'node --test check.js' }, { one: '1.0.0' }),
    'web/check.js': "require('assert').equal(require('one'), process.env.WANTED);\n",
  });
  // The model has the project's packages too.
  const task = { repo, prompt: 'run: cp web/node_modules/one/package.json web/seen.txt', review: 'none' };
  expect(await quick.run('seen', task)).toMatchObject({
    verdict: 'PASS',
    files_modified: ['web/seen.txt'],
    gates: { results: [{ name: 'test' }, { command: 'npm test', cwd: 'web', env: { WANTED: 'one' } }] },
  });
});

test.for([
  ['cargo +stable check --workspace --locked --keep-going', 'cargo +stable check -p a --locked --keep-going'],
  ['cargo doc --no-deps --all', 'cargo doc --no-deps -p a'],
  ['cargo test --workspace --features fast', undefined],
])('%s is narrowed to %s', ([command, expected]) => {
  const files = {
    'Cargo.toml': '[workspace]\nmembers = ["a", "b"]',
    'a/Cargo.toml': '[package]\nname = "a"',
    'b/Cargo.toml': '[package]\nname = "b"',
  };
  const sources = {
    folder: '',
    paths: Object.keys(files),
    has: (path) => path in files,
    text: (path) => files[path] ?? '',
  };
  expect(cargo.find(sources)?.narrow?.(command, '', { checked: new Set(['a']) } as any)).toBe(expected);
});
