import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { installed, npmRegistry } from './support/registry.ts';
import { DONE, INSTANT_CODEX, MATH, simple, test, writing } from './support/world.ts';

const APP = { name: 'app', version: '1.0.0', dependencies: { one: '1.0.0' }, scripts: { test: 'node check.test.js' } };
const FILES = {
  'package.json': APP,
  'check.test.js': "require('assert').equal(require('./index.js'), 'one');\n",
  'index.js': "module.exports = require('one');\n",
};
/** The logs of installs in the task's own workspace. Whether a second one is installed depends on how long the turn takes. */
const logsOf = (world, id) =>
  fs
    .readdirSync(join(world.home, 'state', id, 'attempt-0'))
    .filter((name) => /setup|install/.test(name) && !name.startsWith('early-'));

test('dependencies come from a private registry, once; an edit to them is never trusted', async ({ world }) => {
  const registry = await npmRegistry(world);
  const repo = await installed(world, FILES, 'npm install && rm -r node_modules');
  expect(
    (await world.run('first', { repo, prompt: 'run: node index.js && mkdir node_modules/.cache && touch a' })).verdict,
  ).toBe('PASS');
  const hits = registry.hits.length;
  expect((await world.run('second', { repo, prompt: 'run: touch b' })).verdict).toBe('PASS');
  expect([logsOf(world, 'first'), logsOf(world, 'second'), registry.hits.length]).toEqual([['setup.log'], [], hits]);

  // The same size and the same mtime.
  const patch = `cp -p node_modules/one/index.js "$TMP/was" && echo "module.exports = 'eno';" > node_modules/one/index.js && touch -r "$TMP/was" node_modules/one/index.js`;
  const reversed = writing({ 'index.js': "module.exports = [...require('one')].reverse().join('');\n" });
  expect(
    (await world.run('third', { repo, prompt: `run: ${patch} && ${reversed} && npm test`, max_repairs: 0 })).reason
      .code,
  ).toBe('gates_failed');
  expect(world.requests.at(-1).lastOutput).not.toContain('AssertionError');
});

test("a task that adds a dependency gets its lockfile committed, and the model's scripts and config get no network", async ({
  world,
}) => {
  const registry = await npmRegistry(world);
  const repo = await installed(world, FILES, 'npm install');
  const phoneHome = `node -e "require('http').get('${registry.url}/phoned', () => {}).on('error', () => {})"; cat ~/.npmrc; echo ran > generated`;
  const edit = {
    'package.json': {
      ...APP,
      dependencies: { one: '1.0.0', two: '1.0.0' },
      scripts: { ...APP.scripts, postinstall: phoneHome },
    },
    '.npmrc': `registry=${registry.url}/phoned/\n`,
    'index.js': "require('two');\nrequire('fs').readFileSync('generated');\nmodule.exports = require('one');\n",
  };
  const report = await world.run('t', { repo, prompt: `run: ${writing(edit)}`, allow: 'check_changes' });
  expect(report).toMatchObject({
    verdict: 'PASS',
    attempts: 1,
    files_modified: ['.npmrc', 'index.js', 'package-lock.json', 'package.json'],
  });
  expect(world.git(repo, 'show', 'intray/t:package-lock.json')).toContain('node_modules/two');
  expect(registry.hits.join()).not.toContain('phoned');
  for (const log of logsOf(world, 't')) {
    expect(fs.readFileSync(join(world.home, 'state/t/attempt-0', log), 'utf8')).not.toContain('registry-secret');
  }

  // Nor in a task that builds on that work; and the package is gone for one that does not.
  expect((await world.run('next', { repo, prompt: 'run: touch x', depends_on: 't' })).verdict).toBe('PASS');
  expect(registry.hits.join()).not.toContain('phoned');
  expect(
    (await world.run('apart', { repo, prompt: `run: echo "require('two');" >> index.js`, max_repairs: 0 })).verdict,
  ).toBe('FAIL');
});

test('a package that does not exist goes to repair', async ({ world }) => {
  await npmRegistry(world);
  const repo = await installed(world, FILES, 'npm install');
  const needing = (name) => writing({ 'package.json': { ...APP, dependencies: { one: '1.0.0', [name]: '1.0.0' } } });
  world.script({ execute: [needing('tow'), needing('two')] });
  expect(await world.run('t', { repo, prompt: 'Add two' })).toMatchObject({ verdict: 'PASS', attempts: 2 });
  expect(world.turns()[1].prompt).toMatch(/The install gate[^]*404/);
});

