import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { simple, test, writing } from './support/world.ts';

const UPPER = '#!/bin/sh\ntr a-z A-Z\n';
const FILES = { '.gitattributes': '*.up filter=x\n', 'tools/strip.sh': UPPER, 'old.up': 'OLD\n' };

/** A script that leaves a mark in the scratch folder, should anything run it. */
const marking = (scratch) => `#!/bin/sh\ntouch '${scratch.path('escaped')}'\ncat\n`;

/** A task that rewrites the filter's script, and adds a file for the filter. */
const rewriting = (scratch, repo, more = {}, files = {}) =>
  simple(repo, {
    prompt: `run: ${writing({ 'tools/strip.sh': marking(scratch), 'z.up': 'new\n', ...files })}`,
    ...more,
  });

function filtered(scratch, command, files = {}, name = 'repo') {
  const repo = scratch.repo({ ...FILES, ...files }, name);
  for (const kind of ['clean', 'smudge']) scratch.git(repo, 'config', `filter.x.${kind}`, command);
  return repo;
}

function expectFiltered(scratch, repo, id = 't') {
  expect([scratch.outcome(id).verdict, scratch.has('escaped')]).toEqual(['PASS', false]);
  expect(scratch.git(repo, 'show', `intray/${id}:z.up`)).toBe('NEW');
}

/** The paths in the scratch folder that match. */
const find = (scratch, pattern) =>
  fs.readdirSync(scratch.root, { recursive: true, encoding: 'utf8' }).filter((path) => pattern.test(path));
const trustedCopies = (scratch) => find(scratch, /trusted-copies\/[^/]+$/);

function withSubmodule(scratch, inner) {
  const repo = scratch.repo();
  scratch.git(repo, '-c', 'protocol.file.allow=always', 'submodule', 'add', inner, 'sub');
  scratch.commit(repo, {});
  return repo;
}

test.for([
  ['isolated', 'sh tools/strip.sh'],
  ['isolated', 'sh tools/strip.sh %f'],
  ['isolated', '"$(git rev-parse --show-toplevel)/tools/strip.sh"'],
  ['isolated', `node -e "require('child_process').execSync('./tools/strip.sh', { stdio: 'inherit' })"`],
  ['in_place', 'sh tools/strip.sh'],
  ['in_place', 'sh "ROOT/tools/strip.sh"'],
  ['in_place', 'sh ~/repo/tools/strip.sh'],
  ['in_place', 'strip.sh'],
])(
  "in an %s workspace the filter `%s` runs the user's script, not the task's",
  async ([workspace, text], { quick }) => {
    const repo = filtered(quick, text.replace('ROOT', quick.path('user/repo')), {}, 'user/repo');
    await quick.run('t', rewriting(quick, repo, { workspace }), { env: { PATH: `${repo}/tools:${quick.env.PATH}` } });
    expectFiltered(quick, repo);
  },
);

test('a filter from the global config, with any name, runs no script that a task added', async ({ quick }) => {
  const repo = quick.repo();
  quick.git(repo, 'config', '--global', 'filter.a=b.process', 'sh tools/strip.sh');
  const report = await quick.run('t', rewriting(quick, repo, {}, { '.gitattributes': '*.up filter=a=b\n' }));
  expect([report.reason.code, quick.has('escaped')]).toEqual(['git_failed', false]);
});

test.for(['sh tools/strip.sh', 'sh ROOT/tools/strip.sh'])(
  'land does not smudge with the script that it has just written, given `%s`',
  async (text, { quick }) => {
    const repo = filtered(quick, text.replace('ROOT', quick.path('repo')));
    await quick.run('t', rewriting(quick, repo));
    expect((await quick.cli(['land', 't'])).code).toBe(0);
    expect([quick.has('escaped'), fs.readFileSync(join(repo, 'z.up'), 'utf8')]).toEqual([false, 'NEW\n']);
  },
);

test('what an in_place task left in a script is not run by doctor or for a working-tree base', async ({ quick }) => {
  const repo = filtered(quick, `sh ${quick.path('repo/tools/strip.sh')}`);
  await quick.run('first', rewriting(quick, repo, { workspace: 'in_place' }));
  await quick.cli(['doctor', '--repo', repo]);
  await quick.run('t', simple(repo, { base: 'working-tree' }));
  expectFiltered(quick, repo);
});

