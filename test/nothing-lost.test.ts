import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { expect, vi } from 'vitest';
import { INSTANT_CODEX, simple, test, writing } from './support/world.ts';

const NOBODY = 65534;
const read = (...path) => fs.readFileSync(join(...path), 'utf8');
const collectGarbage = (repo) =>
  `git -C '${repo}' reflog expire --expire=now --all; git -C '${repo}' gc -q --prune=now`;
const doing = (repo, work, more = {}) => simple(repo, { prompt: `run: ${work}`, ...more });
const inPlace = (repo, work, more = {}) => doing(repo, work, { workspace: 'in_place', ...more });
const attemptFile = (quick, path) => read(quick.home, 'state/t/attempt-0', path);
const filesOf = (quick, repo, commit) =>
  quick.git(repo, 'ls-tree', '-r', '--format=%(objectmode) %(path)', commit).split('\n');

function withSubmodule(quick) {
  const [repo, library] = [quick.repo(), quick.repo({ 'data.txt': 'inside\n' }, 'library')];
  quick.git(repo, '-c', 'protocol.file.allow=always', 'submodule', 'add', '-q', library, 'lib');
  quick.commit(repo, {});
  return repo;
}

/** Kills the agent once the executor has done `work`. The executor does nothing when it runs again. */
async function killAfter(quick, repo, work) {
  const mark = quick.path('edited');
  quick.drop('t', doing(repo, `test -e '${mark}' || { ${work}; touch '${mark}'; sleep 60; }`));
  const agent = quick.agent();
  await vi.waitUntil(() => quick.has('edited'), { timeout: 60_000 });
  await agent.stop('SIGKILL');
}

test.for([{ workspace: 'in_place' }, { base: 'working-tree' }])(
  "git gc in a turn keeps the user's uncommitted work (%o)",
  async (mode, { quick }) => {
    const repo = quick.repo();
    quick.write(join(repo, 'draft.txt'), 'mine\n');
    const report = await quick.run('t', doing(repo, `echo theirs > draft.txt; ${collectGarbage(repo)}`, mode));
    expect(report).toMatchObject({ verdict: 'PASS', files_modified: ['draft.txt'] });
    expect(quick.git(repo, 'show', `${report.base_commit}:draft.txt`)).toBe('mine');
    expect(quick.git(repo, 'branch', '--all', '--format=%(refname:short)')).toBe('intray/t\nmain');
  },
);

test('git gc in a turn keeps the merge of the dependencies', async ({ quick }) => {
  const repo = quick.repo();
  for (const id of ['a', 'b']) quick.drop(id, simple(repo));
  const report = await quick.run('t', doing(repo, `touch c; ${collectGarbage(repo)}`, { depends_on: ['a', 'b'] }));
  expect(filesOf(quick, repo, report.commit).join()).toBe('100644 README.md,100644 a.txt,100644 b.txt,100644 c');
});

test('every commit of a task outlives its branch, until retention_days have passed', async ({ quick }) => {
  const repo = quick.repo();
  const task = doing(repo, 'touch a', { gates: '! test -e a || test -e b', max_repairs: 0 });
  await quick.run('t', task);
  await quick.cli(['retry', 't', '--text', 'Go on.\nrun: touch b']);
  await quick.drain();
  const { commits } = quick.state('t').work;
  quick.git(repo, 'branch', '-m', 'intray/t', 'kept');
  quick.git(repo, 'branch', '-f', 'kept', 'main');
  await quick.cli(['gc']);
  execFileSync('sh', ['-c', collectGarbage(repo)], { env: quick.env });
  expect(commits.map((commit) => quick.git(repo, 'cat-file', '-t', commit))).toEqual(['commit', 'commit']);

  quick.configure({ retention_days: 0 });
  await quick.cli(['gc']);
  expect(quick.git(repo, 'for-each-ref', '--format=%(refname)')).toBe('refs/heads/kept\nrefs/heads/main');
});

test('edits that a dead agent had staged are committed, though git gc pruned them', async ({ quick }) => {
  const repo = quick.repo();
  await killAfter(quick, repo, `echo work > a; GIT_INDEX_FILE="$PWD/../index" git --git-dir='${repo}/.git' add a`);
  execFileSync('sh', ['-c', collectGarbage(repo)], { env: quick.env });
  await quick.drain();
  expect(quick.git(repo, 'show', 'intray/t:a')).toBe('work');
});

