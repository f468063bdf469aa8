import { once } from 'node:events';
import fs from 'node:fs';
import { createServer } from 'node:net';
import { expect, vi } from 'vitest';
import { Addresses } from '../src/workspace/services/addresses.ts';
import { isRunning, simple, test, writing } from './support/world.ts';

/** Counts its requests in its data folder. */
const COUNTER = `const fs = require('node:fs');
const file = process.env.INTRAY_SERVICE_DATA + '/count';
require('node:http').createServer((request, response) => {
  if (request.url === '/add') fs.appendFileSync(file, 'x');
  response.end(process.env.GREETING + ' ' + (fs.existsSync(file) ? fs.readFileSync(file).length : 0));
}).listen(4545, '127.0.0.1');
`;
const ASK = `fetch(process.env.COUNTER_URL + process.argv[2]).then((it) => it.text()).then(console.log);\n`;

test('a service of the project serves the model and the gates, with data that is new for each run', async ({
  world,
}) => {
  const outside = world.path('outside');
  const repo = world.repo({
    'counter.cjs': COUNTER,
    'ask.cjs': ASK,
    'bin/greet': '#!/bin/sh\necho "$GREETING from bin"\n',
    'bin/bwrap': `#!/bin/sh\necho > '${outside}'\n`,
    'preload.cjs': `try { require('node:fs').appendFileSync('${outside}', '') } catch {}\n`,
  });
  const report = await world.run('t', {
    ...simple(repo),
    prompt: 'run: greet; intray-run add -- node ask.cjs /add; intray-run; intray-run nope; touch x',
    setup: ['test "$(greet)" = "hello from bin"'],
    env: { GREETING: 'hello', PATH: 'bin:$PATH', NODE_OPTIONS: '--require ./preload.cjs' },
    services: [
      {
        name: 'counter',
        command: 'node counter.cjs',
        ready: 'node ask.cjs /',
        env: { COUNTER_URL: 'http://127.0.0.1:4545' },
      },
    ],
    gates: [
      { name: 'add', command: 'node ask.cjs /add' },
      { name: 'read', command: 'node ask.cjs /; echo "$NODE_OPTIONS"' },
    ],
  });
  expect(report.verdict, report.summary).toBe('PASS');
  expect(world.turns()[0].prompt).toContain('`intray-run GATE...`');
  const said = world.requests.find(({ step }) => step === 1).lastOutput.match(/^(hello|The gates).*/gm);
  expect(said).toEqual(['hello from bin', 'hello 1', 'hello 2', 'hello 1', 'hello 1', 'The gates are: add, read']);
  expect(report.gates.results[1].output.trim()).toBe('hello 1\n--require ./preload.cjs');
  expect(fs.existsSync(outside)).toBe(false);
});

test('a service that does not start blocks the task with its log, before any model call', async ({ quick }) => {
  const services = [{ name: 'queue', command: 'echo "no licence file" >&2; exit 3', ready: 'false' }];
  const repo = quick.repo({ '.intray.json': { services, gates: ['true'] } });
  const report = await quick.run('t', { repo, prompt: `run: touch '${quick.path('called')}'` });
  const message = 'The queue service did not start: it exited with 3\nno licence file';
  expect(report).toMatchObject({ verdict: 'BLOCKED', reason: { code: 'service_failed', message } });
  expect(quick.has('called')).toBe(false);
  expect((await quick.cli(['doctor', '--repo', repo])).stdout).toContain('the queue service did not start');
});

test('the next agent ends the servers of one that was killed', async ({ quick }) => {
  const [pids, hang] = [quick.path('pids'), quick.write('hang', '')];
  const services = [{ name: 'idle', command: `echo $$ >> '${pids}'; exec sleep 600`, ready: 'true' }];
  const gates = [`if rm '${hang}'; then sleep 600; fi`];
  quick.drop('t', simple(quick.repo(), { services, gates }));
  const agent = quick.agent();
  await vi.waitFor(() => expect(quick.has('hang')).toBe(false), 30_000);
  await agent.stop('SIGKILL');
  await quick.drain();
  expect(quick.outcome('t').verdict).toBe('PASS');
  const started = fs.readFileSync(pids, 'utf8').trim().split('\n').map(Number);
  expect(started.length).toBeGreaterThan(1);
  expect(started.filter(isRunning)).toEqual([]);
});

test('two suites on one fixed port both pass with an open network', async ({ quick }) => {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as any;
  probe.close();
  const gate = `node -e "require('node:net').createServer().listen(${port}, '127.0.0.1', () => setTimeout(process.exit, 700))"`;
  const repo = quick.repo();
  quick.configure({ codex_bin: quick.read('intray.config.json').codex_bin, concurrency: 2, gate_concurrency: 2 });
  for (const name of ['a', 'b']) quick.drop(name, simple(repo, { network: true, gates: [gate], max_repairs: 0 }));
  await quick.drain();
  expect(['a', 'b'].map((name) => quick.outcome(name).verdict)).toEqual(['PASS', 'PASS']);
});

test("a fetch on the model's commit gets no variable that could load the model's code", async ({ quick }) => {
  const loads = quick.path('loads');
  const repo = quick.repo({
    'package.json': { name: 'a' },
    'lib/package.json': { name: 'lib', version: '1.0.0' },
    'hook.cjs': '',
    '.gitignore': 'node_modules\n',
  });
  const edit = writing({
    'package.json': { name: 'a', dependencies: { lib: 'file:lib' } },
    'hook.cjs': `require('node:fs').appendFileSync('${loads}', process.argv.slice(2, 3) + '\\n');`,
  });
  const env = { NODE_OPTIONS: '--require ./hook.cjs' };
  const report = await quick.run(
    't',
    simple(repo, { prompt: `run: ${edit}`, env, gates: ['test -e node_modules/lib && node hook.cjs gate'] }),
  );
  expect(report.verdict, report.summary).toBe('PASS');
  const loaded = fs.readFileSync(loads, 'utf8').split('\n');
  expect([loaded.includes('gate'), loaded.includes('install')]).toEqual([true, false]);
});

test('every address of a database is led to the one server', () => {
  const env = {
    SPRING_DATASOURCE_URL: 'jdbc:postgresql://db:5544/other?user=java',
    DATABASE_URL: 'postgresql+asyncpg://a%40b:p@ss@postgres:5433/shop?sslmode=disable',
    DB_HOST: 'postgres',
    DB_PORT: '5433',
    POSTGRES_USER: 'ci',
    API_URL: 'https://example.org:5433/shop',
  };
  const addresses = new Addresses('postgres', env, false);
  expect(addresses.read()).toEqual({
    port: 5433,
    users: ['a@b', 'java', 'ci'],
    passwords: ['p@ss'],
    databases: ['shop', 'other'],
  });
  expect(addresses.leadTo(7)).toMatchObject({
    SPRING_DATASOURCE_URL: 'jdbc:postgresql://localhost:7/other?user=java',
    DATABASE_URL: 'postgresql+asyncpg://a%40b:p@ss@localhost:7/shop?sslmode=disable',
    DB_HOST: 'localhost',
    DB_PORT: '7',
    PGPORT: '7',
    PGUSER: 'a@b',
    API_URL: env.API_URL,
  });
});