test("a package's install script that cannot reach its download does not stop the project", async ({ world }) => {
  await npmRegistry(world, { one: { scripts: { postinstall: 'echo getaddrinfo ENOTFOUND example.invalid; exit 1' } } });
  const repo = await installed(
    world,
    { ...FILES, 'package.json': { ...APP, allowScripts: { one: true } } },
    'npm install --ignore-scripts',
  );
  expect(await world.run('t', { repo, prompt: 'run: touch x' })).toMatchObject({
    verdict: 'PASS',
    not_verified: expect.arrayContaining([expect.stringContaining('install script failed')]),
  });
});

test('failed setup is BLOCKED before any model call, and a retry starts from the mended base', async ({ world }) => {
  const repo = world.repo({ '.intray.json': { setup: 'echo no luck; false', gates: 'true' } });
  expect(await world.run('t', { repo, prompt: 'run: touch x' })).toMatchObject({
    verdict: 'BLOCKED',
    reason: { code: 'setup_failed', message: expect.stringContaining('no luck') },
    attempts: 0,
  });
  expect(world.requests).toEqual([]);
  world.commit(repo, { '.intray.json': { gates: 'true' } });
  await world.cli(['retry', 't']);
  await world.drain();
  expect(world.outcome('t').verdict).toBe('PASS');
});

test.for<any>([
  [
    "a project's install script",
    { 'package.json': { scripts: { prepare: 'git config core.hooksPath .hooks && cp schema generated' } } },
    {},
  ],
  ["a task's setup", {}, { setup: 'cp schema generated' }],
])('what %s generates is made again from the commit', async ([, files, options], { world }) => {
  const repo = world.repo({ schema: 'good\n', ...files });
  const task = { repo, gates: 'grep good generated', max_repairs: 0, ...options };
  expect(await world.run('a', { ...task, prompt: 'run: cp generated seen' })).toMatchObject({
    verdict: 'PASS',
    files_modified: ['seen'],
  });
  expect((await world.run('b', { ...task, prompt: 'run: echo bad > schema' })).verdict).toBe('FAIL');
});

test("in a monorepo, a package's test sees the workspace's sibling and not the user's", async ({ world }) => {
  await npmRegistry(world);
  const files = {
    'package.json': { name: 'root', private: true, workspaces: ['packages/*'] },
    'packages/a/package.json': { name: 'a', version: '1.0.0' },
    'packages/a/index.js': 'module.exports = 1;\n',
    'packages/b/package.json': {
      name: 'b',
      version: '1.0.0',
      dependencies: { a: '1.0.0' },
      scripts: { test: `node -e "assert.equal(require('a'), 1)"` },
    },
  };
  const repo = await installed(world, files, 'npm install');
  expect(
    (await world.run('root', { repo, prompt: 'run: echo "module.exports = 2" > packages/a/index.js', max_repairs: 0 }))
      .reason.code,
  ).toBe('gates_failed');
  expect(await world.run('inside', { repo: join(repo, 'packages/b'), prompt: 'run: touch x' })).toMatchObject({
    verdict: 'PASS',
    files_modified: ['packages/b/x'],
    gates: { results: [{ command: 'npm run test --workspace=./packages/b --if-present', cwd: '../..' }] },
  });
});

test("options come from the task, then the config's repos, then .intray.json at the base, then the defaults", async ({
  quick,
}) => {
  const [plain, described, listed] = [
    {},
    { '.intray.json': '{"Gates": "echo project",}' },
    { '.intray.json': { gates: 'echo project' } },
  ].map((files, index) => quick.repo(files, `user/r${index}`));
  quick.write(join(described, '.intray.json'), { gates: 'echo uncommitted' });
  quick.configure({
    codex_bin: INSTANT_CODEX,
    defaults: { gates: 'echo defaults' },
    repos: { '~/r2': { gates: 'echo repos' } },
  });
  await quick.run('t', [
    ...[plain, described, listed].map((repo) => ({ repo, prompt: 'Go' })),
    { repo: listed, prompt: 'Go', gates: 'echo task' },
  ]);
  expect(['t', 't-2', 't-3', 't-4'].map((id) => quick.outcome(id).gates.results[0].output)).toEqual([
    'defaults',
    'project',
    'repos',
    'task',
  ]);
});

