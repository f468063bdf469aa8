import fs from 'node:fs';
import { join } from 'node:path';
import { expect, vi } from 'vitest';
import { git } from '../src/git/git.ts';
import { CLI, isRunning, simple, test } from './support/world.ts';

/** Edits four files, on its first run only. */
const editingOnce = (scratch, then = 'true') =>
  `run: if mkdir '${scratch.path('edited')}'; then for n in a b c d; do echo $n > $n.big; done; ${then}; fi`;

/** A repository whose filter hangs while the file `hang` exists, where `condition` holds. It ignores SIGTERM. */
function hanging(scratch, kind, files = {}, condition = 'true') {
  const repo = scratch.repo({ '.gitattributes': '*.big filter=slow\n', ...files });
  const script = scratch.write(
    'filter.sh',
    `#!/bin/sh
if [ -e '${scratch.write('hang', '')}' ] && ${condition}; then
  trap '' TERM
  sleep 600 &
  echo $$ $! >> '${scratch.path('hung')}'
  wait
fi
cat
`,
  );
  scratch.git(repo, 'config', `filter.slow.${kind}`, script);
  return repo;
}

const hungPids = (scratch) => fs.readFileSync(scratch.path('hung'), 'utf8').trim().split(/\s/).map(Number);
const untilHung = (scratch) => expect.poll(() => scratch.has('hung') && hungPids(scratch).length).toBe(2);
const mend = (scratch) => fs.rmSync(scratch.path('hang'));

/** The filter and its child are gone, and git was not tried a second time. */
function expectEnded(scratch) {
  expect(hungPids(scratch).map(isRunning)).toEqual([false, false]);
}

/** The model edits only once, so these files reach the branch only if they were rescued. */
function expectRescued(scratch, repo) {
  expect(scratch.outcome('t').verdict).toBe('PASS');
  expect(scratch.git(repo, 'diff', '--name-only', 'main', 'intray/t')).toBe('a.big\nb.big\nc.big\nd.big');
}

test('cancel ends a checkout that hangs, and the next task can use the workspace', async ({ quick }) => {
  const repo = hanging(quick, 'smudge', { 'old.big': 'old\n' });
  quick.drop('t', simple(repo));
  quick.agent();
  await untilHung(quick);
  await quick.cli(['cancel', 't']);
  await expect.poll(() => quick.outcome('t')?.reason.code).toBe('canceled');
  expectEnded(quick);

  mend(quick);
  quick.drop('next', simple(repo));
  await expect.poll(() => quick.outcome('next')?.verdict).toBe('PASS');
});

test('edits that a cancelled task could not commit are kept from other tasks, for its retry', async ({ quick }) => {
  const repo = hanging(quick, 'clean');
  quick.drop('t', simple(repo, { prompt: editingOnce(quick) }));
  const agent = quick.agent();
  await untilHung(quick);
  await quick.cli(['cancel', 't']);
  await expect.poll(() => quick.outcome('t')?.reason.code).toBe('canceled');
  expectEnded(quick);
  await agent.stop();

  mend(quick);
  expect((await quick.run('other', simple(repo))).verdict).toBe('PASS');
  await quick.cli(['retry', 't']);
  await quick.drain();
  expectRescued(quick, repo);
});

test('SIGTERM stops an agent whose commit hangs, and the next agent rescues the edits', async ({ quick }) => {
  const repo = hanging(quick, 'clean');
  quick.drop('t', simple(repo, { prompt: editingOnce(quick, `touch '${quick.path('working')}'; sleep 600`) }));
  const agent = quick.agent();
  await expect.poll(() => quick.has('working')).toBe(true);
  expect((await agent.stop()).code).toBe(0);
  expectEnded(quick);
  expect(quick.state('t')).toMatchObject({ state: 'pending', work: { commits: [] } });

  // As a git that had to be ended with SIGKILL leaves it.
  const marker = fs
    .readdirSync(quick.root, { recursive: true, encoding: 'utf8' })
    .find((path) => path.endsWith('/editing.json'));
  quick.write(join(marker, '../index.lock'), '');
  mend(quick);
  await quick.drain();
  expectRescued(quick, repo);
});

test.for([
  ['its workspace', '!=', 'git read-tree was stopped unfinished'],
  ["the user's checkout", '=', 'git merge was stopped unfinished'],
])('Ctrl-C stops a land that hangs in %s, and leaves no lock', async ([, comparison, words], { quick }) => {
  const repo = hanging(quick, 'smudge', {}, `[ "$GIT_REFLOG_ACTION" ${comparison} 'intray land' ]`);
  mend(quick);
  await quick.run('t', simple(repo, { prompt: editingOnce(quick) }));
  const tip = quick.commit(repo, { 'new.big': 'new\n' });
  quick.write('hang', '');
  const land = quick.spawn([process.execPath, CLI, 'land', 't']);
  await untilHung(quick);
  expect(await land.stop('SIGINT')).toMatchObject({ code: 1, stderr: expect.stringContaining(words) });
  expectEnded(quick);
  expect([quick.git(repo, 'rev-parse', 'main'), quick.has('repo/.git/index.lock')]).toEqual([tip, false]);

  mend(quick);
  expect((await quick.cli(['land', 't'])).code).toBe(0);
  expect(quick.git(repo, 'show', 'main:d.big')).toBe('d');
});

test.for([
  ['small', 'x'],
  ['large', 'x'.repeat(100_000)],
])('git with a %s input is ended at its deadline, and says what may hang', async ([, input], { quick }) => {
  const cwd = hanging(quick, 'clean');
  const settings = [`alias.hang=!${quick.path('filter.sh')}`];
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  const result = git({ cwd, settings }, ['hang'], { input }).catch((error) => error);
  try {
    await untilHung(quick);
    vi.advanceTimersByTime(30 * 60_000);
  } finally {
    vi.useRealTimers();
  }
  expect(await result).toMatchObject({
    code: 'git_failed',
    message: expect.stringContaining(`git hang timed out after 30m in ${cwd}. A filter, Git LFS`),
  });
  expectEnded(quick);
  expect(await git({ cwd }, ['rev-parse', '--is-inside-work-tree'])).toBe('true');
});