test("a dead agent's edits in a submodule are kept as a patch", async ({ quick }) => {
  await killAfter(quick, withSubmodule(quick), 'echo edited > lib/data.txt');
  await quick.drain();
  expect(quick.outcome('t').reason.code).toBe('submodule_edited');
  expect(attemptFile(quick, 'submodule-1.patch')).toContain('+edited');
});

const IGNORING = {
  '.gitignore': 'lib/\n.env*\ndist\nnode_modules\n*.log\n.cache\n__pycache__\ncoverage\n',
  'src/main.ts': 'export {};\n',
};

test('source-like files that an ignore rule covers are kept and named, and no output is', async ({ quick }) => {
  const output =
    'dist/a.js node_modules/x/index.js .cache/b.js src/__pycache__/c.pyc coverage/d.js lib/main.js lib/new.d.ts run.log';
  const files = {
    ...Object.fromEntries(output.split(' ').map((path) => [path, 'output\n'])),
    'src/lib/helper.js': 'helper\n',
    '.env.example': 'PORT=\n',
    'src/new.ts': 'export {};\n',
  };
  const report = await quick.run('t', doing(quick.repo(IGNORING), writing(files)));
  const named = report.findings.filter(({ kind }) => kind === 'ignored_file').map(({ file }) => file);
  expect([report.files_modified, named]).toEqual([['src/new.ts'], ['.env.example', 'src/lib/helper.js']]);
  expect(attemptFile(quick, 'ignored/src/lib/helper.js')).toBe('helper\n');
});

test('an ignored file is named even when it is all that the model wrote', async ({ quick }) => {
  const outcome = await quick.run('t', doing(quick.repo(IGNORING), 'echo A= > .env.example', { max_repairs: 0 }));
  expect(outcome).toMatchObject({ commit: null, findings: [{ kind: 'ignored_file', file: '.env.example' }] });
});

test('an ignored file that setup wrote is no doubt', async ({ quick }) => {
  const task = simple(quick.repo(IGNORING), { setup: writing({ 'src/lib/client.js': 'made\n' }) });
  expect((await quick.run('t', task)).findings.map(({ kind }) => kind)).not.toContain('ignored_file');
});

test("undo restores marked, deleted and new files, and spares the user's edits before and after", async ({ quick }) => {
  const repo = quick.repo({ skipped: 'a\n', assumed: 'a\n', gone: 'a\n', shared: '1\n2\n3\n4\n5\n', other: 'a\n' });
  quick.git(repo, 'update-index', '--skip-worktree', 'skipped');
  quick.git(repo, 'update-index', '--assume-unchanged', 'assumed');
  for (const name of ['skipped', 'assumed', 'gone']) quick.write(join(repo, name), 'mine\n');
  const work = 'echo x | tee skipped assumed new; rm gone; echo 6 >> shared';
  expect((await quick.run('t', inPlace(repo, work))).files_modified.join()).toBe('assumed,gone,new,shared,skipped');
  quick.write(join(repo, 'shared'), 'mine\n2\n3\n4\n5\n6\n');
  quick.write(join(repo, 'other'), 'mine\n');
  execFileSync('sh', ['-c', collectGarbage(repo)], { env: quick.env });

  await quick.json(['undo', 't']);
  const names = fs.readdirSync(repo).filter((name) => name !== '.git');
  expect(Object.fromEntries(names.map((name) => [name, read(repo, name)]))).toEqual({
    skipped: 'mine\n',
    assumed: 'mine\n',
    gone: 'mine\n',
    other: 'mine\n',
    shared: 'mine\n2\n3\n4\n5\n',
  });
  expect(quick.git(repo, 'ls-files', '-v', 'assumed', 'skipped')).toBe('h assumed\nS skipped');
  expect((await quick.json(['undo', 't'])).files).toEqual([]);
});

