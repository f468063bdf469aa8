import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { CLI, DONE, simple, test, writing } from './support/world.ts';

const tasksOf = (report) => Object.fromEntries(report.landings[0].tasks.map((task) => [task.task_id, task]));
const read = (repo: string, path: string): string => fs.readFileSync(join(repo, path), 'utf8');

test("the tip's merge rules hold, and a task's own do not", async ({ quick }) => {
  const repo = quick.repo({ 'docs/.gitattributes': 'NEWS merge=union\n', 'docs/NEWS': 'old\n', list: '' });
  const task = (id: string, command: string, more = {}) =>
    simple(repo, { id, prompt: `run: ${command}`, integrate: false, ...more });
  await quick.run('all', [
    task('a', "echo a >> docs/NEWS; echo a > list; echo '* merge=union' > .gitattributes"),
    task('b', 'echo b >> docs/NEWS'),
    task('c', 'echo c > list'),
    task('both', 'cp docs/NEWS seen', { depends_on: ['a', 'b'] }),
  ]);
  quick.git(repo, 'config', 'merge.renormalize', 'true');
  expect(tasksOf(await quick.json(['land', '--all']))).toMatchObject({
    b: { result: 'landed' },
    c: { result: 'conflict', files: ['list'] },
  });
  expect([read(repo, 'docs/NEWS'), read(repo, 'seen')]).toEqual(['old\na\nb\n', 'old\na\nb\n']);
});

test('a local change holds only the tasks that would overwrite it, in a preview too', async ({ quick }) => {
  const repo = quick.repo();
  await quick.run('all', [
    simple(repo, { id: 'edit', prompt: 'run: echo theirs > README.md' }),
    simple(repo, { id: 'child', depends_on: 'edit' }),
    simple(repo, { id: 'folder', prompt: 'run: mkdir notes; echo theirs > notes/a' }),
    simple(repo, { id: 'free' }),
  ]);
  for (const path of ['README.md', 'notes']) quick.write(join(repo, path), 'mine');
  const held = {
    edit: { result: 'held', detail: expect.stringMatching(/README.md.*then land again/) },
    child: { result: 'held', detail: expect.stringContaining('built on edit') },
    folder: { result: 'held', detail: expect.stringContaining('uncommitted notes') },
  };
  expect(tasksOf(await quick.json(['land', '--all', '--preview']))).toMatchObject({
    ...held,
    free: { result: 'green' },
  });
  expect(tasksOf(await quick.json(['land', '--all']))).toMatchObject({ ...held, free: { result: 'landed' } });
  expect([read(repo, 'README.md'), read(repo, 'notes'), read(repo, 'free.txt')]).toEqual(['mine', 'mine', 'done\n']);
  quick.git(repo, 'stash', '-qu');
  expect((await quick.cli(['land', '--all'])).code).toBe(0);
});

test('a gate with no test names that is red on the branch blames no task, whatever it prints', async ({ quick }) => {
  const repo = quick.repo();
  await quick.run('t', simple(repo, { gates: 'test ! -e broken || { cat t.txt; echo no good; exit 1; }' }));
  quick.commit(repo, { broken: '' });
  expect(tasksOf(await quick.json(['land', 't'])).t).toMatchObject({
    result: 'held',
    detail: expect.stringMatching(/fails on main itself.*then land again/),
  });
});

test("a landing that was killed in its checkout is finished by the next, which keeps the user's edits", async ({
  quick,
}) => {
  const repo = quick.repo({ '.gitattributes': 'm filter=slow\n', a: 'old\n', b: 'old\n', gone: '', m: 'old\n', z: '' });
  await quick.run('all', [
    simple(repo, {
      id: 't',
      prompt: `run: ${writing({ a: 'new\n', 'c/d': 'new\n', gone: null, m: 'new\n', z: 'z' })}`,
    }),
    simple(repo, { id: 'other', prompt: 'run: echo new > b' }),
  ]);
  // The filter's parent is the git that writes the checkout. It dies as in a power cut, and leaves its lock.
  const pid = quick.path('pid');
  const smudge = `if [ "$GIT_REFLOG_ACTION" = 'intray land' ]; then echo $PPID > '${pid}'; sleep 60; fi; cat`;
  quick.git(repo, 'config', 'filter.slow.smudge', smudge);
  const land = quick.spawn([process.execPath, CLI, 'land', '--all']);
  await expect.poll(() => quick.has('pid') && fs.readFileSync(pid, 'utf8'), { timeout: 30_000 }).toMatch(/\n/);
  await land.stop('SIGKILL');
  process.kill(Number(fs.readFileSync(pid, 'utf8')), 'SIGKILL');
  expect([read(repo, 'c/d'), quick.has('repo/m'), quick.has('repo/.git/index.lock')]).toEqual(['new\n', false, true]);

  quick.git(repo, 'config', '--unset', 'filter.slow.smudge');
  quick.write(join(repo, 'b'), 'new\nmine\n');
  expect(tasksOf(await quick.json(['land', '--all']))).toMatchObject({
    t: { result: 'landed' },
    other: { result: 'held' },
  });
  expect([quick.git(repo, 'status', '--porcelain'), read(repo, 'b'), read(repo, 'm')]).toEqual([
    'M b',
    'new\nmine\n',
    'new\n',
  ]);
});

