import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect } from 'vitest';
import { installed, npmRegistry } from '../support/registry.ts';
import { test, writing } from '../support/world.ts';

test.for([
  ['pnpm', 'pnpm install', 'pnpm-lock.yaml', 'workspace:*'],
  ['pnpm 10', 'pnpm install', 'pnpm-lock.yaml', 'workspace:*'],
  ['Yarn 1', 'yarn install', 'yarn.lock', '1.0.0'],
  ['Yarn 4', 'yarn install', 'yarn.lock', 'workspace:*'],
  ['Bun', 'bun install', 'bun.lock', 'workspace:*'],
])(
  'a %s monorepo works unconfigured, from a private registry',
  async ([manager, install, lockfile, sibling], { world }) => {
    const { url } = await npmRegistry(world);
    world.write('user/.yarnrc', `registry "${url}/"\ndisable-self-update-check true\n`);
    world.write(
      'user/.yarnrc.yml',
      `npmRegistryServer: "${url}"\nnpmAuthToken: registry-secret\nnpmAlwaysAuth: true\nunsafeHttpWhitelist: ["127.0.0.1"]\nenableTelemetry: false\n`,
    );
    if (manager === 'pnpm 10') world.env.PATH = `${process.env.INTRAY_TEST_PNPM_10}:${world.env.PATH}`;
    const isPnpm = manager.startsWith('pnpm');
    const berry = manager === 'Yarn 4' && execFileSync('which', ['yarn-berry'], { encoding: 'utf8' }).trim();
    const b = {
      name: 'b',
      version: '1.0.0',
      dependencies: { a: sibling, one: '1.0.0' },
      scripts: { test: `node -e "assert.equal(require('a') + require('./index.js'), 'aone')"` },
    };
    const repo = await installed(
      world,
      {
        'package.json': {
          name: 'root',
          private: true,
          ...(manager === 'Yarn 1' && { scripts: { test: 'yarn workspaces run test' } }),
          ...(!isPnpm && { workspaces: ['packages/*'] }),
        },
        ...(isPnpm && { 'pnpm-workspace.yaml': 'packages:\n  - packages/*\n' }),
        ...(berry && { '.yarnrc.yml': `yarnPath: ${berry}\n`, '.gitignore': '.yarn\n.pnp.*\n' }),
        'packages/a/package.json': { name: 'a', version: '1.0.0', scripts: { test: 'true' } },
        'packages/a/index.js': "module.exports = 'a';\n",
        'packages/b/package.json': b,
        'packages/c/package.json': { name: 'c', version: '1.0.0', scripts: { test: 'echo unrelated' } },
        'packages/b/index.js': "module.exports = require('one');\n",
      },
      install,
    );
    const run = (id, files) => world.run(id, { repo, prompt: `run: ${writing(files)}`, max_repairs: 0 });
    expect(await run('fine', { 'notes.txt': '' })).toMatchObject({
      verdict: 'PASS',
      files_modified: ['notes.txt'],
      gates: { overall: 'PASS' },
    });
    expect(await run('breaks', { 'packages/a/index.js': "module.exports = 'x';\n" })).toMatchObject({
      verdict: 'FAIL',
      gates: {
        results: [{ output: expect.stringMatching(/^(?![^]*unrelated)[^]*xone/) }],
        gated: { packages: ['a', 'b'] },
      },
    });
    expect(execFileSync('ls', [join(world.home, 'state/breaks/attempt-0')], { encoding: 'utf8' })).not.toMatch(
      // A second workspace may be installed for the base's runs.
      /^(?!early-).*(setup|install)/m,
    );
    expect(
      execFileSync(
        'find',
        [world.path('user/.local/state/intray'), '-path', '*/tree/*', '-name', 'index.js', '-links', '+1'],
        { encoding: 'utf8' },
      ),
    ).toBe('');
    const adds = {
      'packages/b/package.json': { ...b, dependencies: { ...b.dependencies, two: '1.0.0' } },
      'packages/b/index.js': "require('two');\nmodule.exports = require('one');\n",
    };
    expect(await run('adds', adds)).toMatchObject({
      verdict: 'PASS',
      files_modified: expect.arrayContaining([lockfile]),
    });
  },
);

test('a pnpm project with a second package.json and no workspace file can add a package', async ({ world }) => {
  await npmRegistry(world);
  const root = { name: 'root', dependencies: { one: '1.0.0' }, scripts: { test: 'node index.js' } };
  const docs = { name: 'docs', dependencies: { two: '1.0.0' } };
  const files = { 'package.json': root, 'index.js': "require('one');\n", 'docs/package.json': docs };
  const repo = await installed(world, files, 'pnpm install');
  const adds = {
    'package.json': { ...root, dependencies: { one: '1.0.0', two: '1.0.0' } },
    'index.js': "require('two');\n",
  };
  expect(await world.run('t', { repo, prompt: `run: ${writing(adds)}`, max_repairs: 0 })).toMatchObject({
    verdict: 'PASS',
    files_modified: ['index.js', 'package.json', 'pnpm-lock.yaml'],
  });
});

test.for([
  ['pnpm', 'packages: [packages/*]\nallowBuilds: { two: true }\n'],
  ['pnpm 10', 'packages: [packages/*]\nonlyBuiltDependencies: [two]\n'],
])(
  "%s builds an added package, and does not run the project's own rebuild script",
  async ([manager, settings], { world }) => {
    await npmRegistry(world, { one: {}, two: { scripts: { postinstall: 'touch built.js' } } });
    if (manager === 'pnpm 10') world.env.PATH = `${process.env.INTRAY_TEST_PNPM_10}:${world.env.PATH}`;
    const root = {
      name: 'root',
      dependencies: { one: '1.0.0' },
      scripts: { test: 'node index.js', rebuild: 'exit 1' },
    };
    const files = { 'package.json': root, 'index.js': '', 'pnpm-workspace.yaml': settings };
    const repo = await installed(world, files, 'pnpm install');
    const adds = {
      'package.json': { ...root, dependencies: { one: '1.0.0', two: '1.0.0' } },
      'index.js': "require('two/built.js');\n",
    };
    expect(await world.run('t', { repo, prompt: `run: ${writing(adds)}`, max_repairs: 0 })).toMatchObject({
      verdict: 'PASS',
      gates: { results: [{ name: 'test', passed: true }] },
    });
  },
);

test("a Makefile's own targets are its gates, and are guarded", async ({ world }) => {
  const repo = world.repo({ Makefile: 'VAR := x\nall:\n\ttrue\ncheck:\n\ttest ! -e bad\nlint:\n\ttrue\n' });
  await world.run('t', [
    { repo, prompt: 'run: touch good' },
    { repo, prompt: 'run: touch bad; sed -i "s/test !/test/" Makefile', max_repairs: 0 },
  ]);
  expect(world.outcome('t').gates.results.map(({ name, command }) => `${name}: ${command}`)).toEqual([
    'test: make check',
    'lint: make lint',
  ]);
  expect(world.outcome('t-2').reason.code).toBe('check_changes');
});

test('LFS files are real in the workspace, and pointers in the commit', async ({ world }) => {
  const repo = await installed(world, {}, 'git lfs install && git lfs track "*.bin" && echo payload > old.bin');
  const report = await world.run('t', {
    repo,
    prompt: 'run: cat old.bin old.bin > new.bin',
    gates: 'grep payload old.bin && grep payload new.bin',
  });
  expect(report).toMatchObject({ verdict: 'PASS', files_modified: ['new.bin'] });
  expect(world.git(repo, 'show', 'intray/t:new.bin')).toContain('oid sha256:');
});
