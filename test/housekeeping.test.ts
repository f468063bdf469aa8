import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { CLI, CODEX, DONE, INSTANT_CODEX, simple, test } from './support/world.ts';

const LONG_AGO = new Date(Date.now() - 40 * 86_400_000);
const canMount = spawnSync('unshare', ['-rm', 'true']).status === 0;

const filesUnder = (folder, names) =>
  fs
    .readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((name) => names.test(name))
    .map((name) => join(folder, name));

/** The executor starts a sub-agent, which answers once, and waits for it. */
function delegating(world) {
  const collaborate = (name, input) => ({ call: { namespace: 'collaboration', name, arguments: input } });
  const moves = [
    collaborate('spawn_agent', { task_name: 'helper', message: 'Look' }),
    collaborate('wait_agent', { timeout_ms: 60_000 }),
    { shell: 'touch made' },
    { say: DONE },
  ];
  return ({ thread, step }) => (thread === world.requests[0].thread ? moves[step] : { say: 'Looked' });
}

test("a sub-agent's tokens count, and cached ones count a tenth and are shown apart", async ({ world }) => {
  world.model = delegating(world);
  const { usage } = await world.run('t', simple(world.repo()));
  expect([world.requests.length, usage]).toEqual([
    5,
    { input_tokens: 500, cached_input_tokens: 100, output_tokens: 50 },
  ]);
  expect(await world.json(['status'])).toMatchObject({ tokens_today: 460, cached_tokens_today: 100 });
  expect((await world.cli(['show', 't'])).stdout).toContain('460 tokens (100 cached, counted at a tenth)');
});

test("gc deletes the threads of a task past retention, and neither the user's nor a waiting task's", async ({
  world,
}) => {
  const repo = world.repo();
  world.model = delegating(world);
  await world.run('ended', simple(repo));
  const ended = world.requests[0].thread;
  world.model = () => ({ say: { status: 'NEEDS_HUMAN', questions: ['Which?'] } });
  await world.run('waiting', simple(repo, { require_approval: ['result'] }));
  const waiting = world.requests.at(-1).thread;
  const codex = (...args) => world.spawn([CODEX, ...args], { input: 'My own' }).done;
  await codex('exec', '-C', repo, '-');
  const own = world.requests.at(-1).thread;
  await codex('exec', '-C', repo, 'fork', ended, '-');
  const fork = world.requests.at(-1).thread;
  const threads = () => filesUnder(join(world.codexHome, 'sessions'), /\.jsonl$/).map((path) => path.slice(-42, -6));
  expect([(await world.json(['gc'])).threads, threads().length]).toEqual([0, 5]);

  // The user's fork reads its history from the thread, which so stays for as long as the fork does.
  world.configure({ retention_days: 0 });
  expect([(await world.json(['gc'])).threads, threads().length]).toEqual([0, 5]);
  await codex('delete', '--force', fork);
  expect([(await world.json(['gc'])).threads, threads().toSorted()]).toEqual([1, [waiting, own]]);
});

test('package and build caches start afresh after a month, but never under a running task', async ({ quick }) => {
  const workspaces = quick.path('workspaces');
  quick.configure({ codex_bin: INSTANT_CODEX, workspaces_dir: workspaces });
  const repo = quick.repo();
  await quick.run('first', simple(repo, { setup: ['mkdir -p "$GOCACHE" && echo a > "$GOCACHE/a"'] }));
  const builds = filesUnder(workspaces, /\/builds$/)[0];
  const kept = join(builds, '../../kept-builds');
  const cached = [quick.write(join(workspaces, '_packages/npm/a'), 'a'), quick.write(join(builds, 'model/b'), 'b')];
  const exist = () => cached.map((path) => fs.existsSync(path));
  const keepHouse = () => (fs.rmSync(join(quick.home, 'state/_agent/housekeeping')), quick.drain());
  await keepHouse();
  expect(exist()).toEqual([true, true]);

  quick.drop(
    'busy',
    simple(repo, {
      prompt: `run: touch x '${quick.path('began')}'; until [ -e '${quick.path('go')}' ]; do sleep 0.1; done`,
    }),
  );
  const draining = quick.drain();
  await expect.poll(() => quick.has('began')).toBe(true);
  for (const stamp of filesUnder(workspaces, /\.since$/)) fs.utimesSync(stamp, LONG_AGO, LONG_AGO);
  // The pool's kept cache can go at once, since a task works on a copy.
  expect(fs.existsSync(kept)).toBe(true);
  expect([(await quick.json(['gc'])).caches, exist(), fs.existsSync(kept)]).toEqual([1, [true, true], false]);
  quick.write('go', '');
  await draining;
  await keepHouse();
  expect([exist(), fs.existsSync(join(dirname(builds), 'tree'))]).toEqual([[false, false], true]);
  expect((await quick.run('after', simple(repo))).verdict).toBe('PASS');
});

test('past retention a large patch is kept once, and gc says what it freed', async ({ quick }) => {
  const repo = quick.repo();
  // The repair makes a second attempt, with a patch of its own.
  await quick.run('t', simple(repo, { prompt: 'run: seq 300000 > big', gates: 'ls t.txt' }));
  const patches = () => filesUnder(quick.home, /changes\.patch$/).map((path) => fs.statSync(path).ino);
  const { stdout: diff } = await quick.cli(['diff', 't']);
  expect(new Set(patches()).size).toBe(3);

  quick.configure({ codex_bin: INSTANT_CODEX, retention_days: 0 });
  expect((await quick.cli(['gc'])).stdout).toMatch(
    /^Idle workspaces: 1 \([\d.]+ MiB\)\nExpired logs: \d+ .*\nCopies of large patches: 2 \(4\.4 MiB\)\nFreed [\d.]+ MiB\.\n$/,
  );
  expect([patches().length, new Set(patches()).size]).toEqual([2, 1]);
  expect((await quick.cli(['diff', 't'])).stdout === diff).toBe(true);
  expect(fs.readFileSync(join(quick.home, 'outbox/t/changes.patch'), 'utf8') === diff).toBe(true);
  expect((await quick.cli(['gc'])).stdout).toBe('There was nothing to free.\n');
});

test.runIf(canMount).for([
  ['nearly full', 'head -c 100000000 /dev/zero > debug.log'],
  ['so full that its edits cannot be saved', 'cat /dev/zero > debug.log || true'],
])("a disk that one task's ignored log leaves %s is freed, and the queue goes on", async ([, fill], { quick }) => {
  const disk = quick.path('disk');
  fs.mkdirSync(disk);
  quick.configure({ codex_bin: INSTANT_CODEX, workspaces_dir: disk, concurrency: 1 });
  const repo = quick.repo({ '.gitignore': '*.log\n' });
  quick.drop('t', [simple(repo, { prompt: `run: echo work > kept.txt; ${fill}` }), simple(repo)]);
  const onSmallDisk = ['unshare', '-rm', 'sh', '-c', 'mount -t tmpfs -o size=200m none "$0" && exec "$@"', disk];
  const agent = quick.spawn([...onSmallDisk, process.execPath, CLI, 'run']);
  await expect.poll(() => quick.outcome('t') && quick.outcome('t-2')).toBeDefined();
  expect(['t', 't-2'].map((id) => quick.outcome(id).reason?.message ?? quick.outcome(id).verdict)).toEqual([
    'PASS',
    'PASS',
  ]);
  expect(quick.git(repo, 'show', 'intray/t:kept.txt')).toBe('work');
  expect(agent.output).toContain('The disk was full');
});
