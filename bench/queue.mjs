import { setTimeout as sleep } from 'node:timers/promises';
import {
  alternate,
  must,
  pickupTime,
  quantile,
  row,
  runDropped,
  startAgent,
  timed,
  timeToStart,
  trivial,
  until,
} from './measure.mjs';
import { startPueue } from './pueue.mjs';

export async function pickup(create) {
  const scratch = await create();
  const [repo, pueue] = [scratch.repo(), await startPueue(scratch)];
  await startAgent(scratch);
  await pickupTime(scratch, repo, 'warm');
  // pueue looks for work on a timer, so the samples are spread over its period.
  const idle = (round) => sleep(50 + ((round * 37) % 300));
  const [ours, theirs] = await alternate(
    100,
    (round) => idle(round).then(() => pickupTime(scratch, repo, `t${round}`)),
    (round) => idle(round).then(() => timeToStart(scratch, (command) => pueue.run('add', command))),
  );
  row('Drop to Codex started, median', 'ms', quantile(ours), '`pueue add` to start', quantile(theirs));
  row('The same, p99', 'ms', quantile(ours, 0.99), "pueue's median", quantile(theirs));
}

export async function throughput(create) {
  for (const count of [200, 2000]) {
    const scratch = await create();
    const repo = scratch.repo({ 'package.json': { name: 'app', scripts: { test: 'node --test' } }, 'index.js': '' });
    const pueue = await startPueue(scratch);
    const agent = await startAgent(scratch);
    await runDropped(scratch, 'warm', 8, () => trivial(repo));
    let verify;
    const ours = await timed(async () => (verify = await runDropped(scratch, 'batch', count, () => trivial(repo))));
    await verify();
    await agent.stop();

    // pueue's tasks are queued before its clock starts; intray's time includes taking them in.
    await pueue.run('pause');
    await must(
      scratch.spawn(['sh', '-c', `for n in $(seq ${count}); do pueue add "echo done > pueue/$n.txt; true"; done`], {
        env: pueue.env,
      }).done,
    );
    const theirs = await timed(async () => {
      await pueue.run('start');
      await until(() => scratch.has(`pueue/${count}.txt`), 20);
    });
    await pueue.stop();
    row(
      `Tasks a second, ${count.toLocaleString('en')} tasks`,
      '/s',
      (count / ours) * 1000,
      'pueue',
      (count / theirs) * 1000,
    );
  }
}
