import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { classifyFailure } from '../src/backends/codex/failures.ts';
import { makeDue } from './support/pause.ts';
import { writeCodexHome } from './support/scripted-model.mjs';
import { CODEX, DONE, obedient, simple, test } from './support/world.ts';

const usageLimit = (resetsAt) => ({
  status: 429,
  body: { error: { type: 'usage_limit_reached', plan_type: 'plus', resets_at: resetsAt } },
});

test('a lost login with 30 tasks queued makes one escalation and fails no task, across restarts', async ({ world }) => {
  const repo = world.repo();
  world.model = () => ({ status: 401 });
  world.drop(
    't',
    Array.from({ length: 30 }, () => simple(repo)),
  );
  await world.drain();
  expect(fs.readdirSync(join(world.home, 'outbox'))).toEqual(['_queue']);
  expect(world.outcome('_queue')).toMatchObject({
    reason: { code: 'login_required' },
    summary: expect.stringContaining('codex login'),
  });
  const asked = world.requests.length;
  await world.drain();
  expect(world.requests).toHaveLength(asked);
  expect(new Set((await world.json(['status'])).tasks.map(({ state }) => state))).toEqual(new Set(['pending']));

  // When the time is up, one task probes; its failure doubles the wait.
  makeDue(world);
  await world.drain();
  expect([world.requests.length, world.read('state/_agent/pause.json').failures]).toEqual([asked + 1, 2]);
});

test.for([
  ['rate_limit', { status: 429 }],
  ['outage', { status: 500 }],
  ['usage_limit', { failure: { code: 'insufficient_quota', message: 'No quota' } }],
])('%s pauses the queue, keeps the edits, and lifts by itself', async ([code, move], { world }) => {
  world.script({ execute: [[{ shell: 'touch first' }, move], 'touch second'] });
  world.drop('t', simple(world.repo(), { max_repairs: 0 }));
  world.agent();
  await expect.poll(() => world.outcome('_queue')?.reason.code).toBe(code);
  await expect
    .poll(() => world.state('t'))
    .toMatchObject({ state: 'pending', waiting_for: expect.stringContaining(code) });
  makeDue(world);
  await expect
    .poll(() => world.outcome('t'))
    .toMatchObject({ verdict: 'PASS', attempts: 1, files_modified: ['first', 'second'] });
  expect(world.outcome('_queue')).toBeUndefined();
});

test('a usage limit pauses until its reset time, or until resume', async ({ world }) => {
  const resetsAt = Math.floor(Date.now() / 60_000) * 60 + 3 * 86_400;
  world.model = () => usageLimit(resetsAt);
  await world.run('t', simple(world.repo()), { env: { TZ: 'Asia/Kolkata' } });
  expect(Date.parse(world.outcome('_queue').resume_at)).toBe((resetsAt + 60) * 1000);
  world.model = obedient;
  await world.cli(['resume']);
  expect(world.outcome('_queue')).toBeUndefined();
  await world.drain();
  expect(world.outcome('t').verdict).toBe('PASS');
});

test("a reset time with no date is today's", () => {
  const fault: any = classifyFailure(
    'You’ve hit your usage limit. Upgrade or try again at 3:49 PM.',
    new Date(2027, 0, 2, 9),
  );
  expect(fault.until).toEqual(new Date(2027, 0, 2, 15, 50));
});

test("words about limits in the model's or a gate's output pause nothing", async ({ world }) => {
  const words = 'You’ve hit your usage limit. unexpected status 401 Unauthorized';
  world.script({
    execute: [[{ shell: `echo '${words}'; echo 'bwrap: no'; touch x; false` }, { say: { ...DONE, summary: words } }]],
  });
  expect(await world.run('t', simple(world.repo(), { gates: [`echo '${words}'`] }))).toMatchObject({
    verdict: 'PASS',
    summary: words,
  });
  expect(world.outcome('_queue')).toBeUndefined();
});

test('retry notices before a completed turn are no failure; a stall after them is an outage', async ({ world }) => {
  writeCodexHome(world.codexHome, world.server.port, { retries: 3 });
  const repo = world.repo();
  const hiccup = { failure: { code: 'server_error', message: 'Hiccup' } };
  world.script({ execute: [hiccup, 'touch x'] });
  expect((await world.run('a', simple(repo))).verdict).toBe('PASS');
  expect(fs.readFileSync(join(world.home, 'state/a/attempt-0/events.jsonl'), 'utf8')).toContain('Reconnecting');
  world.script({ execute: [hiccup, { hang: true }] });
  expect(await world.run('b', simple(repo, { stall_seconds: 4 }))).toBeUndefined();
  expect(world.outcome('_queue').reason.code).toBe('outage');
});

test('a full context window goes on in a fresh thread', async ({ world }) => {
  const full = { failure: { code: 'context_length_exceeded', message: 'Too long' } };
  world.script({
    execute: [
      [{ shell: 'touch first' }, full],
      [{ shell: 'touch second' }, { say: DONE }],
    ],
  });
  expect(await world.run('t', simple(world.repo(), { max_repairs: 0 }))).toMatchObject({
    verdict: 'PASS',
    files_modified: ['first', 'second'],
  });
  expect(world.turns()[1].thread).not.toBe(world.turns()[0].thread);
});

test('if the sandbox cannot start, nothing runs and the queue says why', async ({ world }) => {
  const broken = `#!/bin/sh\n[ "$1" = sandbox ] && { echo 'bwrap: Creating new namespace failed' >&2; exit 1; }\nexec '${CODEX}' "$@"\n`;
  world.configure({ codex_bin: world.write('codex', broken) });
  expect(await world.run('t', simple(world.repo()))).toBeUndefined();
  expect(world.outcome('_queue').reason).toMatchObject({
    code: 'sandbox_unavailable',
    message: expect.stringContaining('Creating new namespace failed'),
  });
  expect([world.requests, world.state('t').state]).toEqual([[], 'pending']);
});

test('pause holds the queue across restarts, with no escalation', async ({ quick }) => {
  await quick.cli(['pause']);
  expect(await quick.run('t', simple(quick.repo()))).toBeUndefined();
  expect([quick.outcome('_queue'), (await quick.cli(['status'])).stdout]).toEqual([
    undefined,
    expect.stringContaining('paused by hand'),
  ]);
  quick.agent();
  await quick.cli(['resume']);
  await expect.poll(() => quick.outcome('t')?.verdict).toBe('PASS');
});

test('probes take turns, so a fault that only one task meets does not starve the rest', async ({ world }) => {
  const repo = world.repo();
  world.model = (request) => (request.role === 'review' ? { status: 401 } : obedient(request));
  await world.run('reviewed', simple(repo, { review: 'codex' }));
  makeDue(world);
  expect((await world.run('other', simple(repo))).verdict).toBe('PASS');
});
