import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { DONE, PROJECT, reviewOf, simple, test } from './support/world.ts';

const PASSING = { verdict: 'PASS', criteria: [{ id: 'AC1', status: 'PASS' }] };

test('an outside lead plans, reviews, asks for a repair and passes the work, by files alone', async ({ world }) => {
  world.script({ execute: ['echo Hi > GREETING.md', 'echo Welcome > GREETING.md'] });
  const repo = world.repo();
  world.agent();
  const { code, stdout } = await world.spawn([process.execPath, join(PROJECT, 'examples/lead.mjs'), world.home, repo])
    .done;
  expect([code, stdout]).toEqual([
    0,
    expect.stringMatching(
      /^Asked to plan\nAsked to review\nAsked to review\nPASS intray\/greeting-\d+ after 2 attempts\n$/,
    ),
  ]);
  expect(world.requests.every(({ role }) => role === 'execute')).toBe(true);
});

test('a request is self-contained, and a pasted answer is taken back with its code fence', async ({ world }) => {
  const request = await world.run('t', simple(world.repo(), { review: 'lead', acceptance_criteria: 'It is done' }));
  expect(request).toMatchObject({
    file: 'request.json',
    state: 'waiting',
    verdict: null,
    kind: 'review',
    objective: expect.stringContaining('echo done'),
    diff: expect.stringContaining('+done'),
    acceptance_criteria: [{ id: 'AC1' }],
    gates: { overall: 'PASS' },
    reply_schema: { properties: { review: {} } },
  });
  const summary = fs.readFileSync(join(world.home, 'outbox/t/summary.md'), 'utf8');
  const envelope = JSON.parse(/```json\n([^]*?)```/.exec(summary)[1]);
  const paste = (value) =>
    world.cli(['reply', 't'], {
      input: `Sure! Here it is:\r\n\r\n\`\`\`json\r\n${JSON.stringify(value, null, 2)}\r\n\`\`\`\r\nAnything {else}?`,
    });
  expect(await paste(PASSING)).toMatchObject({ code: 1, stderr: expect.stringContaining('no request_id') });
  expect(await paste({ ...envelope, review: { verdict: 'PASS' } })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('AC1 was not judged'),
  });
  expect((await paste({ ...envelope, review: reviewOf(summary, 'PASS') })).code).toBe(0);
  expect(world.outcome('t')).toMatchObject({ file: 'report.json', review: { by: 'lead' } });
});

test('an old PASS, a repeated reply or one for another commit changes nothing', async ({ world }) => {
  world.script({ execute: ['echo 1 >> x'] });
  const { request_id } = await world.run('t', simple(world.repo(), { review: 'lead' }));
  await world.run('fail', { reply_to: 't', request_id, action: 'review', review: { verdict: 'FAIL' } });
  const open = world.outcome('t');
  expect([open.attempts, open.request_id === request_id]).toEqual([2, false]);
  const stale = {
    old: { reply_to: 't', request_id, action: 'review', review: PASSING },
    none: { reply_to: 't', action: 'review', review: PASSING },
    approve: { reply_to: 't', request_id: open.request_id, action: 'approve' },
    unknown: { reply_to: 'nobody', action: 'cancel' },
    moved: { reply_to: 't', action: 'retry', options: { repo: '/' } },
    loosened: { reply_to: 't', action: 'retry', options: { sandbox: 'danger-full-access' } },
  };
  for (const [name, reply] of Object.entries(stale)) world.drop(name, reply);
  await world.drain();
  expect(Object.keys(stale).map((name) => world.outcome(name).reason.code)).toEqual(Array(6).fill('invalid_reply'));
  expect(world.outcome('t')).toEqual(open);
});

test('a lead that is late blocks the task, and its reply still counts', async ({ quick }) => {
  quick.drop('t', simple(quick.repo(), { review: 'lead', reply_timeout_seconds: 0.5 }));
  quick.agent();
  await expect
    .poll(() => quick.outcome('t'))
    .toMatchObject({ verdict: 'BLOCKED', reason: { code: 'reply_timeout' }, branch: 'intray/t' });
  quick.drop('late', { reply_to: 't', request_id: quick.outcome('t').request_id, action: 'review', review: PASSING });
  await expect.poll(() => quick.outcome('t')?.verdict).toBe('PASS');
});

