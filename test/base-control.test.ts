import fs from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { lineKey } from '../src/gates/control/likeness.ts';
import { obstaclesIn } from '../src/gates/control/obstacles.ts';
import { harmlessLines } from '../src/sandbox/user-settings.ts';
import { DONE, simple, test } from './support/world.ts';

const ALLOW = { allow: ['preexisting_failures'] };
const BLOCKED_ON_BASE = { verdict: 'BLOCKED', reason: { code: 'gate_fails_on_base' } };
/** Fails in words that intray does not know, with another time, id and path in each run. */
const UNKNOWN = 'echo "$(date) job $$: the flux valve is stuck, see $(mktemp -u)"; exit 3';

const withoutLog = (message) => message.replace(/ \(\/.+\.log\)$/, '');
const promptOf = (scratch, attempt) => {
  const folder = join(scratch.home, `state/t/attempt-${attempt}`);
  const name = fs.readdirSync(folder).find((file) => file.includes('prompt'));
  return fs.readFileSync(join(folder, name!), 'utf8');
};

/** A stand-in for a database, on a port of this test's own. It starts out stopped. */
async function database() {
  const server = createServer((socket) => socket.end());
  const listen = (port) => new Promise<void>((resolve) => server.listen(port, '127.0.0.1', resolve));
  const stop = () => new Promise((resolve) => server.close(resolve));
  await listen(0);
  const { port } = server.address() as any;
  await stop();
  return { port, stop, start: () => listen(port), connect: `require('net').connect(${port}, '127.0.0.1').resume()` };
}

test('a gate that fails alike in unknown words gets one turn, is never FAIL or PASS, and doctor agrees', async ({
  quick,
}) => {
  const repo = quick.repo({
    '.intray.json': { gates: [{ name: 'check', command: 'sh check.sh' }] },
    'check.sh': UNKNOWN,
  });
  const outcome = await quick.run('t', simple(repo, { gates: undefined, max_repairs: 5, ...ALLOW }));
  expect(outcome).toMatchObject({ ...BLOCKED_ON_BASE, attempts: 2, files_modified: ['t.txt'] });
  expect(promptOf(quick, 1)).toContain('The base fails too, in the same way');
  const check = (await quick.json(['doctor', '--repo', repo])).checks.at(-1);
  const cause = expect.stringMatching(/^The check gate fails on the base too: .*the flux valve is stuck/);
  expect([check.status, check.detail, outcome.reason.message]).toEqual(['fail', cause, cause]);
  expect(outcome.summary).toContain(check.cure);
});

test('a retry after the cure runs the gates again, and not the model', async ({ quick }) => {
  const task = simple(quick.repo(), { gates: [`test -e '${quick.path('cured')}'`], max_repairs: 0 });
  expect(await quick.run('t', task)).toMatchObject(BLOCKED_ON_BASE);
  quick.write('cured', '');
  await quick.cli(['retry', 't']);
  await quick.drain();
  expect(quick.outcome('t')).toMatchObject({ verdict: 'PASS', attempts: 1 });
});

test('a task that mends the gate in its one turn passes', async ({ world }) => {
  world.script({ execute: ['touch notes', 'touch valve', { say: DONE }] });
  const task = simple(world.repo(), { prompt: 'Free the valve', gates: [`test -e valve || { ${UNKNOWN}; }`] });
  expect(await world.run('t', task)).toMatchObject({ verdict: 'PASS', attempts: 2 });
});

test('a gate that fails in another way than the base is repaired, and the prompt says so', async ({ quick }) => {
  const repo = quick.repo({ says: 'the valve is stuck\n' });
  const task = simple(repo, { prompt: 'run: echo the pipe has burst > says', gates: ['cat says; false'] });
  expect((await quick.run('t', { ...task, max_repairs: 1 })).reason.code).toBe('gates_failed');
  expect(promptOf(quick, 1)).toMatch(/The base fails this gate too, but in another way[^]*the valve is stuck/);
});

test.for([
  ['times out', { command: 'sleep 60', timeout_seconds: 1 }],
  ['names its failures anew in each run', 'echo "error TS1: no answer from worker $$"; false'],
  ['lists the files and passing tests of the work', 'for f in *; do echo "Reading $f"; echo "ok $f"; done; false'],
])('a gate that %s, as on the base, is not FAIL', async ([, gate], { quick }) => {
  const task = simple(quick.repo(), { gates: [gate], max_repairs: 0, ...ALLOW });
  expect(await quick.run('t', task)).toMatchObject(BLOCKED_ON_BASE);
});

