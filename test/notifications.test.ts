import { once } from 'node:events';
import fs from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished } from 'vitest';
import { INSTANT_CODEX, simple, test } from './support/world.ts';

async function receiver(onPost) {
  const server = createServer(async (request, response) => onPost(await json(request), response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as any).port}/`;
}

test("each hook gets the file's path and task id in its environment, and the JSON on stdin; task text runs nothing", async ({
  quick,
}) => {
  const hook = `{ printf '%s\\n' "$INTRAY_TASK_ID" "$INTRAY_FILE"; cat; } > "${quick.root}/$INTRAY_EVENT"`;
  quick.configure({ codex_bin: INSTANT_CODEX, hooks: { report: hook, escalation: ['sh', '-c', hook], request: hook } });
  const repo = quick.repo();
  const id = '$(touch pwned)';
  await quick.run('all', [
    simple(repo, { id, prompt: 'run: touch x' }),
    simple(repo, { id: 'bad', gates: 'test ! -e bad.txt' }),
    simple(repo, { id: 'asks', review: 'lead' }),
  ]);
  for (const [kind, task] of Object.entries({ report: id, escalation: 'bad', request: 'asks' })) {
    const [heardId, path, ...rest] = fs.readFileSync(quick.path(kind), 'utf8').split('\n');
    expect([heardId, rest.join('\n')]).toEqual([task, fs.readFileSync(path, 'utf8')]);
  }
  expect(fs.existsSync(join(quick.home, 'pwned'))).toBe(false);
});

test('a hook that hangs holds up no task, and runs again after a crash', async ({ quick }) => {
  const [heard, go] = [quick.path('heard'), quick.path('go')];
  quick.configure({
    codex_bin: INSTANT_CODEX,
    hooks: {
      report: `test -e '${go}' || { until test -e '${go}'; do sleep 0.1; done; exit; }; echo $INTRAY_TASK_ID >> '${heard}'`,
    },
  });
  quick.drop('t', Array(6).fill(simple(quick.repo())));
  const agent = quick.agent();
  await expect
    .poll(async () => (await quick.json(['status'])).tasks.filter(({ group }) => group === 'land').length)
    .toBe(6);
  await agent.stop('SIGKILL');
  quick.write(go, '');
  await quick.drain();
  expect(new Set(fs.readFileSync(heard, 'utf8').trim().split('\n')).size).toBe(6);
});

test('progress is posted at 0, 10, 50, 80 and 100, in order, through an approval and a repair', async ({ quick }) => {
  const posts = [];
  quick.configure({
    codex_bin: INSTANT_CODEX,
    progress_url: await receiver((post, response) => (posts.push(post), response.end())),
  });
  quick.drop('t', simple(quick.repo(), { prompt: 'run: touch first', gates: 'ls t.txt', require_approval: 'start' }));
  quick.agent();
  await expect.poll(() => quick.outcome('t')?.verdict).toBe('NEEDS_HUMAN');
  await quick.cli(['approve', 't']);
  await expect.poll(() => posts.at(-1).progress).toBe(100);
  expect(posts).toEqual(
    [0, 10, 50, 80, 100].map((progress) => ({ agent: 'intray', task: 't', progress, note: expect.any(String) })),
  );
});

test('a receiver that never answers, and a hook that fails, fail no task', async ({ quick }) => {
  quick.configure({ codex_bin: INSTANT_CODEX, progress_url: await receiver(() => {}), hooks: { report: 'false' } });
  quick.drop('t', simple(quick.repo()));
  const agent = quick.agent();
  await expect
    .poll(() => agent.output)
    .toMatch(/hook failed[^]*did not take a post|did not take a post[^]*hook failed/);
  expect(quick.outcome('t').verdict).toBe('PASS');
});