test('undo leaves a file that changed in a turn if the executor never named it, until --all', async ({ quick }) => {
  const repo = quick.repo({ 'a.txt': 'old\n', 'data.txt': 'old\n' });
  const event = { type: 'item.completed', item: { type: 'command_execution', command: 'echo new > ./a.txt' } };
  const userEdits = `echo mine > '${repo}/data.txt'`;
  const codex = `#!/bin/sh\n'${INSTANT_CODEX}' "$@" || exit\n[ "$1" = sandbox ] || echo '${JSON.stringify(event)}'\n`;
  quick.configure({ codex_bin: quick.write('codex', codex) });
  await quick.run('t', inPlace(repo, `${event.item.command}; ${userEdits}`));
  expect((await quick.cli(['undo', 't'])).stdout).toMatch(/Restored 1 file:\n {2}a.txt\nLeft alone.*\n {2}data.txt/);
  expect(read(repo, 'a.txt') + read(repo, 'data.txt')).toBe('old\nmine\n');
  expect((await quick.json(['undo', 't', '--all'])).files).toEqual(['data.txt']);
});

test('undo spares what the user edited between two turns', async ({ quick }) => {
  const repo = quick.repo({ list: '1\n2\n3\n4\n5\n' });
  await quick.run('t', inPlace(repo, 'echo 6 >> list', { gates: '! grep 6 list || grep 7 list', max_repairs: 0 }));
  quick.write(join(repo, 'list'), 'mine\n2\n3\n4\n5\n6\n');
  await quick.cli(['retry', 't', '--text', 'Go on.\nrun: echo 7 >> list']);
  await quick.drain();
  expect(quick.state('t').work.commits).toHaveLength(2);
  await quick.json(['undo', 't']);
  expect(read(repo, 'list')).toBe('mine\n2\n3\n4\n5\n');
});

test("undo changes nothing if the user's edit overlaps; --keep spares it, and the patch takes the undo back", async ({
  quick,
}) => {
  const folder = quick.path('plain');
  for (const name of ['a', 'b']) quick.write(join(folder, name), 'old\n');
  await quick.run('t', inPlace(folder, 'echo new | tee a b'));
  quick.write(join(folder, 'a'), 'mine\n');
  const both = () => read(folder, 'a') + read(folder, 'b');
  expect((await quick.cli(['undo', 't'])).stderr).toContain("later edits overlap the task's in a");
  const undo = (...more) => quick.json(['undo', 't', '--keep', 'a', ...more], { cwd: folder });
  expect([(await undo('--preview')).files, both()]).toEqual([['b'], 'mine\nnew\n']);
  const { patch } = await undo();
  expect(both()).toBe('mine\nold\n');
  quick.git(folder, 'apply', '-R', patch);
  expect(both()).toBe('mine\nnew\n');
});

test('in place, the files that a sparse checkout leaves out are not deleted', async ({ quick }) => {
  const repo = quick.repo({ 'in/a': 'a\n', 'out/b': 'b\n' });
  quick.git(repo, 'sparse-checkout', 'set', 'in');
  const report = await quick.run('t', inPlace(repo, 'echo new > in/a'));
  expect(filesOf(quick, repo, report.commit)).toEqual(['100644 in/a', '100644 out/b']);
});

test.for(['text', 'text eol=crlf', 'eol=lf'])(
  'a CRLF file committed before "%s" was set is a change only if it is edited',
  async (attributes, { quick }) => {
    const repo = quick.repo({ 'same.txt': 'a\r\nb\n', 'edited.txt': 'a\r\n' });
    quick.write(join(repo, '.gitattributes'), `*.txt ${attributes}\n`);
    quick.git(repo, 'add', '.gitattributes');
    quick.git(repo, 'commit', '-qm', 'Attributes');
    const report = await quick.run('t', doing(repo, String.raw`touch same.txt; printf 'b\r\n' >> edited.txt`));
    expect(report.files_modified).toEqual(['edited.txt']);
  },
);

test.for(['isolated', 'in_place'])(
  'a file that becomes a folder, and a folder that becomes a link or a file, are committed (%s)',
  async (workspace, { quick }) => {
    const repo = quick.repo({ file: 'a\n', 'linked/a': 'a\n', 'flat/a': 'a\n' });
    const work = 'rm -r file linked flat; mkdir file; echo b > file/a; ln -s file linked; touch flat';
    const report = await quick.run('t', doing(repo, work, { workspace }));
    expect(filesOf(quick, repo, report.commit)).toEqual(['100644 file/a', '100644 flat', '120000 linked']);
  },
);