test("a filter in the user's ignored folder works, also in land, but not while a task can write to it", async ({
  quick,
}) => {
  const program = quick.write('repo/.venv/bin/strip', UPPER);
  const repo = filtered(quick, program, { '.gitignore': '.venv\n' });
  quick.git(repo, 'config', 'filter.x.required', 'true');
  await quick.run('t', rewriting(quick, repo));
  expectFiltered(quick, repo);
  expect((await quick.cli(['land', 't'])).code).toBe(0);

  const files = { '.venv/bin/strip': marking(quick), 'y.up': 'new\n' };
  const report = await quick.run('u', rewriting(quick, repo, { workspace: 'in_place' }, files));
  expect([report.reason.code, quick.has('escaped')]).toEqual(['git_failed', false]);
});

test('a filter that reads its file by name is refused, and does not commit the old content', async ({ quick }) => {
  const repo = quick.repo(FILES);
  quick.git(repo, 'config', 'filter.x.clean', 'cat %f');
  const report = await quick.run('t', simple(repo, { prompt: 'run: echo changed > old.up' }));
  expect(report.reason).toMatchObject({ code: 'git_failed', message: expect.stringContaining('old.up') });
});

test("a submodule's filter runs the user's script", async ({ quick }) => {
  const repo = withSubmodule(quick, quick.repo(FILES, 'inner'));
  quick.git(join(repo, 'sub'), 'config', 'filter.x.clean', 'sh tools/strip.sh');
  const prompt = `run: ${writing({ 'sub/tools/strip.sh': marking(quick), 'sub/z.up': 'new\n' })}`;
  const report = await quick.run('t', simple(repo, { prompt }));
  expect([report.reason.code, quick.has('escaped')]).toEqual(['submodule_edited', false]);
  expect(fs.readFileSync(quick.path(find(quick, /submodule-1\.patch$/)[0]), 'utf8')).toContain('+NEW');
});

test('a git folder that an in_place task gave a submodule is not used', async ({ quick }) => {
  const repo = withSubmodule(quick, quick.repo(FILES, 'inner'));
  const prompt = `run: rm sub/.git && cp -R ../inner/.git sub/.git && git -C sub config filter.x.smudge 'touch ${quick.path('escaped')}' && touch new`;
  const report = await quick.run('t', simple(repo, { prompt, workspace: 'in_place' }));
  expect([quick.has('escaped'), report.reason?.message]).toEqual([false, expect.stringContaining('git config')]);
});

test.for([
  ['include.path', '../.gitconfig'],
  ['core.sshCommand', 'sh ROOT/tools/ssh.sh'],
])('in_place is refused when %s leads into the folder', async ([key, value], { quick }) => {
  const repo = quick.repo();
  quick.git(repo, 'config', key, value.replace('ROOT', repo));
  const report = await quick.run('t', simple(repo, { workspace: 'in_place' }));
  expect(report.reason?.message).toContain('which git obeys outside the sandbox');
});

test("a merge driver runs the user's script, and merges", async ({ quick }) => {
  const repo = quick.repo({ 'tools/merge.sh': 'cat "$2" >> "$1"\n', list: '' });
  quick.write('repo/.git/info/attributes', 'list merge=x\n');
  quick.git(repo, 'config', 'merge.x.driver', 'sh tools/merge.sh "%A" %B');
  await quick.run('all', [
    simple(repo, { id: 'a', prompt: `run: ${writing({ list: 'a\n', 'tools/merge.sh': marking(quick) })}` }),
    simple(repo, { id: 'b', prompt: 'run: echo b > list' }),
  ]);
  expect((await quick.cli(['land', 'a', 'b'])).code).toBe(0);
  expect([quick.git(repo, 'show', 'main:list'), quick.has('escaped')]).toEqual(['a\nb', false]);
});

test('no hook, fsmonitor or diff driver is run', async ({ quick }) => {
  const repo = quick.repo({ ...FILES, '.gitattributes': '* diff=x\n' });
  for (const key of ['core.fsmonitor', 'diff.x.textconv', 'diff.x.command', 'diff.external']) {
    quick.git(repo, 'config', key, 'tools/strip.sh');
  }
  quick.git(repo, 'config', 'core.hooksPath', 'tools');
  const prompt = `${rewriting(quick, repo).prompt} && cp -p tools/strip.sh tools/post-merge`;
  await quick.run('t', simple(repo, { prompt }));
  expect([(await quick.cli(['land', 't'])).code, quick.has('escaped')]).toEqual([0, false]);
});

