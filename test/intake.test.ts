import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { CLI, INSTANT_CODEX, simple, test } from './support/world.ts';

const inInbox = (world, name) => join(world.home, 'inbox', name);
const age = (path, seconds) => fs.utimesSync(path, Date.now() / 1000 - seconds, Date.now() / 1000 - seconds);
const tasksOf = (world) =>
  fs
    .readdirSync(join(world.home, 'state'))
    .filter((name) => name !== '_agent')
    .toSorted();

test('files as people save and type them give the same task', async ({ quick }) => {
  const repo = quick.repo({ 'a.txt': '' }, 'user/shop');
  const clean = JSON.stringify(
    { repo, prompt: 'Café', gates: ['true'], max_repairs: 3, network: false, sandbox: 'read-only' },
    null,
    2,
  );
  const variants = {
    clean,
    bom: `\ufeff${clean}`,
    utf16le: Buffer.from(`\ufeff${clean}`, 'utf16le'),
    utf16be: Buffer.from(`\ufeff${clean}`, 'utf16le').swap16(),
    crlf: clean.replaceAll('\n', '\r\n'),
    typed: `// Tonight\n{ "CWD": "~/shop", /* it's */ "Objective": "Café", "gates": "true", "maxRepairs": "3", "network": "False", "Sandbox": "readOnly", "model": null, }`,
    relative: clean.replace(repo, '../user/shop/'),
  };
  await quick.cli(['pause']);
  for (const [name, content] of Object.entries(variants)) quick.drop(name, content);
  await quick.drain();
  for (const name of Object.keys(variants)) {
    expect({ ...quick.read('state', name, 'task.json'), accepted: 0 }).toEqual({
      ...JSON.parse(clean),
      task_id: name,
      schema_version: 1,
      accepted: 0,
    });
  }
});

test('an invalid file gets an escalation that names the cause, with its bytes, and the agent carries on', async ({
  quick,
}) => {
  const task = simple(quick.repo());
  fs.mkdirSync(quick.path('plain'));
  const cases = {
    syntax: ['{\n  "prompt": oops\n}', /line 2, column 13/],
    latin1: [Buffer.from('{"prompt": "caf\xe9"}', 'latin1'), /not UTF-8/],
    misspelt: [{ ...task, scpoe: {} }, /Unknown key "scpoe". Did you mean "scope"/],
    nested: [{ ...task, gates: [{ comand: 'x' }] }, /gates\[0\]: Unknown key "comand". Did you mean "command"/],
    twice: ['{"prompt": "a", "prompt": "b"}', /Duplicate key "prompt"/],
    alias: [{ ...task, objective: 'b' }, /"prompt" and "objective"/],
    missing: [{ repo: task.repo }, /prompt: is required/],
    date: [{ ...task, not_before: '01/02/2027' }, /not_before: must be an ISO time/],
    thousand: [{ ...task, max_tokens: '1.000' }, /max_tokens/],
    bignumber: ['{"metadata": 12345678901234567890}', /put it in quotes/],
    list: [[task, { ...task, repo: '/no/such' }], /\[1\]\.repo: there is no folder/],
    nogit: [{ ...task, repo: quick.path('plain') }, /"workspace": "in_place"/],
    access: [{ ...task, sandbox: 'danger-full-access' }, /allow_full_access/],
    backend: [{ ...task, review: 'nobody' }, /no backend "nobody"/],
    escape: [{ ...task, copy: '../../secret' }, /copy\[0\]/],
    newer: [{ ...task, schema_version: 2 }, /schema_version 2/],
  };
  const bytes = {};
  for (const [name, [content]] of Object.entries(cases)) {
    quick.drop(name, content);
    age(inInbox(quick, `${name}.json`), 11);
    bytes[name] = fs.readFileSync(inInbox(quick, `${name}.json`));
  }
  expect((await quick.run('good', task)).verdict).toBe('PASS');
  for (const [name, [, cause]] of Object.entries(cases)) {
    expect(quick.outcome(name)).toMatchObject({
      file: 'escalation.json',
      verdict: 'BLOCKED',
      reason: { code: 'invalid_task', message: expect.stringMatching(cause) },
    });
    expect(fs.readFileSync(quick.outcome(name).original)).toEqual(bytes[name]);
  }
  expect(tasksOf(quick)).toEqual(['good']);

  // Mended and dropped again, it gets its name, and the rejection is kept.
  expect((await quick.run('missing', task)).verdict).toBe('PASS');
  expect(fs.readFileSync(quick.outcome('missing-rejected').original)).toEqual(bytes['missing']);
});