test('a failure whose name differs only by a number is new', async ({ quick }) => {
  const gates = ['echo "error TS1: case $(ls | wc -l)"; false'];
  expect((await quick.run('t', simple(quick.repo(), { gates, max_repairs: 0 }))).verdict).toBe('FAIL');
});

test('a base that was green before the machine broke is run again, and land refuses too', async ({ quick }) => {
  const [repo, fuse] = [quick.repo(), quick.write('fuse', '')];
  const task = simple(repo, { gates: [{ kind: 'test', command: `test -e '${fuse}'` }], max_repairs: 0, ...ALLOW });
  expect((await quick.run('a', task)).verdict).toBe('PASS');
  fs.rmSync(fuse);
  expect(await quick.run('b', task)).toMatchObject(BLOCKED_ON_BASE);
  quick.commit(repo, { meanwhile: '' });
  expect((await quick.cli(['land', 'a'])).code).not.toBe(0);
  expect(fs.existsSync(join(repo, 'a.txt'))).toBe(false);
});

test('a refused database blocks later tasks before the model, as doctor says, until it is started', async ({
  quick,
}) => {
  const db = await database();
  const repo = quick.repo({ '.intray.json': { gates: ['node db.cjs'] }, 'db.cjs': db.connect });
  const task = simple(repo, { gates: undefined });
  const blocked = { verdict: 'BLOCKED', reason: { code: 'gate_needs_service' } };
  const first = await quick.run('a', task);
  expect(first).toMatchObject({ ...blocked, attempts: 1 });
  expect(JSON.stringify([first.summary, first.next_steps])).not.toContain('network');
  expect(await quick.run('b', task)).toMatchObject({ ...blocked, attempts: 0, files_modified: [] });
  const check = (await quick.json(['doctor', '--repo', repo])).checks.at(-1);
  expect(withoutLog(check.detail)).toBe(withoutLog(first.reason.message));
  expect(first.summary).toContain(check.cure);

  await db.start();
  await quick.cli(['retry', 'b']);
  await quick.drain();
  await db.stop();
  expect(quick.outcome('b')).toMatchObject({ verdict: 'PASS', files_modified: ['b.txt'] });
});

test("the cure for a refused port works in the sandbox: the gate's command starts the service", async ({ world }) => {
  const { port, connect } = await database();
  const serve = `require('net').createServer((s) => s.end()).listen(${port}, '127.0.0.1', () => require('./db.cjs')).unref()`;
  const repo = world.repo({ 'db.cjs': connect, 'with-db.cjs': serve });
  expect((await world.run('t', simple(repo, { gates: ['node db.cjs'] }))).reason.code).toBe('gate_needs_service');
  await world.cli(['retry', 't', '--set', 'gates=node with-db.cjs']);
  await world.drain();
  expect(world.outcome('t')).toMatchObject({ verdict: 'PASS', attempts: 1 });
});

test('allow lifts named tests that need a database, even on a base that is known to lack it', async ({ quick }) => {
  const { connect } = await database();
  const repo = quick.repo({
    'a.test.cjs': `const { test } = require('node:test');
test('adds', () => {});
test('stores', () => new Promise((_, reject) => ${connect}.on('error', reject)));`,
  });
  const task = simple(repo, { gates: ['node --test'] });
  expect((await quick.run('a', task)).reason.code).toBe('gate_needs_service');
  expect((await quick.run('b', { ...task, ...ALLOW })).verdict).toBe('PASS');
});

test('a missing compiler blocks later tasks, but not one that is to mend the gate, nor any once it is installed', async ({
  quick,
}) => {
  const compiler = quick.path('bin/absent-cc');
  const repo = quick.repo({
    'build.cjs': "fs = require('fs'); fs.existsSync('prebuilt') || require('child_process').execFileSync('absent-cc')",
  });
  const task = simple(repo, { gates: [`PATH="$PATH:${dirname(compiler)}" node build.cjs`] });
  expect(await quick.run('a', task)).toMatchObject({ reason: { code: 'gate_needs_tool' }, attempts: 1 });
  expect(await quick.run('mend', { ...task, prompt: 'run: touch prebuilt' })).toMatchObject({
    attempts: 0,
    summary: expect.stringContaining('If this task is to mend the gate'),
  });
  await quick.cli(['retry', 'mend', '--text', 'This task does away with the compiler']);
  await quick.drain();
  expect(quick.outcome('mend').verdict).toBe('PASS');

  fs.chmodSync(quick.write('bin/absent-cc', '#!/bin/sh\n'), 0o755);
  expect((await quick.run('b', task)).verdict).toBe('PASS');
});

