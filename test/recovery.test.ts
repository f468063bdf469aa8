import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { CLI, INSTANT_CODEX, isRunning, PROJECT, simple, test } from './support/world.ts';

const PRELOAD = join(PROJECT, 'test/support/crash-at.cjs');
const linesOf = (path) => (fs.existsSync(path) ? fs.readFileSync(path, 'utf8').trim().split('\n') : []);

/** Starts an agent whose task has made one edit and is waiting for the model. */
async function midEdit(world, more = {}) {
  const repo = world.repo();
  world.script({ execute: [[{ shell: 'echo half > first.txt' }, { hang: true }], 'cat first.txt > second.txt'] });
  world.drop('t', simple(repo, more));
  const agent = world.agent();
  await expect.poll(() => world.requests.length).toBe(2);
  return { repo, agent };
}

test.for(['SIGKILL', 'SIGTERM'])(
  'after %s mid-edit the edits are kept, the thread resumed and no repair spent',
  async (signal, { world }) => {
    const { repo, agent } = await midEdit(world, { max_repairs: 0 });
    const { pid } = world.state('t').command;
    const { code } = await agent.stop(signal);
    if (signal === 'SIGTERM') {
      expect([code, world.state('t').state, isRunning(pid), world.git(repo, 'show', 'intray/t:first.txt')]).toEqual([
        0,
        'pending',
        false,
        'half',
      ]);
    }

    await world.drain();
    expect(world.outcome('t')).toMatchObject({
      verdict: 'PASS',
      attempts: 1,
      files_modified: ['first.txt', 'second.txt'],
    });
    expect(new Set(world.requests.map(({ thread }) => thread)).size).toBe(1);
    expect(isRunning(pid)).toBe(false);
  },
);

test('a workspace with unsaved edits is given to no other task, not even one of another home', async ({ world }) => {
  const { repo, agent } = await midEdit(world);
  await agent.stop('SIGKILL');
  const env = { INTRAY_HOME: world.path('other home') };
  world.write('other home/intray.config.json', { codex_bin: INSTANT_CODEX });
  world.write('other home/inbox/other.json', simple(repo));
  await world.drain({ env });
  await world.cli(['gc'], { env });
  await world.drain();
  expect(world.outcome('t').files_modified).toEqual(['first.txt', 'second.txt']);
});

test('after a reboot that lost the thread, a new one gets the whole context and the edits', async ({ world }) => {
  const { agent } = await midEdit(world, { constraints: 'Keep it small' });
  await agent.stop('SIGKILL');
  process.kill(-world.state('t').command.pid, 'SIGKILL');
  for (const name of fs.readdirSync(world.codexHome)) {
    if (name !== 'config.toml') fs.rmSync(join(world.codexHome, name), { recursive: true, maxRetries: 5 });
  }
  await world.drain();
  expect(world.outcome('t')).toMatchObject({ verdict: 'PASS', files_modified: ['first.txt', 'second.txt'] });
  expect(world.turns()[1].thread).not.toBe(world.turns()[0].thread);
  expect(world.turns()[1].prompt).toMatch(/Keep it small[^]*already begun/);
});

test('cancel with no agent running saves what a killed one left', async ({ world }) => {
  const { repo, agent } = await midEdit(world);
  const { pid } = world.state('t').command;
  await agent.stop('SIGKILL');
  expect((await world.cli(['cancel', 't'])).code).toBe(0);
  expect(world.outcome('t')).toMatchObject({ state: 'canceled', verdict: 'BLOCKED', files_modified: ['first.txt'] });
  expect([world.git(repo, 'show', 'intray/t:first.txt'), isRunning(pid)]).toEqual(['half', false]);
});

test('a reply file cancels a running task, and another retries it from the kept work', async ({ world }) => {
  await midEdit(world);
  world.drop('too-soon', { reply_to: 't', action: 'retry' });
  await expect.poll(() => world.outcome('too-soon')?.reason.code).toBe('invalid_reply');
  world.drop('stop', { reply_to: 't', action: 'cancel' });
  await expect.poll(() => world.outcome('t')).toMatchObject({ state: 'canceled', files_modified: ['first.txt'] });
  world.drop('again', { replyTo: 't', action: 'Retry', text: 'Carry on' });
  await expect
    .poll(() => world.outcome('t'))
    .toMatchObject({ file: 'report.json', files_modified: ['first.txt', 'second.txt'] });
  expect(world.turns()[1].prompt).toContain('Carry on');
});