test('a slow writer is waited for; an empty file for longer', async ({ quick }) => {
  const text = JSON.stringify(simple(quick.repo()));
  quick.write(inInbox(quick, 'slow.json'), text.slice(0, 20));
  age(quick.write(inInbox(quick, 'empty.json'), ''), 60);
  age(quick.write(inInbox(quick, 'abandoned.json'), ''), 601);
  await quick.drain();
  expect(fs.readdirSync(join(quick.home, 'outbox'))).toEqual(['abandoned']);
  fs.appendFileSync(inInbox(quick, 'slow.json'), text.slice(20));
  await quick.drain();
  expect(quick.outcome('slow').verdict).toBe('PASS');
});

test('a pipe, a folder, a link or a stray file never hangs the agent or costs its target anything', async ({
  quick,
}) => {
  const target = quick.write('target.json', simple(quick.repo()));
  execFileSync('mkfifo', [inInbox(quick, 'pipe.json')]);
  fs.symlinkSync(target, inInbox(quick, 'link.json'));
  const left = ['._t.json', '.hidden.json', 'folder.json/inner.json', 'notes.txt'].map((name) =>
    quick.write(inInbox(quick, name), '{}'),
  );
  await quick.drain();
  expect([quick.outcome('pipe').reason.message, quick.outcome('link').reason.message]).toEqual([
    expect.stringContaining('pipe'),
    expect.stringContaining(target),
  ]);
  expect([target, ...left].every((path) => fs.existsSync(path))).toBe(true);
});

test('a given id is an idempotency key; without one every drop is new', async ({ quick }) => {
  const task = simple(quick.repo());
  const first = await quick.run('fix', { ...task, task_id: 'fix' });
  quick.drop('again', { id: 'fix', ...task });
  await quick.run('fix', { ...task, task_id: 'fix', prompt: 'Something else' });
  expect([quick.outcome('fix'), quick.outcome('again')]).toEqual([first, undefined]);
  expect(quick.outcome('fix-rejected').reason.message).toContain('already names a different task');
  for (let drop = 0; drop < 3; drop++) await quick.run('nightly', task);
  expect(tasksOf(quick)).toEqual(['fix', 'nightly', 'nightly-2', 'nightly-3']);
});

test('any id works, shares no folder or branch, and stays inside the home', async ({ quick }) => {
  const repo = quick.repo();
  const ids = [
    '修正',
    'Fix',
    'fix',
    '../../up',
    'a/b',
    'a b',
    '_queue',
    '-rf',
    'x.lock',
    'é'.repeat(300),
    '$(touch pwned)',
  ];
  await quick.run(
    'all',
    ids.map((task_id) => simple(repo, { task_id, prompt: 'run: touch x' })),
  );
  const reports = await Promise.all(
    ids.map((id) => quick.cli(['show', '--json', '--', id]).then(({ stdout }) => JSON.parse(stdout))),
  );
  expect(reports.map(({ task_id, verdict }) => [task_id, verdict])).toEqual(ids.map((id) => [id, 'PASS']));
  expect(new Set(reports.map(({ branch }) => branch.toLowerCase())).size).toBe(ids.length);
  expect(new Set(tasksOf(quick).map((name) => name.toLowerCase())).size).toBe(ids.length);
  expect(tasksOf(quick)).toEqual(expect.arrayContaining(['修正', 'Fix']));
});