test('a new file or folder of mode 000 is committed', async ({ quick }) => {
  const repo = quick.repo();
  quick.drop('t', doing(repo, 'mkdir shut; echo a > shut/a; chmod 0 shut'));
  quick.drop('u', doing(repo, 'echo b > b; chmod 0 b'));
  // Root can read anything.
  const uid = process.getuid?.() === 0 ? NOBODY : undefined;
  if (uid) execFileSync('chown', ['-R', `${uid}:${uid}`, quick.root, quick.codexHome]);
  await quick.drain({ uid });
  expect(['t', 'u'].map((id) => quick.outcome(id).files_modified)).toEqual([['shut/a'], ['b']]);
});

test('a file whose name git forbids is kept and named', async ({ quick }) => {
  const outcome = await quick.run('t', doing(quick.repo(), 'touch a; echo work > git~1'));
  expect(outcome).toMatchObject({ verdict: 'BLOCKED', files_modified: ['a'] });
  expect([outcome.reason.message, attemptFile(quick, 'uncommitted/git~1')]).toEqual([
    expect.stringContaining('git~1'),
    'work\n',
  ]);
});

test.for(['"$PWD"', '"${PWD%/tree}"', '"${PWD%/*/*/tree}"'])(
  'a workspace that vanishes in a turn (%s) is BLOCKED, and a retry starts again',
  async (folder, { quick }) => {
    const mark = quick.path('removed');
    const work = `touch a; test -e '${mark}' || { touch '${mark}'; mv ${folder} '${quick.path('trash')}'; }`;
    const outcome = await quick.run('t', doing(quick.repo(), work));
    expect(outcome).toMatchObject({ verdict: 'BLOCKED', reason: { code: 'workspace_lost' } });
    await quick.cli(['retry', 't', '--text', 'Go on.\nrun: touch a']);
    await quick.drain();
    expect(quick.outcome('t').verdict).toBe('PASS');
  },
);

test('what is left of a workspace is kept whole, also where an earlier copy has links', async ({ quick }) => {
  const earlier = join(quick.home, 'state/t/attempt-0/uncommitted');
  quick.write('elsewhere/mine', '');
  const work = [
    `ln -s README.md same; ln -s README.md file; ln -s '${quick.path('elsewhere')}' folder; echo first > link`,
    // An agent that died just after its copy would have left this.
    `cp -RP . '${earlier}'`,
    'rm file folder link; echo second > file; mkdir folder; echo inner > folder/a; ln -s file link',
    'rm ../index',
  ];
  const { reason } = await quick.run('t', doing(quick.repo(), work.join('; ')));
  expect(reason.code).toBe('workspace_lost');
  const kept = /What was left of it is in (.*)/.exec(reason.message)![1];
  expect([read(kept, 'file'), read(kept, 'folder/a')]).toEqual(['second\n', 'inner\n']);
  expect(['same', 'link'].map((name) => fs.readlinkSync(join(kept, name)))).toEqual(['README.md', 'file']);
  expect([read(earlier, 'link'), fs.readdirSync(quick.path('elsewhere'))]).toEqual(['first\n', ['mine']]);
});

test('a repository that vanishes in a turn is BLOCKED with the place of the edits, which a retry commits', async ({
  quick,
}) => {
  const [repo, moved] = [quick.repo(), quick.path('moved')];
  const { verdict, reason } = await quick.run(
    't',
    doing(repo, `test -e a || { echo work > a; mv '${repo}' '${moved}'; }`),
  );
  expect([verdict, reason.code, fs.existsSync(repo)]).toEqual(['BLOCKED', 'repo_missing', false]);
  expect(read(/Its edits are in (.*)/.exec(reason.message)?.[1], 'a')).toBe('work\n');
  fs.renameSync(moved, repo);
  await quick.cli(['retry', 't', '--text', 'Go on.\nrun: true']);
  await quick.drain();
  expect(quick.git(repo, 'show', 'intray/t:a')).toBe('work');
});
