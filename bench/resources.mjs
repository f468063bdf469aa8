import fs from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { CLI } from '../test/support/scratch.mjs';
import {
  medians,
  memory,
  must,
  passed,
  row,
  runBatch,
  startAgent,
  timed,
  timeToStart,
  trivial,
  until,
} from './measure.mjs';

const count = (scratch, folder) => fs.readdirSync(join(scratch.home, folder)).length;

export async function resources(create) {
  const scratch = await create({ concurrency: 16 });
  const repo = scratch.repo();
  const agent = await startAgent(scratch);
  await sleep(5000);
  row('Memory, idle', 'MB', memory(agent));

  await (
    await runBatch(scratch, 'slow', 16, () => trivial(repo, { prompt: 'run: sleep 4; touch x' }))
  )();
  row('Memory, peak with 16 running', 'MB', memory(agent, 'VmHWM'));
  scratch.drop('loud', trivial(repo, { gates: [`yes '${'output '.repeat(14)}' | head -c 1000000000`] }));
  const time = await timed(() => passed(scratch, 'loud'));
  row('Memory, peak under a 1 GB gate log', 'MB', memory(agent, 'VmHWM'));
  row('A task with a 1 GB gate log', 's', time / 1000);

  scratch.drop(
    'waiting',
    Array.from({ length: 1000 }, (_, number) =>
      trivial(repo, number % 2 ? { not_before: '2999-01-01' } : { depends_on: `missing${number}` }),
    ),
  );
  await until(() => scratch.state('waiting-1000'), 100);
  await sleep(30_000);
  const nanoseconds = () =>
    fs
      .readdirSync(`/proc/${agent.pid}/task`)
      .reduce(
        (total, thread) =>
          total + Number.parseInt(fs.readFileSync(`/proc/${agent.pid}/task/${thread}/schedstat`, 'utf8')),
        0,
      );
  const before = nanoseconds();
  await sleep(30_000);
  row('Idle CPU, 1,000 tasks waiting', '% of a core', ((nanoseconds() - before) / 30e9) * 100);
}

export async function soak(create) {
  const scratch = await create();
  const [repo, agent] = [scratch.repo(), await startAgent(scratch)];
  const time = await timed(async () => {
    for (let batch = 0; batch < 10; batch++) await (await runBatch(scratch, `b${batch}`, 1000, () => trivial(repo)))();
  });
  row('Memory, after 10,000 tasks', 'MB', memory(agent));
  row('Tasks a second over those', '/s', 1e7 / time);
}

export async function intake(create) {
  for (const files of [1000, 10_000]) {
    const scratch = await create();
    const task = trivial(scratch.repo());
    await must(scratch.cli(['pause']));
    const agent = await startAgent(scratch);
    const time = await timed(async () => {
      for (let number = 0; number < files; number++) scratch.write(join(scratch.home, `inbox/f${number}.json`), task);
      await until(() => count(scratch, 'inbox') === 0, 100);
    });
    if (count(scratch, 'state') !== files + 1) throw new Error('Not every file was accepted');
    row(`Accepting ${files.toLocaleString('en')} files dropped at once`, 's', time / 1000);
    row('Peak memory in that', 'MB', memory(agent, 'VmHWM'));
    await agent.stop();
  }

  const scratch = await create();
  const task = trivial(scratch.repo());
  const inputs = [
    Buffer.alloc(17 * 2 ** 20, ' '),
    JSON.stringify(Array(10_001).fill(task)),
    '['.repeat(1e6),
    JSON.stringify({ ...task, prompt: 'x'.repeat(15e6) }),
  ];
  const times = [];
  for (const [index, input] of inputs.entries()) {
    scratch.drop(`over${index}`, input);
    times.push(
      await timed(() => must(scratch.spawn([process.execPath, '--max-old-space-size=64', CLI, 'run', '--once']).done)),
    );
    if (!scratch.outcome(`over${index}`).reason.message.includes('limit')) throw new Error('Not refused for its limit');
  }
  row("Slowest refusal of an over-limit file, with the agent's start and a 64 MB heap", 'ms', Math.max(...times));
}

export async function restart(create) {
  const scratch = await create();
  const repo = scratch.repo();
  const [time] = await medians(7, async (round) => {
    const [id, first] = [`t${round}`, scratch.path(`first${round}`)];
    const agent = await startAgent(scratch);
    // The orphan ignores TERM, which is the slow case.
    scratch.drop(
      id,
      trivial(repo, {
        prompt: `run: touch x; [ -e ${first} ] && . ${first} || { trap '' TERM; touch ${first}; sleep 600; }`,
      }),
    );
    await until(() => fs.existsSync(first));
    await agent.stop('SIGKILL');
    let next;
    const taken = await timeToStart(
      scratch,
      (command) => (scratch.write(first, command), void (next = scratch.agent(['--once']))),
    );
    await must(next.done);
    return taken;
  });
  row("A killed agent's task running again, from the restart", 'ms', time);
}