test('a build whose fetch fails is told to open the network', async ({ quick }) => {
  const gates = ['echo "TypeError: fetch failed"; false'];
  expect(await quick.run('t', simple(quick.repo(), { gates }))).toMatchObject({
    reason: { code: 'gate_needs_network' },
    summary: expect.stringContaining('"network": true'),
  });
});

test('errors that passing tests log are not taken for the cause', async ({ quick }) => {
  const repo = quick.repo({
    'a.test.cjs': `const { test } = require('node:test');
console.log('TypeError: fetch failed: connect ECONNREFUSED');
test('copes', () => {});
test('adds', () => { throw new Error('wrong'); });`,
  });
  const outcome = await quick.run('t', simple(repo, { gates: ['node --test'], max_repairs: 0 }));
  expect(outcome.reason.code).toBe('preexisting_failures');
});

test.for([
  ['make: cc: No such file or directory', 'tool'],
  ['error: linker `cc` not found', 'tool'],
  ['cgo: C compiler "gcc" not found: exec: "gcc": executable file not found in $PATH', 'tool'],
  ["error: command 'gcc' failed: No such file or directory", 'tool'],
  ['connection to server at "localhost" (::1), port 5432 failed: Connection refused', 'service'],
  ['Failed to fetch `Inter` from Google Fonts.', 'network'],
])('"%s" is the lack of a %s', ([line, kind]) => {
  expect(obstaclesIn(line)).toEqual([kind]);
});

test.for<any>([
  ['Mon 10:01:02 1 error in 900ms', 'Tue 11:12:13 2 errors in 1.2 s', true],
  ['ERROR  Failed to switch pnpm to v9.1.0 in /a/1/tools', 'ERROR  Failed to switch pnpm to v9.1.0 in /b/tools', true],
  ['lost 0b8e1c52-abcd-4f00-9a1e-52c1d0e7a9b3', 'lost 77aa01fe-12c4-4abc-beef-0123456789ab', true],
  ['FAIL tests/add.sh', 'FAIL tests/half.sh', false],
  ['✗ adds', '✗ halves', false],
])('whether "%s" and "%s" say the same is %s', ([one, other, isSame]) => {
  expect(lineKey(one) === lineKey(other)).toBe(isSame);
});

test('gates see the setting that stops pnpm from switching versions', () => {
  const setting = 'manage-package-manager-versions=false\n';
  expect(harmlessLines(`${setting}//registry.example/:_authToken=abc\n`)).toBe(setting);
});

test('an old green run of the base is checked before the work is blamed', async ({ quick }) => {
  const check = `import { test } from 'node:test'; import fs from 'node:fs';
test('the valve turns', () => { if (fs.existsSync('${quick.path('stuck')}')) throw new Error('Stuck'); });`;
  const task = simple(quick.repo({ 'a.test.mjs': check }), { gates: ['node --test'], max_repairs: 0 });
  expect((await quick.run('a', task)).verdict).toBe('PASS');
  const logs = join(quick.home, 'state/a/attempt-0');
  for (const name of fs.readdirSync(logs)) fs.utimesSync(join(logs, name), 0, 0);
  quick.write('stuck', '');
  expect((await quick.run('b', task)).reason.code).toBe('preexisting_failures');
});

const NODE_TEST = "const t = require('node:test'), assert = require('node:assert'), m = require('./m.js');";

test.for([
  ['node --test', 'exports.a = 2; exports.b = 0', 'b.test.js'],
  ['node --test --test-reporter=spec', 'exports.a = 2; exports.b = 0', 'b.test.js'],
  ['! grep -q eval m.js || echo "error: eval is banned"; node --test', 'exports.a = exports.b = eval(1)', 'banned'],
])('an old failure of `%s` hides no new one that has its name, or none', async ([gate, source, words], { quick }) => {
  const repo = quick.repo({
    'm.js': 'exports.a = exports.b = 1',
    'a.test.js': `${NODE_TEST} t('works', () => assert.equal(m.a, 2));`,
    'b.test.js': `${NODE_TEST} t('works', () => assert.equal(m.b, 1));`,
  });
  const task = simple(repo, { prompt: `run: echo '${source}' > m.js`, gates: [gate], max_repairs: 0, ...ALLOW });
  expect(await quick.run('t', task)).toMatchObject({ verdict: 'FAIL', summary: expect.stringContaining(words) });
});

test('a line that varies on the base too is no difference', async ({ quick }) => {
  const gates = ['echo "mirror $(LC_ALL=C tr -dc g-z < /dev/urandom | head -c 9)"; echo licence expired; false'];
  expect(await quick.run('t', simple(quick.repo(), { gates, max_repairs: 0 }))).toMatchObject(BLOCKED_ON_BASE);
});
