import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { INSTANT_CODEX, simple, test } from './support/world.ts';

/** Runs an in-place task that does `work`, in a repository of `files` where the user has done `before`. */
async function afterTask(quick, files, before, work, more = {}) {
  const repo = quick.repo(files);
  const sh = (command) => execFileSync('sh', ['-c', command], { cwd: repo, env: quick.env, encoding: 'utf8' });
  sh(before);
  const outcome = await quick.run('t', simple(repo, { prompt: `run: ${work}`, workspace: 'in_place', ...more }));
  return { repo, sh, outcome, undo: () => quick.cli(['undo', 't']) };
}

test('undo changes nothing while an ignored file is in the way', async ({ quick }) => {
  const files = { a: 'a\n', z: 'z\n', '.gitignore': '*.db\n' };
  const { sh, undo } = await afterTask(quick, files, 'echo mine >> z', 'rm a; mkdir a; echo x > a/x; echo task >> z');
  sh('echo db > a/my.db');
  expect((await undo()).stderr).toContain('it would overwrite a/my.db');
  expect(sh('cat a/x a/my.db z; rm a/my.db')).toBe('x\ndb\nz\nmine\ntask\n');
  const { backup } = await quick.json(['undo', 't']);
  expect(sh(`cat a z '${backup}/a/x'`)).toBe('a\nz\nmine\nx\n');
  expect(sh('git for-each-ref')).toContain('t@undo-');
});

test.skipIf(process.getuid?.() === 0)('undo puts everything back when a write fails', async ({ quick }) => {
  const { sh, undo } = await afterTask(quick, { a: 'a\n', 'z/b': 'b\n' }, 'true', 'echo x | tee a z/b');
  sh('chmod 555 z');
  expect((await undo()).stderr).toContain('Nothing was undone');
  expect(sh('chmod 755 z; cat a z/b')).toBe('x\nx\n');
});

test('what was ignored stays out of the commit and the undo when the rules change', async ({ quick }) => {
  const before = 'echo A=1 > .env; mkdir -p data logs/old; echo rows > data/db.csv; echo log > logs/old/a.log';
  const work = 'echo dist > .gitignore; echo new | tee logs/README logs/old/README';
  const { sh, outcome, undo } = await afterTask(quick, { '.gitignore': '.env\ndata/\n*.log\n' }, before, work);
  expect(outcome.files_modified).toEqual(['.gitignore', 'logs/README', 'logs/old/README']);
  await quick.cli(['retry', 't', '--text', 'Go on.\nrun: echo B=2 >> .env; echo b > b']);
  await quick.drain();
  expect(quick.outcome('t').files_modified).toEqual(['.gitignore', 'b', 'logs/README', 'logs/old/README']);
  await undo();
  expect(sh('git status --short; cat .env data/db.csv logs/old/a.log')).toBe('A=1\nB=2\nrows\nlog\n');
});

test('undo keeps and names an ignored file that the task renamed', async ({ quick }) => {
  const { sh, undo } = await afterTask(quick, { '.gitignore': '.env\n' }, 'echo A=1 > .env', 'mv .env settings.txt');
  expect((await undo()).stdout).toMatch(/Gone.*\n {2}.env\n.*only copy:\n {2}settings.txt/);
  expect(sh('cat settings.txt')).toBe('A=1\n');
});

test('a file that the task newly ignores has not changed', async ({ quick }) => {
  const { sh, outcome, undo } = await afterTask(quick, { a: 'a\n' }, 'echo mine > notes', 'echo notes > .gitignore');
  expect(outcome.files_modified).toEqual(['.gitignore']);
  await undo();
  expect(sh('git status --short; cat notes')).toBe('?? notes\nmine\n');
});

test('undo restores line endings and modes', async ({ quick }) => {
  const before = String.raw`printf 'one\r\ntwo\n' | tee edited > deleted; chmod 600 edited deleted`;
  const work = 'echo three >> edited; rm deleted';
  const { repo, sh, undo } = await afterTask(quick, { '.gitattributes': '* text=auto\n' }, before, work);
  await undo();
  for (const name of ['edited', 'deleted']) {
    expect([sh(`cat ${name}`), fs.statSync(join(repo, name)).mode & 0o777]).toEqual(['one\r\ntwo\n', 0o600]);
  }
});

test.for(['echo 2 > src/index.js', 'cd src && echo 2 > index.js'])(
  'undo leaves a file of the same name in another folder after: %s',
  async (command, { quick }) => {
    const event = JSON.stringify({ type: 'item.completed', item: { type: 'command_execution', command } });
    const codex = `#!/bin/sh\n'${INSTANT_CODEX}' "$@" || exit\n[ "$1" = sandbox ] || echo '${event}'\n`;
    quick.configure({ codex_bin: quick.write('codex', codex) });
    const files = { 'src/index.js': '1\n', 'lib/index.js': '1\n' };
    await afterTask(quick, files, 'true', `echo mine > lib/index.js; ${command}`);
    expect(await quick.json(['undo', 't'])).toMatchObject({ files: ['src/index.js'], left: ['lib/index.js'] });
  },
);

test('a second undo says so, and spares the same edits made again', async ({ quick }) => {
  const work = 'echo 2 >> a; echo n > n';
  const { sh, undo } = await afterTask(quick, { a: '1\n' }, 'true', work);
  await undo();
  sh(work);
  expect((await undo()).stdout).toContain('already undone');
  expect(sh('cat a n')).toBe('1\n2\nn\n');
});

test('edits in a nested repository are reported and undone, and its ignored files stay out', async ({ quick }) => {
  const before = 'git init -q lib; cd lib; echo v1 | tee f g .env; echo .env > .gitignore; git add .';
  const work = 'echo broken > lib/f; rm lib/g lib/.gitignore';
  const { repo, sh, outcome, undo } = await afterTask(quick, { a: 'a\n' }, before, work);
  expect(outcome.files_modified).toEqual(['lib/.gitignore', 'lib/f', 'lib/g']);
  expect(quick.git(repo, 'ls-tree', '-r', '--name-only', outcome.commit)).toBe('a\nlib/f');
  await undo();
  expect(sh('cd lib; git diff --name-only; cat f g .env')).toBe('v1\nv1\nv1\n');
});
