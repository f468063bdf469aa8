import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished } from 'vitest';
import { findCodex } from '../../src/sandbox/codex/binary.ts';
import { logInToChatGpt } from '../support/chatgpt.ts';
import { CODEX, obedient, test } from '../support/world.ts';

const TASKS = Number(process.env.SOAK_TASKS ?? 300);
const STALL_SECONDS = 20;

test('a night on a ChatGPT login passes every task, whatever it meets', { timeout: 3_600_000 }, async ({ world }) => {
  let seed = Number(process.env.SOAK_SEED ?? 1);
  const random = () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32;
  const login = await logInToChatGpt(world);
  const programs = fs.mkdtempSync('/var/tmp/intray-soak-');
  onTestFinished(() => fs.rmSync(programs, { recursive: true }));
  for (const name of ['current', 'next']) {
    fs.cpSync(dirname(dirname(findCodex(CODEX))), join(programs, name), { recursive: true });
  }
  world.configure({ codex_bin: join(programs, 'current/bin/codex'), concurrency: 3 });

  /** The provider answers with `move` until `isOver`. */
  const answering = async (move, isOver) => {
    let struck = 0;
    world.model = (request) => (world.requests.splice(0), struck++, typeof move === 'function' ? move(request) : move);
    await expect.poll(() => struck > 0 && isOver(), { timeout: 600_000 }).toBeTruthy();
    world.model = (request) => (world.requests.splice(0), obedient(request));
  };
  const isPaused = () => fs.existsSync(join(world.home, 'outbox/_queue'));
  const limit = (error) => ({ status: 429, body: { error: { type: 'usage_limit_reached', ...error } } });
  const faults = {
    outage: () => answering({ status: 500 }, isPaused),
    'cut stream': () => answering({ failure: { code: 'server_error', message: 'Cut' } }, isPaused),
    'rate limit': () => answering({ status: 429 }, isPaused),
    'usage limit': () => answering(limit({ plan_type: 'pro', resets_at: Math.floor(Date.now() / 1000) }), isPaused),
    'unknown error': () => answering({ status: 400, body: { error: { message: 'The moon is full' } } }, isPaused),
    'one unknown error': () => answering({ status: 400, body: { error: { message: 'A stray ray' } } }, () => true),
    stall: () => answering({ hang: true }, () => true),
    async 'expired token'() {
      const refreshes = () => login.asked.filter((url) => url.includes('/oauth/token')).length;
      const before = refreshes();
      await answering({ status: 401 }, () => refreshes() > before);
    },
    async 'frozen agent'() {
      agent.kill('SIGSTOP');
      await sleep(STALL_SECONDS * 1500);
      agent.kill('SIGCONT');
    },
    async upgrade() {
      fs.rmSync(join(programs, 'current'), { recursive: true });
      await sleep(3000);
      fs.renameSync(join(programs, 'next'), join(programs, 'current'));
    },
  };

  const repo = world.repo();
  const ids = Array.from({ length: TASKS }, (_, number) => `t${number}`);
  const task = (id) => ({ id, repo, prompt: `run: echo done > ${id}.txt`, gates: [`test -e ${id}.txt`] });
  world.drop(
    'night',
    ids.map((id) => ({ ...task(id), stall_seconds: STALL_SECONDS })),
  );
  const agent = world.agent();
  const ended = () => ids.filter((id) => fs.existsSync(join(world.home, 'outbox', id))).length;
  const order = Object.keys(faults)
    .map((name) => ({ name, key: random() }))
    .toSorted((a, b) => a.key - b.key);
  for (const [index, { name }] of order.entries()) {
    const after = ((index + random()) / order.length) * TASKS * 0.85;
    await expect.poll(() => ended() > after && !isPaused(), { timeout: 900_000, interval: 200 }).toBe(true);
    console.log(`${name}, after ${ended()} tasks`);
    await faults[name]();
  }
  await expect.poll(ended, { timeout: 900_000, interval: 200 }).toBe(TASKS);

  const results = ids.map((id) => world.outcome(id));
  const isClean = ({ task_id, verdict, attempts, review, files_modified }) =>
    verdict === 'PASS' && attempts === 1 && review && files_modified.join() === `${task_id}.txt`;
  expect(results.filter((result) => !isClean(result)).map(({ task_id, summary }) => [task_id, summary])).toEqual([]);
});