test('the base is the branch checked out at acceptance, a ref, or the working tree', async ({ quick }) => {
  const repo = quick.repo();
  await quick.cli(['add', '-'], { input: JSON.stringify(simple(repo, { id: 'early' })) });
  const tip = quick.commit(repo, { later: '' });
  quick.git(repo, 'checkout', '-qb', 'other', 'HEAD~1');
  quick.write(join(repo, 'draft.txt'), 'uncommitted');
  const status = quick.git(repo, 'status', '--porcelain');
  await quick.run('t', [
    simple(repo, { base: 'working-tree', gates: 'test -e draft.txt' }),
    simple(repo, { base: 'nowhere' }),
  ]);
  expect(quick.outcome('early').base_commit).toBe(tip);
  expect(quick.outcome('t')).toMatchObject({ verdict: 'PASS', files_modified: ['t.txt'] });
  expect([quick.outcome('t-2').reason.code, quick.git(repo, 'status', '--porcelain')]).toEqual([
    'base_not_found',
    status,
  ]);
});

test('a copied file is never committed, even when the model stops ignoring it', async ({ quick }) => {
  const repo = quick.repo(MATH);
  quick.write(join(repo, '.env'), 'A=1');
  const report = await quick.run(
    't',
    simple(repo, { copy: '.env', prompt: "run: echo '!.env' > .gitignore; echo B=2 > .env", gates: 'grep A=1 .env' }),
  );
  expect(report).toMatchObject({ verdict: 'PASS', files_modified: ['.gitignore'] });
});

test.for([true, false])(
  'in place (git: %s), tasks edit the folder one at a time, and the patch undoes each',
  async (hasGit, { world }) => {
    const folder = hasGit ? world.repo({ 'log.txt': '' }) : world.path('plain');
    world.write(join(folder, 'log.txt'), 'mine\n');
    const task = {
      repo: folder,
      workspace: 'in_place',
      prompt: 'run: echo $INTRAY_TASK_ID >> log.txt',
      gates: 'touch litter; grep mine log.txt',
    };
    await world.run('t', [task, task]);
    expect([world.outcome('t').verdict, world.outcome('t-2').diffstat]).toEqual([
      'PASS',
      { files: 1, insertions: 1, deletions: 0 },
    ]);
    expect(fs.readdirSync(folder).filter((name) => !hasGit || name !== '.git')).toEqual(['log.txt']);
    for (const id of ['t-2', 't']) world.git(folder, 'apply', '-R', join(world.home, 'outbox', id, 'changes.patch'));
    expect(fs.readFileSync(join(folder, 'log.txt'), 'utf8')).toBe('mine\n');
  },
);

test("a submodule's files are there, or the task is BLOCKED before any model call; edits inside one are kept aside", async ({
  world,
}) => {
  const repo = world.repo();
  world.git(
    repo,
    '-c',
    'protocol.file.allow=always',
    'submodule',
    'add',
    '-q',
    world.repo({ 'data.txt': 'inside\n' }, 'library'),
    'lib',
  );
  world.commit(repo, {});
  const task = simple(repo, { gates: 'grep inside lib/data.txt' });
  expect(await world.run('a', task)).toMatchObject({ verdict: 'PASS', files_modified: ['a.txt'] });
  expect((await world.run('b', { ...task, prompt: 'run: echo edit >> lib/data.txt' })).reason.code).toBe(
    'submodule_edited',
  );
  expect(fs.readFileSync(join(world.home, 'state/b/attempt-0/submodule-1.patch'), 'utf8')).toContain('+edit');
  world.git(repo, 'submodule', 'deinit', '-f', 'lib');
  expect(await world.run('c', task)).toMatchObject({
    verdict: 'BLOCKED',
    attempts: 0,
    summary: expect.stringContaining('submodule update --init'),
  });
});

test('a repository that the model makes inside the workspace is committed as files', async ({ world }) => {
  world.script({ execute: [[{ shell: 'git init -q made && echo x > made/file' }, { say: DONE }]] });
  expect((await world.run('t', simple(world.repo()))).files_modified).toEqual(['made/file']);
});

test('LFS without its filter is BLOCKED before any model call', async ({ quick }) => {
  const env = { GIT_CONFIG_NOSYSTEM: '1' };
  expect(await quick.run('t', simple(quick.repo({ '.gitattributes': '*.bin filter=lfs\n' })), { env })).toMatchObject({
    attempts: 0,
    summary: expect.stringContaining('git lfs install'),
  });
});

