import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { medians, must, pickupTime, row, startAgent, timed, trivial } from './measure.mjs';
import { startPueue } from './pueue.mjs';

/** A home with `count` ended tasks: copies of the records of one that really ran. */
export async function homeWithHistory(create, count) {
  const scratch = await create();
  const repo = scratch.repo();
  const { commit } = await scratch.run('seed', trivial(repo));
  const read = (path) => fs.readFileSync(join(scratch.home, path), 'utf8');
  const [task, report, line] = ['state/seed/task.json', 'outbox/seed/report.json', 'state/_agent/ledger.jsonl'].map(
    read,
  );
  const state = JSON.stringify({ ...scratch.state('seed'), checksum: undefined });
  const ids = Array.from({ length: count }, (_, number) => `old${number}`);
  for (const id of ids) {
    const own = state.replaceAll('seed', id);
    scratch.write(join(scratch.home, 'state', id, 'state.json'), {
      ...JSON.parse(own),
      checksum: createHash('sha256').update(own).digest('hex').slice(0, 12),
    });
    scratch.write(join(scratch.home, 'state', id, 'task.json'), task.replaceAll('seed', id));
    scratch.write(join(scratch.home, 'outbox', id, 'report.json'), report.replaceAll('seed', id));
  }
  fs.appendFileSync(
    join(scratch.home, 'state/_agent/ledger.jsonl'),
    ids.map((id) => line.replaceAll('seed', id)).join(''),
  );
  for (const id of ids) scratch.write(join(repo, '.git/refs/heads/intray', id), `${commit}\n`);
  await must(scratch.spawn(['sync']).done);
  return Object.assign(scratch, { repoPath: repo });
}

export async function history(create) {
  const homes = [];
  for (const count of [0, 10_000, 100_000]) homes.push(await homeWithHistory(create, count));
  const [, busy] = homes;
  const command =
    (scratch, ...args) =>
    () =>
      timed(() => must(scratch.cli(args, { cwd: scratch.repoPath })));

  const pueue = await pueueWithHistory(busy, 10_000);
  const [ours, theirs] = await medians(21, command(busy, 'status'), () => timed(() => pueue.run('status')));
  row('`status`, 10,000 ended tasks', 'ms', ours, '`pueue status`', theirs);
  await pueue.stop();

  const starts = await medians(
    11,
    ...homes.map((scratch) => async () => {
      let agent;
      const time = await timed(async () => (agent = await startAgent(scratch)));
      await agent.stop();
      return time;
    }),
  );
  const agents = await Promise.all(homes.map((scratch) => startAgent(scratch)));
  const pickups = await medians(
    21,
    ...homes.map((scratch) => (round) => pickupTime(scratch, scratch.repoPath, `t${round}`)),
  );
  await Promise.all(agents.map((agent) => agent.stop()));
  for (const [index, count] of ['10,000', '100,000'].entries()) {
    row(`Agent start, ${count} ended tasks`, 'ms', starts[index + 1], 'an empty home', starts[0]);
    row(`Pickup, ${count} ended tasks`, 'ms', pickups[index + 1], 'an empty home', pickups[0]);
  }

  const commands = [['add', 'Do something'], ['show', 'old5'], ['--help']];
  const [node, ...times] = await medians(
    21,
    () => timed(() => must(busy.spawn([process.execPath, '-e', '0']).done)),
    ...commands.map((args) => command(busy, ...args)),
  );
  for (const [index, [name]] of commands.entries()) row(`\`${name}\``, 'ms', times[index], '`node -e 0`', node);
}

async function pueueWithHistory(scratch, count) {
  const pueue = await startPueue(scratch);
  await pueue.run('add', 'true');
  await pueue.run('wait');
  await pueue.stop();
  const path = join(pueue.folder, 'state.json');
  const state = JSON.parse(fs.readFileSync(path, 'utf8'));
  state.tasks = Object.fromEntries(Array.from({ length: count }, (_, id) => [id, { ...state.tasks[0], id }]));
  fs.writeFileSync(path, JSON.stringify(state));
  await pueue.start();
  if ((await pueue.run('status')).split('Success').length <= count) throw new Error('pueue did not load its history');
  return pueue;
}