test('a question frees the slot and workspace; the answer resumes the thread on the same work, and spends no repair', async ({
  world,
}) => {
  world.configure({ concurrency: 1 });
  const repo = world.repo();
  world.script({
    execute: [
      [{ shell: 'touch first' }, { say: { status: 'NEEDS_HUMAN', questions: ['Keep old URLs?'] } }],
      'touch other',
      'cp first second',
    ],
  });
  await world.run('t', [simple(repo, { max_repairs: 0 }), simple(repo)]);
  expect(world.outcome('t')).toMatchObject({
    state: 'waiting',
    verdict: 'NEEDS_HUMAN',
    reason: { code: 'needs_answer' },
    questions: ['Keep old URLs?'],
  });
  expect(world.outcome('t-2').files_modified).toEqual(['other']);
  expect((await world.cli(['approve', 't'])).stderr).toContain('takes answer');
  await world.cli(['answer', 't', 'Yes, keep them']);
  expect(world.outcome('t')).toBeUndefined();
  await world.drain();
  expect(world.outcome('t')).toMatchObject({ verdict: 'PASS', files_modified: ['first', 'second'], attempts: 2 });
  expect(world.turns()[2]).toMatchObject({
    thread: world.turns()[0].thread,
    prompt: expect.stringContaining('Yes, keep them'),
  });
});

test('each approval is asked in turn, and covers only what was asked, on that commit', async ({ world }) => {
  world.script({
    plan: [{ say: { steps: ['Migrate'], questions: ['Which table?'], approval_gates: ['Drop the table'] } }],
    execute: [
      [{ shell: 'touch x' }, { say: { ...DONE, approval_needed: 'Send the email' } }],
      { say: DONE },
      'touch y',
    ],
  });
  const steps = [
    ['needs_approval', [], ['approve', 't']],
    ['needs_answer', ['Which table?'], ['answer', 't', 'The users table']],
    ['needs_approval', ['Drop the table'], ['approve', 't']],
    ['needs_approval', ['Send the email'], ['approve', 't']],
    ['needs_approval', [], ['approve', 't']],
  ];
  await world.run('t', simple(world.repo(), { plan: 'codex', require_approval: ['start', 'result'] }));
  expect(world.requests).toEqual([]);
  for (const [code, questions, command] of steps) {
    expect(world.outcome('t')).toMatchObject({ verdict: 'NEEDS_HUMAN', reason: { code }, questions });
    await world.cli(command);
    await world.drain();
  }
  expect(world.outcome('t').verdict).toBe('PASS');
  expect(world.turns().map(({ prompt }) => prompt)).toEqual([
    expect.stringContaining('The users table'),
    expect.stringContaining('Approved, this once and nothing else: Send the email'),
  ]);

  await world.cli(['retry', 't', '--text', 'And more']);
  await world.drain();
  expect(world.outcome('t')).toMatchObject({ verdict: 'NEEDS_HUMAN', review: { verdict: 'PASS' } });
  await world.cli(['reject', 't', 'Too much']);
  expect(world.outcome('t')).toMatchObject({
    state: 'error',
    verdict: 'BLOCKED',
    reason: { code: 'rejected' },
    files_modified: ['x', 'y'],
  });
});

test('gates that a reply changes are checked again, on the same commit', async ({ quick }) => {
  const asked = await quick.run('t', simple(quick.repo(), { require_approval: 'result', max_repairs: 0 }));
  await quick.cli(['approve', 't', '--set', 'gates=test ! -e t.txt']);
  await quick.drain();
  expect(quick.outcome('t')).toMatchObject({ verdict: 'FAIL', commit: asked.commit });
  await quick.cli(['retry', 't', '--set', 'gates=ls t.txt']);
  await quick.drain();
  expect(quick.outcome('t')).toMatchObject({ verdict: 'PASS', commit: asked.commit, attempts: 1 });
});

test('an output_schema that a reply brings is not passed unanswered', async ({ quick }) => {
  await quick.run('t', simple(quick.repo(), { require_approval: 'result' }));
  await quick.cli(['approve', 't', '--set', 'output_schema={"type": "object", "required": ["x"]}']);
  await quick.drain();
  expect(quick.outcome('t').reason.code).toBe('output_invalid');
});