test('an inbox that is deleted and made again is still watched, and a bad config edit changes nothing', async ({
  quick,
}) => {
  const repo = quick.repo();
  const agent = quick.agent();
  await expect.poll(() => agent.output).toContain('Watching');
  fs.rmSync(join(quick.home, 'inbox'), { recursive: true });
  quick.write(
    join(quick.home, 'intray.config.json'),
    `\ufeff{ "codexBin": ${JSON.stringify(INSTANT_CODEX)}, "Defaults": { "gates": "echo from-config" }, }`,
  );
  await expect.poll(() => agent.output).toContain('Read the config again');
  quick.write(join(quick.home, 'intray.config.json'), '{ "concurency": 2 }');
  await expect.poll(() => agent.output).toContain('Did you mean');
  quick.drop('t', { repo, prompt: 'Go' });
  await expect.poll(() => quick.outcome('t')?.gates.results[0].output).toBe('from-config');
});

test('a burst under one reused name loses and repeats nothing, with three agents', async ({ quick }) => {
  const repo = quick.repo();
  await quick.cli(['pause']);
  for (let count = 0; count < 3; count++) quick.agent();
  for (let number = 0; number < 60; number++) {
    quick.drop('same', simple(repo, { metadata: number }));
    await expect.poll(() => fs.existsSync(inInbox(quick, 'same.json')), { interval: 1 }).toBe(false);
  }
  for (let number = 60; number < 400; number++) quick.drop(`burst${number}`, simple(repo, { metadata: number }));
  await expect.poll(() => fs.readdirSync(join(quick.home, 'inbox'))).toEqual([]);
  const numbers = tasksOf(quick).map((id) => quick.read('state', id, 'task.json').metadata);
  expect(numbers.toSorted((a, b) => a - b)).toEqual([...Array(400).keys()]);
});

test('each limit is refused by name under a small heap', async ({ quick }) => {
  const task = simple(quick.repo());
  const cases = {
    large: [Buffer.alloc(17 * 2 ** 20, ' '), '16 MiB'],
    many: [JSON.stringify(Array(10_001).fill(task)), '10,000 tasks'],
    deep: ['['.repeat(1_000_000), '64 levels'],
    long: [JSON.stringify({ ...task, prompt: 'x'.repeat(15_000_000) }), '900,000 characters'],
    values: [`{"metadata":[${'1,'.repeat(5_000_000)}1]}`, '250,000 values'],
  };
  for (const [name, [content]] of Object.entries(cases)) quick.drop(name, content);
  expect((await quick.spawn([process.execPath, '--max-old-space-size=64', CLI, 'run', '--once']).done).code).toBe(0);
  for (const [name, [, limit]] of Object.entries(cases)) expect(quick.outcome(name).reason.message).toContain(limit);
  expect((await quick.run('fits', { ...task, prompt: 'x\n'.repeat(450_000) })).verdict).toBe('PASS');
});

test('a huge gate log keeps its head and tail, and the repair gets the assertion from its middle', async ({
  quick,
}) => {
  const noise = (megabytes) => `yes '${'noise '.repeat(100)}' | head -c ${megabytes}000000`;
  const gate = `echo HEAD; ${noise(10)}; echo; echo 'AssertionError: expected 1 to be 2'; ${noise(90)}; echo; echo TAIL; false`;
  const { gates } = await quick.run(
    't',
    simple(quick.repo(), {
      gates: [{ name: 'big', command: gate }],
      max_repairs: 0,
      allow: 'no_changes',
      prompt: 'run: true',
    }),
  );
  const log = fs.readFileSync(gates.results[0].log, 'latin1');
  expect(log.length).toBeLessThanOrEqual(64 * 2 ** 20);
  expect([log.slice(0, 4), log.slice(-5), log.includes('[intray left out')]).toEqual(['HEAD', 'TAIL\n', true]);
  expect(gates.results[0].output).toMatch(/expected 1 to be 2[^]*TAIL/);
  expect(gates.results[0].output.length).toBeLessThan(7000);
});

test("the agent's own log is rotated", async ({ quick }) => {
  const log = quick.write(join(quick.home, 'state/_agent/agent.log'), Buffer.alloc(9 * 2 ** 20, '\n'));
  await quick.drain();
  expect([fs.statSync(`${log}.1`).size, fs.readFileSync(log, 'utf8')]).toEqual([
    9 * 2 ** 20,
    expect.stringContaining('Draining'),
  ]);
});