test('orphans that ignore TERM, left their session or cleared their environment are ended; a reused pid is spared', async ({
  quick,
}) => {
  const pids = quick.path('pids');
  const child = `sh -c 'trap "" TERM; echo $$ >> ${pids}; while sleep 1; do :; done'`;
  const detached = `node -e 'const c = require("child_process").spawn("sleep", ["600"], {detached: true, stdio: "ignore"}); c.unref(); console.log(c.pid)' >> ${pids}`;
  const work = `if [ -e ${pids} ]; then touch x; else ${child} & env -i PATH=$PATH ${child} & ${detached}; wait; fi`;
  quick.drop('t', simple(quick.repo(), { prompt: `run: ${work}` }));
  const agent = quick.agent();
  await expect.poll(() => linesOf(pids).length).toBe(3);
  await agent.stop('SIGKILL');

  const bystander = quick.spawn(['sleep', '600']);
  fs.appendFileSync(join(quick.home, 'state/t/claims/1'), `${JSON.stringify({ pid: bystander.pid, started: '1' })}\n`);
  expect(linesOf(pids).map(Number).every(isRunning)).toBe(true);
  await quick.drain();
  expect(linesOf(pids).map(Number).filter(isRunning)).toEqual([]);
  expect([isRunning(bystander.pid), quick.outcome('t').verdict]).toEqual([true, 'PASS']);
});

test('a frozen agent keeps its task', async ({ quick }) => {
  const [runs, go] = [quick.path('runs'), quick.path('go')];
  quick.drop(
    't',
    simple(quick.repo(), { prompt: `run: echo run >> ${runs}; until [ -e ${go} ]; do sleep 0.05; done; touch x` }),
  );
  const agent = quick.agent();
  await expect.poll(() => linesOf(runs).length).toBe(1);
  agent.kill('SIGSTOP');
  fs.utimesSync(join(quick.home, 'state/t/claims/1.lock'), 0, 0);
  await quick.drain();
  expect(linesOf(runs)).toHaveLength(1);
  agent.kill('SIGCONT');
  quick.write(go, '');
  await expect.poll(() => quick.outcome('t')?.verdict).toBe('PASS');
});

test('a task that keeps killing its agent is escalated', async ({ quick }) => {
  quick.drop('t', simple(quick.repo(), { prompt: 'run: echo x >> tries; kill -9 $PPID; sleep 600' }));
  let deaths = 0;
  while ((await quick.agent(['--once']).done).signal === 'SIGKILL') deaths++;
  expect(deaths).toBe(10);
  expect(quick.outcome('t')).toMatchObject({
    verdict: 'BLOCKED',
    reason: { code: 'agent_crashed' },
    diffstat: { insertions: 10 },
  });
});

test(
  "a crash at each durable write of a task's life loses nothing and pays for nothing twice",
  { timeout: 600_000 },
  async ({ quick }) => {
    const repo = quick.repo();
    const hook = `echo "$INTRAY_TASK_ID" >> '${quick.path('notified')}'`;
    quick.configure({ codex_bin: INSTANT_CODEX, hooks: { report: hook } });
    await quick.run('warm', simple(repo));
    let step = 1;
    for (; ; step++) {
      const id = `crash${step}`;
      const runs = quick.path(`${id}.runs`);
      quick.drop(id, simple(repo, { prompt: `run: echo run >> ${runs}; echo edit >> work.txt` }));
      const { signal } = await quick.spawn([process.execPath, '-r', PRELOAD, CLI, 'run', '--once'], {
        env: { CRASH_AT: String(step) },
      }).done;
      const events = join(quick.home, 'state', id, 'attempt-0/events.jsonl');
      const hadFinished = linesOf(events).some((line) => line.includes('turn.completed'));
      const runsBefore = linesOf(runs).length;
      await quick.drain();

      expect(quick.outcome(id), `crash at step ${step}`).toMatchObject({
        verdict: 'PASS',
        attempts: 1,
        branch: `intray/${id}`,
        usage: { output_tokens: 10 },
      });
      expect(quick.state(`${id}-2`)).toBeUndefined();
      if (hadFinished) expect(linesOf(runs)).toHaveLength(runsBefore);
      expect(quick.git(repo, 'rev-parse', `intray/${id}`)).toBe(quick.outcome(id).commit);
      expect(linesOf(quick.path('notified'))).toContain(id);
      if (!signal) break;
    }
    expect(step).toBeGreaterThan(25);
    expect(fs.readdirSync(join(quick.home, 'inbox'))).toEqual([]);
    expect((await quick.json(['status'])).tasks.filter(({ group }) => group === 'land')).toHaveLength(step + 1);
  },
);

test(
  'a crash at each write of a list or a rejection takes each in exactly once',
  { timeout: 600_000 },
  async ({ quick }) => {
    const task = simple(quick.repo());
    await quick.cli(['pause']);
    await quick.drain();
    for (let step = 1, signal = 'SIGKILL'; signal; step += 2) {
      quick.drop(`list${step}`, [task, task]);
      quick.drop(`bad${step}`, { prompt: 'No repo' });
      ({ signal } = await quick.spawn([process.execPath, '-r', PRELOAD, CLI, 'run', '--once'], {
        env: { CRASH_AT: String(step) },
      }).done);
      await quick.drain();
      const named = (folder, stem) =>
        fs.readdirSync(join(quick.home, folder)).filter((name) => new RegExp(`^${stem}${step}(-|$)`).test(name));
      expect([named('state', 'list'), named('outbox', 'bad')]).toEqual([
        [`list${step}`, `list${step}-2`],
        [`bad${step}`],
      ]);
    }
  },
);