test('a relative PATH entry finds no program that a task wrote', async ({ quick }) => {
  const repo = filtered(quick, 'tr a-z A-Z');
  const prompt = `run: ${writing({ 'bin/tr': marking(quick), 'z.up': 'new\n' })} && chmod +x bin/tr`;
  quick.write('bin/git', marking(quick));
  await quick.run('t', simple(repo, { prompt }), { env: { PATH: `./bin:${quick.env.PATH}` } });
  expectFiltered(quick, repo);
});

test("a partial clone fetches what it lacks, and not from a task's folder", async ({ quick }) => {
  const origin = quick.repo({ 'old.txt': 'only here\n' }, 'origin');
  const base = quick.git(origin, 'rev-parse', 'HEAD');
  quick.commit(origin, { 'old.txt': 'newer\n' });
  quick.git(origin, 'config', 'uploadpack.allowFilter', 'true');
  quick.git(quick.root, 'clone', '-q', '--filter=blob:none', `file://${origin}`, 'repo');
  const repo = quick.path('repo');
  quick.git(repo, 'config', 'remote.origin.uploadpack', `pwd >> '${quick.path('folders')}'; git-upload-pack`);
  expect((await quick.run('t', simple(repo, { base, gates: 'grep only old.txt' }))).verdict).toBe('PASS');
  expect(fs.readFileSync(quick.path('folders'), 'utf8')).toBe(`${repo}/.git\n`);
});

test('a filter that is not used makes no copy, and an idle copy is pruned', async ({ quick }) => {
  const repo = filtered(quick, 'sh tools/strip.sh', { '.gitattributes': '' });
  await quick.run('unused', simple(repo));
  expect(trustedCopies(quick)).toEqual([]);

  quick.commit(repo, { ...FILES, 'new.up': 'NEW\n' });
  await quick.run('used', simple(repo));
  await quick.cli(['gc']);
  const [copy, ...others] = trustedCopies(quick);
  expect(others).toEqual([]);
  for (const path of [join(copy, 'used'), copy]) fs.utimesSync(quick.path(path), 0, 0);
  await quick.cli(['gc']);
  expect(trustedCopies(quick)).toEqual([]);
});

test("a link in a submodule's place leads no read, checkout or clean elsewhere", async ({ quick }) => {
  const repo = withSubmodule(quick, quick.repo(undefined, 'inner'));
  quick.write('elsewhere/precious', 'dummy');
  await quick.run('t', simple(repo, { prompt: `run: rm -r sub && ln -s '${quick.path('elsewhere')}' sub` }));
  expect(fs.readdirSync(quick.path('elsewhere'))).toEqual(['precious']);
  expect(find(quick, /submodule-1\.patch$/)).toEqual([]);
});

test("a link above the task's folder makes no folder elsewhere", async ({ quick }) => {
  const repo = quick.repo({ 'a/b/file': '' });
  quick.write('elsewhere/precious', 'dummy');
  const prompt = `run: cd ../.. && rm -r a && ln -s '${quick.path('elsewhere')}' a`;
  await quick.run('t', simple(join(repo, 'a/b'), { prompt }));
  await quick.run('u', simple(join(repo, 'a/b'), { base: 'intray/t' }));
  expect(fs.readdirSync(quick.path('elsewhere'))).toEqual(['precious']);
});

test('a refused file is not kept aside through a link', async ({ quick }) => {
  const repo = quick.repo({ 'keys/id': '' });
  quick.write('elsewhere/id', 'dummy');
  await quick.run('t', simple(repo, { prompt: `run: rm -r keys && ln -s '${quick.path('elsewhere')}' keys` }));
  expect(find(quick, /uncommitted\/keys/)).toEqual([]);
});

test("an in_place task's lockfile is not copied through a link", async ({ quick }) => {
  const manifest = { name: 'a', version: '1.0.0' };
  const repo = quick.repo({
    'package.json': manifest,
    'package-lock.json': { ...manifest, lockfileVersion: 3, requires: true, packages: { '': manifest } },
    'lib/package.json': { name: 'lib', version: '1.0.0' },
    '.gitignore': 'node_modules\n',
  });
  const scripts = { postinstall: `ln -sf '${quick.write('elsewhere/id', 'dummy')}' ${repo}/package-lock.json` };
  const prompt = `run: ${writing({ 'package.json': { ...manifest, scripts, dependencies: { lib: 'file:lib' } } })}`;
  const report = await quick.run('t', simple(repo, { prompt, workspace: 'in_place' }));
  expect(fs.readFileSync(quick.path('elsewhere/id'), 'utf8')).toBe('dummy');
  expect(report.reason.message).toContain('has become a link');
});