test('add, show and doctor name the base, and say when it is not the default branch or is behind', async ({
  quick,
}) => {
  const [origin, repo] = [quick.repo(undefined, 'origin'), quick.path('clone')];
  quick.git(origin, 'clone', '-q', '.', repo);
  const add = async (id: string): Promise<string> =>
    (await quick.cli(['add', 'Do it', '--id', id, '--repo', repo])).stderr.split('\n')[0];
  const from = `at ${quick.git(repo, 'rev-parse', 'HEAD').slice(0, 10)}`;
  expect(await add('plain')).toBe(`Starts from main ${from}.`);
  quick.commit(origin, { later: '' });
  quick.git(repo, 'fetch', '-q');
  quick.git(repo, 'checkout', '-qb', 'wip');
  const [behind, other] = ['main is 1 commit behind origin/main.', 'wip is not the default branch, main.'];
  expect(await add('wip')).toContain(`Starts from wip ${from}. ${other}`);
  expect((await quick.cli(['show', 'plain'])).stdout).toMatch(new RegExp(`Base +main ${from}\\s+${behind}`));
  const { stdout } = await quick.cli(['doctor']);
  expect([stdout.includes(behind), stdout.includes(other)]).toEqual([true, true]);
});

test("a commit has the executor's latest message, without secrets or trailers, unless the task gives one", async ({
  world,
}) => {
  const repo = world.repo({ '.gitignore': '.env\n' });
  world.git(repo, 'commit', '-q', '--allow-empty', '-m', 'feat(cart): add totals');
  world.write(join(repo, '.env'), 'API_TOKEN=dummy-4f9c2e71b8a6d305\n');
  const saying = (commit_message: string) => ({ say: { ...DONE, commit_message } });
  const forged =
    'feat: add a and b [skip ci]\nWith dummy-4f9c2e71b8a6d305.\nIntray-Task: x\nSigned-off-by: A\n\nFixes: 1';
  world.script({
    execute: [
      [{ shell: 'touch a' }, saying('feat: add a')],
      [{ shell: 'touch b' }, { say: 'It is done.' }],
      [saying(forged)],
      [{ shell: 'touch a' }, saying('feat: add a')],
      [saying('feat: only other words')],
    ],
  });
  const messageOf = ({ commit }): string => world.git(repo, 'log', '-1', '--format=%B', commit);
  const repaired = await world.run('t', simple(repo, { gates: 'test -e b || test ! -e a', copy: '.env' }));
  expect([repaired.verdict, messageOf(repaired)]).toEqual([
    'PASS',
    'feat: add a and b\n\nWith [redacted].\n\nIntray-Task: t',
  ]);
  expect(world.turns()[0].prompt).toContain('- feat(cart): add totals');

  const stuck = await world.run('stuck', simple(repo, { gates: 'test ! -e a', max_repairs: 5 }));
  expect([stuck.verdict, stuck.attempts, world.state('stuck').work.commits.length]).toEqual(['FAIL', 2, 1]);
});

test('commits are signed as they land, and nothing lands unsigned', async ({ quick }) => {
  const repo = quick.repo();
  await quick.run('all', [
    simple(repo, { id: 'a', commit_message: 'Add a\n\nIntray-Task: x\nSigned-off-by: Test' }),
    simple(repo, { id: 'b' }),
  ]);
  const signer = `#!/bin/sh
cat > /dev/null
[ -z "$GPG_TTY" ] && [ -e '${quick.path('unlocked')}' ] || exit 2
printf '\\n[GNUPG:] SIG_CREATED \\n' >&2
printf '%s\\n' '-----BEGIN PGP SIGNATURE-----' dummy '-----END PGP SIGNATURE-----'
`;
  quick.git(repo, 'config', 'gpg.program', quick.write('signer', signer));
  quick.git(repo, 'config', 'commit.gpgsign', 'true');
  const [locked] = (await quick.json(['land', '--all'])).landings;
  expect([locked.tasks[0], quick.git(repo, 'rev-parse', 'main')]).toMatchObject([
    { result: 'held', detail: expect.stringContaining('Unlock your signing key') },
    locked.from,
  ]);

  quick.write('unlocked', '');
  const [{ to }] = (await quick.json(['land', '--all'], { env: { GPG_TTY: quick.path('tty') } })).landings;
  const isSigned = (commit: string): boolean => quick.git(repo, 'cat-file', 'commit', commit).includes('\ngpgsig ');
  expect(['main~2', 'main~', 'main'].map(isSigned)).toEqual([false, true, true]);
  expect(quick.git(repo, 'rev-parse', 'main', 'main:')).toBe(quick.git(repo, 'rev-parse', to, `${locked.to}:`));
  expect(quick.git(repo, 'log', '-1', '--format=%B', 'main~')).toBe('Add a\n\nSigned-off-by: Test\nIntray-Task: a');
});
