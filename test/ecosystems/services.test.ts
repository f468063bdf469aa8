import { once } from 'node:events';
import fs from 'node:fs';
import { createServer } from 'node:net';
import { expect } from 'vitest';
import { runAs, USERS } from '../support/tries.ts';
import { simple, test } from '../support/world.ts';

const MIGRATE = { name: 'migrate', command: 'psql "$DATABASE_URL" -c "create table orders (id int primary key)"' };
/** Fails on a table that an earlier run has filled. */
const INSERT =
  'psql -v ON_ERROR_STOP=1 -qAt -c "insert into orders values (1)" -c "select current_user, current_database()"';

test.for(USERS)('Postgres needs no config but its name, as %s', async (user, { world }) => {
  const hardCoded = 'psql postgres://postgres:anything@localhost:5432/postgres -Atc "select 6 * 7"';
  const task = simple(world.repo(), {
    prompt: 'run: intray-run; touch x',
    services: ['postgres'],
    gates: [MIGRATE, { name: 'test', command: `${INSERT} && ${hardCoded}` }],
  });
  const report = await runAs(world, user, 't', task);
  expect(report.verdict, report.summary).toBe('PASS');
  expect(world.requests.find(({ step }) => step === 1).lastOutput).toContain('postgres|test\n42');
  expect(report.gates.results[1].output).toContain('postgres|test\n42');
});

test("four tasks with an open network, and their landing, never reach the user's server on the same port", async ({
  world,
}) => {
  let connections = 0;
  const users = createServer((socket) => (connections++, socket.destroy())).listen(0, '127.0.0.1');
  await once(users, 'listening');
  const { port } = users.address() as any;
  const repo = world.repo({
    '.intray.json': {
      services: ['postgres', 'redis'],
      env: {
        DATABASE_URL: `postgres://shop-app:secret@localhost:${port}/shop`,
        REDIS_URL: 'redis://:word@redis:6380/1',
      },
      setup: ['psql "$DATABASE_URL" -c "select 1" || true'],
      gates: [
        { ...MIGRATE, command: `${MIGRATE.command} && valkey-cli -p 6380 -a word incr runs` },
        {
          name: 'test',
          command: `PGPORT=${port} ${INSERT} && valkey-cli --no-auth-warning -p 6380 -a word incr runs && echo "$REDIS_URL"`,
        },
      ],
    },
  });
  world.configure({ concurrency: 4, gate_concurrency: 4 });
  const names = ['a', 'b', 'c', 'd'];
  for (const name of names) {
    world.drop(name, { repo, prompt: `run: psql -c "select 1"; touch ${name}`, network: true, review: 'none' });
  }
  await world.drain();
  for (const name of names) {
    const report = world.outcome(name);
    expect(report.verdict, report.summary).toBe('PASS');
    expect(report.gates.results[1].output.trim()).toBe('shop-app|shop\n2\nredis://:word@localhost:6380/1');
  }
  const landed = await world.cli(['land', '--all']);
  expect(world.git(repo, 'ls-files').split('\n'), landed.stdout + landed.stderr).toEqual(['.intray.json', ...names]);
  users.close();
  expect(connections).toBe(0);
});

test("without a sandbox the port is a free one, and a gate's reruns and the base's start from the migration", async ({
  quick,
}) => {
  quick.configure({ ...quick.read('intray.config.json'), allow_full_access: true });
  const gate = `${INSERT} && test "$PGPORT" != 5432 && test ! -e broken`;
  const report = await quick.run('t', {
    ...simple(quick.repo(), { sandbox: 'danger-full-access' }),
    prompt: 'run: touch broken',
    max_repairs: 0,
    services: ['postgres'],
    gates: [MIGRATE, { name: 'test', command: gate }],
  });
  expect(report).toMatchObject({
    verdict: 'FAIL',
    gates: { results: [{ passed: true }, { baseline: { passed: true } }] },
  });
  const rerun = fs.readFileSync(report.gates.results[1].log.replace(/\.log$/, '-2.log'), 'utf8');
  expect(rerun).toBe('postgres|test\n');
});