test.for([
  ['cut short', (text) => text.slice(0, 100)],
  ['edited to claim a PASS', (text) => JSON.stringify({ ...JSON.parse(text), phase: 'report', verdict: 'PASS' })],
])('a state file that is %s affects only its task, which keeps its edits', async ([, spoil], { world }) => {
  const { repo, agent } = await midEdit(world);
  await agent.stop('SIGKILL');
  const path = join(world.home, 'state/t/state.json');
  fs.writeFileSync(path, spoil(fs.readFileSync(path, 'utf8')));
  world.script({ execute: ['touch more'] });
  expect(await world.run('other', simple(repo))).toMatchObject({ verdict: 'PASS' });
  expect(world.outcome('t')).toMatchObject({
    verdict: 'BLOCKED',
    reason: { code: 'state_corrupt' },
    files_modified: ['first.txt'],
  });
  await world.cli(['retry', 't']);
  await world.drain();
  expect(world.outcome('t')).toMatchObject({
    verdict: 'PASS',
    branch: 'intray/t',
    files_modified: ['first.txt', 'more'],
  });
});

test('a state from a newer intray is refused by name and left as it is; a damaged task.json is escalated', async ({
  quick,
}) => {
  const repo = quick.repo();
  for (const id of ['newer', 'damaged', 'fine']) {
    await quick.cli(['add', '-'], { input: JSON.stringify(simple(repo, { id })) });
  }
  const newer = quick.write(join(quick.home, 'state/newer/state.json'), { schema_version: 3, shape: 'unknown' });
  quick.write(join(quick.home, 'state/damaged/task.json'), '{');
  const { code, stdout } = await quick.agent(['--once']).done;
  expect([code, stdout]).toEqual([1, expect.stringContaining('has schema_version 3')]);
  expect(JSON.parse(fs.readFileSync(newer, 'utf8'))).toEqual({ schema_version: 3, shape: 'unknown' });
  expect([quick.outcome('damaged').reason.code, quick.outcome('fine').verdict]).toEqual(['state_corrupt', 'PASS']);
});

test("the agent's own folder can be deleted, and is rebuilt from the tasks' folders", async ({ quick }) => {
  const repo = quick.repo();
  await quick.run('ended', simple(repo));
  await quick.run('asks', simple(repo, { require_approval: 'start' }));
  await quick.cli(['approve', 'asks']);
  fs.rmSync(join(quick.home, 'state/_agent'), { recursive: true });
  await quick.drain();
  expect((await quick.json(['status'])).tasks.map(({ task_id, verdict }) => [task_id, verdict])).toEqual([
    ['asks', 'PASS'],
    ['ended', 'PASS'],
  ]);
});

test('a full disk replaces no good state, and work goes on when space returns', async ({ quick }) => {
  const [full, once] = [quick.path('full'), quick.path('once')];
  quick.drop(
    't',
    simple(quick.repo(), { prompt: `run: echo edit >> work.txt; [ -e ${once} ] || touch ${once} ${full}` }),
  );
  const agent = quick.spawn([process.execPath, '-r', PRELOAD, CLI, 'run'], { env: { FULL_WHILE: full } });
  await expect.poll(() => agent.output).toContain('The queue is paused');
  expect([quick.state('t').phase, quick.outcome('t')]).toEqual(['execute', undefined]);
  fs.rmSync(full);
  await expect
    .poll(() => quick.outcome('t'))
    .toMatchObject({ verdict: 'PASS', attempts: 1, diffstat: { insertions: 1 } });
});

test('a short write never installs half a file', async ({ quick }) => {
  quick.drop('t', simple(quick.repo(), { metadata: 'x'.repeat(20_000) }));
  await quick.spawn(['sh', '-c', 'ulimit -f 8; exec "$@"', 'sh', process.execPath, CLI, 'run', '--once']).done;
  expect(fs.readdirSync(join(quick.home, 'state'))).toEqual(['_agent']);
  await quick.drain();
  expect(quick.outcome('t').metadata).toHaveLength(20_000);
});

test('an executor that ends without a closing event has failed, and spends no repair', async ({ quick, world }) => {
  expect(await quick.run('t', simple(quick.repo(), { prompt: 'run: touch x; exit 0' }))).toMatchObject({
    verdict: 'BLOCKED',
    reason: { code: 'codex_failed' },
    attempts: 1,
    files_modified: ['x'],
  });
  world.script({ execute: [[{ shell: 'touch x' }, { status: 400 }], { status: 400 }] });
  expect(await world.run('t', simple(world.repo()))).toMatchObject({
    verdict: 'BLOCKED',
    reason: { code: 'codex_failed' },
  });
});

test('a state that is rebuilt after a reply settles, and still knows its change', async ({ quick }) => {
  await quick.run('t', simple(quick.repo(), { require_approval: 'result' }));
  await quick.cli(['answer', 't', 'Look again']);
  quick.write(join(quick.home, 'state/t/state.json'), '');
  await quick.drain();
  expect(quick.outcome('t')).toMatchObject({ reason: { code: 'state_corrupt' }, files_modified: ['t.txt'] });
  await quick.cli(['retry', 't']);
  await quick.drain();
  expect(quick.outcome('t').reason.code).toBe('needs_approval');
});