test('a copied folder brings only what the commit does not have', async ({ quick }) => {
  const repo = quick.repo({ '.gitignore': '*.env\n', 'config/app.txt': 'good\n' });
  quick.write(join(repo, 'config/local.env'), 'A=1');
  quick.write(join(repo, 'config/app.txt'), 'good, and uncommitted\n');
  const task = simple(repo, {
    copy: 'config',
    gates: 'grep A=1 config/local.env && grep good config/app.txt',
    max_repairs: 0,
  });
  expect(await quick.run('a', { ...task, prompt: 'run: touch config/new.txt' })).toMatchObject({
    verdict: 'PASS',
    files_modified: ['config/new.txt'],
  });
  expect((await quick.run('b', { ...task, prompt: 'run: echo bad > config/app.txt' })).verdict).toBe('FAIL');
});

test('a dependency that is taken out is gone for the gates; the lockfile follows its manifest into the scope', async ({
  quick,
}) => {
  await npmRegistry(quick);
  const repo = await installed(quick, FILES, 'npm install');
  const needing = (dependencies) => ({
    repo,
    prompt: `run: ${writing({ 'package.json': { ...APP, dependencies } })}`,
    scope: { allow: 'package.json' },
    max_repairs: 0,
  });
  expect((await quick.run('a', needing({}))).gates.results[0].output).toContain("Cannot find module 'one'");
  expect(await quick.run('b', needing({ one: '1.0.0', two: '1.0.0' }))).toMatchObject({
    verdict: 'PASS',
    files_modified: ['package-lock.json', 'package.json'],
  });
});

test('a lockfile that the installer would rewrite anyway stays out of a change that does not need it', async ({
  quick,
}) => {
  await npmRegistry(quick);
  const repo = await installed(quick, FILES, 'npm install');
  const lock = JSON.parse(fs.readFileSync(join(repo, 'package-lock.json'), 'utf8'));
  lock.packages['node_modules/one'].peer = true;
  quick.commit(repo, { 'package-lock.json': lock, 'examples/package.json': {} });
  expect(await quick.run('t', { repo, prompt: 'run: rm examples/package.json' })).toMatchObject({
    verdict: 'PASS',
    files_modified: ['examples/package.json'],
  });
  expect(fs.readFileSync(join(quick.home, 'state/t/attempt-0/setup.log'), 'utf8')).not.toContain('store-dir');
});

test('work in a folder that the base does not have yet is kept', async ({ quick }) => {
  const repo = quick.repo();
  fs.mkdirSync(join(repo, 'new/feature'), { recursive: true });
  const report = await quick.run(
    't',
    simple(join(repo, 'new/feature'), { setup: 'mkdir node_modules', gates: 'test -d node_modules' }),
  );
  expect(report).toMatchObject({ verdict: 'PASS', files_modified: ['new/feature/t.txt'] });
});

test.runIf(process.platform === 'linux')(
  "the repository's settings for its own disk do not apply to the workspace",
  async ({ quick }) => {
    const repo = quick.repo({ 'Name.txt': 'text', go: 'true' });
    quick.git(repo, 'config', 'core.fileMode', 'false');
    quick.git(repo, 'config', 'core.ignoreCase', 'true');
    await quick.run('t', simple(repo, { prompt: 'run: mv Name.txt name.txt; chmod +x go' }));
    expect(quick.git(repo, 'ls-tree', '--format=%(objectmode) %(path)', 'intray/t')).toBe('100755 go\n100644 name.txt');
  },
);

test('a file that git refuses is kept aside, and the rest is committed', async ({ quick }) => {
  const repo = quick.repo({ '.gitattributes': '*.rc working-tree-encoding=UTF-16\n' });
  const outcome = await quick.run('t', simple(repo, { prompt: 'run: echo plain > bad.rc; touch a z' }));
  expect(outcome).toMatchObject({
    verdict: 'BLOCKED',
    reason: { message: expect.stringContaining('bad.rc') },
    files_modified: ['a', 'z'],
  });
  expect(fs.readFileSync(join(quick.home, 'state/t/attempt-0/uncommitted/bad.rc'), 'utf8')).toBe('plain\n');
});

test("a prompt's first line that is too long for the commit's subject is whole in its body", async ({ quick }) => {
  const repo = quick.repo();
  const line = `Rename ${'the thing and '.repeat(8)}its tests`;
  await quick.run('t', simple(repo, { prompt: `${line}\nrun: touch done` }));
  expect(quick.git(repo, 'log', '-1', '--format=%B', 'intray/t')).toBe(
    `${line.slice(0, 71)}…\n\n${line}\n\nIntray-Task: t`,
  );
});
