// Several agents work through a queue while they are killed and frozen at random. Usage: chaos.mjs [tasks] [faults] [seed]
import fs from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { INSTANT_CODEX, Scratch } from './scratch.mjs';

const AGENTS = 4;

export async function chaos({ tasks, faults, seed }) {
  const random = () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32;
  const scratch = await Scratch.create({ codex_bin: INSTANT_CODEX, gate_concurrency: 4 });
  const [repo, overlaps, locks] = [scratch.repo(), scratch.path('overlaps'), scratch.path('locks')];
  fs.mkdirSync(locks);
  // The kernel's own locks, on the task and on its workspace, which last exactly as long as the processes that hold them.
  const guard = scratch.write(
    'guard',
    `#!/bin/sh
exec 8> "${locks}/$INTRAY_TASK_ID" 9> "${locks}/slot-$(basename "$(dirname "$PWD")")"
flock -n 8 && flock -n 9 || echo "$INTRAY_TASK_ID" >> "${overlaps}"
sleep 0.05
`,
  );
  const task = {
    repo,
    prompt: `run: ${guard}; echo done > $INTRAY_TASK_ID.txt`,
    gates: [`${guard}; ls $INTRAY_TASK_ID.txt`],
  };
  const ids = Array.from({ length: tasks }, (_, number) => `t${number}x`);
  const ended = () => ids.filter((id) => fs.existsSync(join(scratch.home, 'outbox', id))).length;
  try {
    const agents = Array.from({ length: AGENTS }, () => scratch.agent());
    const counts = { kills: 0, freezes: 0, unreadable: 0 };
    for (let fault = 0, dropped = 0; fault < faults; fault++) {
      while (dropped < ((fault + 1) * tasks) / faults) scratch.drop(ids[dropped++], task);
      await sleep(100 + random() * 400);
      const index = Math.floor(random() * AGENTS);
      if (random() < 0.75) {
        counts.kills++;
        await agents[index].stop('SIGKILL');
        agents[index] = scratch.agent();
      } else {
        counts.freezes++;
        agents[index].kill('SIGSTOP');
        await sleep(random() * 1000);
        agents[index].kill('SIGCONT');
      }
    }
    for (let last = -1, since = 0; ended() < tasks && Date.now() - (since || Date.now()) < 60_000; await sleep(200)) {
      if (ended() !== last) [last, since] = [ended(), Date.now()];
    }
    await Promise.all(agents.map((agent) => agent.stop()));
    await scratch.drain();

    for (const path of fs.readdirSync(scratch.home, { recursive: true }).filter((name) => name.endsWith('.json'))) {
      try {
        scratch.read(path);
      } catch {
        counts.unreadable++;
      }
    }
    const branches = scratch.git(repo, 'for-each-ref', '--format=%(refname:short) %(objectname)');
    const isTrue = (id, outcome = scratch.outcome(id)) =>
      outcome?.verdict === 'PASS' &&
      outcome.files_modified.join() === `${id}.txt` &&
      branches.includes(`${outcome.branch} ${outcome.commit}`);
    return {
      ...counts,
      lost: ids.filter((id) => !isTrue(id)).map((id) => `${id}: ${scratch.outcome(id)?.summary}`),
      extra: fs.readdirSync(join(scratch.home, 'outbox')).filter((id) => !ids.includes(id)),
      overlaps: fs.existsSync(overlaps) ? fs.readFileSync(overlaps, 'utf8').trim().split('\n') : [],
      strays: fs.readdirSync('/proc').filter((pid) => /^\d+$/.test(pid) && environmentOf(pid).includes(scratch.root)),
      fsck: scratch.git(repo, 'fsck', '--strict', '--no-dangling'),
    };
  } finally {
    await scratch.close();
  }
}

function environmentOf(pid) {
  try {
    return fs.readFileSync(`/proc/${pid}/environ`, 'latin1');
  } catch {
    return '';
  }
}

if (process.argv[1] === import.meta.filename) {
  const [tasks = 1000, faults = 300, seed = 1] = process.argv.slice(2).map(Number);
  const result = await chaos({ tasks, faults, seed });
  console.log({ agents: AGENTS, tasks, seed, ...result });
  process.exitCode =
    result.unreadable ||
    [result.lost, result.extra, result.overlaps, result.strays, result.fsck].some(({ length }) => length)
      ? 1
      : 0;
}
