// A home of format version 1, opened by this build. Only documented fields and behaviour are asserted.
import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { loadHomeV1 } from './support/home-v1.ts';
import { PROJECT, test } from './support/world.ts';

const PRELOAD = join(PROJECT, 'test/support/crash-at.cjs');
const STATE_FIELDS = `task_id state phase progress attempt verdict reason waiting_for accepted_at started_at updated_at
  finished_at owner command worker activity`.split(/\s+/);
const OUTCOME_FIELDS =
  `task_id state verdict summary metadata repo base_commit branch commit files_modified diffstat gates
  acceptance_criteria plan result review output findings not_verified attempts usage started_at finished_at seconds
  worker`.split(/\s+/);

/** The tasks that no agent has anything to do for. */
const STOPPED = {
  passed: { group: 'land', state: 'done', verdict: 'PASS' },
  landed: { group: 'closed', state: 'done', verdict: 'PASS' },
  failed: { group: 'failed', state: 'error', verdict: 'FAIL' },
  question: { group: 'answer', state: 'waiting', verdict: 'NEEDS_HUMAN' },
  approval: { group: 'answer', state: 'waiting', verdict: 'NEEDS_HUMAN' },
  review: { group: 'answer', state: 'waiting', verdict: null },
  canceled: { group: 'closed', state: 'canceled', verdict: 'BLOCKED' },
  rejected: { group: 'failed', state: 'error', verdict: 'BLOCKED' },
};
/** The tasks that the first run takes to a PASS, with the turns that they still need and the files of their work. */
const OPEN = {
  queued: { group: 'queued', state: 'pending', turns: 1, attempts: 1, files: ['queued.txt'] },
  dependent: { group: 'queued', state: 'pending', turns: 1, attempts: 1, files: ['dependent.txt'] },
  'mid-turn': { group: 'running', state: 'running', turns: 1, attempts: 1, files: ['mended.txt', 'mid-turn.txt'] },
  'mid-repair': {
    group: 'running',
    state: 'running',
    turns: 1,
    attempts: 2,
    files: ['mended.txt', 'mid-repair-unsaved.txt', 'mid-repair.txt'],
  },
  'mid-gates': { group: 'running', state: 'running', turns: 0, attempts: 1, files: ['mid-gates.txt'] },
  staged: { group: 'land', state: 'done', turns: 0, attempts: 1, files: ['staged.txt'] },
  replied: { group: 'answer', state: 'waiting', turns: 0, attempts: 1, files: ['replied.txt'] },
};

const pick = (value, fields) => value && Object.fromEntries(fields.map((field) => [field, value[field]]));
const turnsOf = (world) => fs.readFileSync(world.path('turns'), 'utf8').split('\n').filter(Boolean);
const documented = (world, id) => ({
  state: pick(world.state(id), STATE_FIELDS),
  outcome: pick(world.outcome(id), [...OUTCOME_FIELDS, 'file', 'reason', 'questions', 'request_id']),
});

async function succeed(world, ...args) {
  const { code, stdout, stderr } = await world.cli(args);
  expect(code, stdout + stderr).toBe(0);
}

function expectPassed(world, id, files) {
  const outcome = world.outcome(id);
  expect(outcome, id).toMatchObject({
    file: 'report.json',
    task_id: id,
    state: 'done',
    verdict: 'PASS',
    repo: world.path('repo'),
    branch: `intray/${id}`,
    commit: world.git(world.path('repo'), 'rev-parse', `intray/${id}`),
    files_modified: expect.arrayContaining(files),
    gates: { overall: 'PASS' },
  });
  expect(Object.keys(outcome)).toEqual(expect.arrayContaining(OUTCOME_FIELDS));
  expect(Object.keys(world.state(id))).toEqual(expect.arrayContaining(STATE_FIELDS));
  expect(world.state(id)).toMatchObject({ state: 'done', verdict: 'PASS', progress: 100, owner: null, command: null });
  return outcome;
}

test('every task is listed and shown as it was left', async ({ quick }) => {
  loadHomeV1(quick);
  const expected = Object.entries({ ...STOPPED, ...OPEN });
  const before = Object.fromEntries(expected.map(([id]) => [id, documented(quick, id)]));
  const list = async () =>
    Object.fromEntries((await quick.json(['status'])).tasks.map((row) => [row.task_id, [row.group, row.state]]));
  const listed = Object.fromEntries(expected.map(([id, { group, state }]) => [id, [group, state]]));
  expect(await list()).toEqual(listed);

  for (const [id, { state }] of expected) {
    const shown = await quick.json(['show', id]);
    expect(shown).toMatchObject({ task_id: id, state });
    if (before[id].outcome) expect(pick(shown, OUTCOME_FIELDS)).toEqual(pick(before[id].outcome, OUTCOME_FIELDS));
    else if (id !== 'staged') expect(pick(shown, STATE_FIELDS)).toEqual(before[id].state);
  }
  expect(await quick.json(['diff', 'failed'])).toMatchObject({
    commit: before.failed.outcome.commit,
    base_commit: before.failed.outcome.base_commit,
    files_modified: ['failed.txt'],
    diff: expect.stringContaining('+failed'),
  });

  fs.rmSync(join(quick.home, 'state/_agent/ledger.jsonl'));
  expect(await list(), 'with the indexes rebuilt').toEqual(listed);
});

test('the first run finishes the open tasks from their kept work, and leaves the others alone', async ({ quick }) => {
  const repo = loadHomeV1(quick);
  const before = Object.keys(STOPPED).map((id) => documented(quick, id));
  const acceptedAt = Object.keys(OPEN).map((id) => quick.state(id).accepted_at);
  const gated = ['mid-gates', 'staged', 'replied'].map((id) => `intray/${id}`);
  const commits = quick.git(repo, 'rev-parse', ...gated);
  await quick.drain();

  for (const [id, { files, attempts, turns }] of Object.entries(OPEN)) {
    expect(expectPassed(quick, id, files), id).toMatchObject({ files_modified: files, attempts });
    expect(quick.state(id).attempt, id).toBe(attempts - 1);
    expect(turnsOf(quick).filter((turn) => turn === id)).toHaveLength(turns);
  }
  expect(turnsOf(quick).filter((id) => id in STOPPED)).toEqual([]);
  expect(quick.git(repo, 'rev-parse', ...gated)).toBe(commits);
  expect(quick.outcome('dependent').base_commit).toBe(quick.outcome('queued').commit);
  expect(quick.outcome('queued').gates.results).toMatchObject([{ name: 'lint', passed: true }]);
  expect(quick.outcome('replied').usage).toEqual({ input_tokens: 100, cached_input_tokens: 0, output_tokens: 10 });
  expect(Object.keys(OPEN).map((id) => quick.state(id).accepted_at)).toEqual(acceptedAt);
  expect(Object.keys(STOPPED).map((id) => documented(quick, id))).toEqual(before);
  for (const [id, { state, verdict }] of Object.entries(STOPPED)) {
    expect(quick.outcome(id)).toMatchObject({ state, verdict });
  }
});

test('stopped tasks take an answer, an approval, a review and a retry, under their old request ids', async ({
  quick,
}) => {
  loadHomeV1(quick, Object.keys(STOPPED));
  const { approval, review, question } = Object.fromEntries(Object.keys(STOPPED).map((id) => [id, quick.outcome(id)]));
  expect(question.questions).toEqual(['Which colour?']);
  await succeed(quick, 'answer', 'question', 'Blue', '--request', question.request_id);
  await succeed(quick, 'approve', 'approval', '--request', approval.request_id);
  await succeed(quick, 'retry', 'failed', 'canceled');
  await succeed(quick, 'retry', 'passed', '--text', 'Mend it too');
  quick.drop('verdict', {
    reply_to: 'review',
    request_id: review.request_id,
    action: 'review',
    review: { verdict: 'PASS', criteria: [{ id: 'AC1', status: 'PASS', evidence: 'It is there' }] },
  });
  await quick.drain();

  expectPassed(quick, 'question', ['mended.txt', 'question.txt']);
  expectPassed(quick, 'failed', ['failed.txt', 'mended.txt']);
  expect(expectPassed(quick, 'passed', ['mended.txt', 'passed.txt'])).toMatchObject({
    metadata: { ticket: 7 },
    gates: { results: [{ name: 'lint', passed: true }] },
  });
  expect(expectPassed(quick, 'approval', ['approval.txt']).commit).toBe(approval.commit);
  expect(expectPassed(quick, 'review', ['review.txt'])).toMatchObject({
    commit: review.commit,
    review: { by: 'lead' },
  });
  expect(quick.outcome('canceled')).toMatchObject({
    verdict: 'NEEDS_HUMAN',
    files_modified: expect.arrayContaining(['canceled.txt']),
  });
  expect(
    turnsOf(quick)
      .filter((id) => id !== 'canceled')
      .toSorted(),
  ).toEqual(['failed', 'passed', 'question']);
});

test('a passed task lands under its detected gates, and a landed one does not land again', async ({ quick }) => {
  const repo = loadHomeV1(quick, Object.keys(STOPPED));
  const land = async (...args) =>
    (await quick.json(['land', ...args])).landings.flatMap(({ tasks }) => tasks.map((it) => [it.task_id, it.result]));
  expect(await land('landed')).toEqual([['landed', 'already']]);
  quick.commit(repo, { 'broken.txt': 'The lint script fails on this file\n' });
  expect((await quick.json(['land', '--all'])).complete).toBe(false);
  quick.git(repo, 'reset', '--hard', 'HEAD~');
  expect(await land('--all')).toEqual([['passed', 'landed']]);
  expect(quick.git(repo, 'ls-files').split('\n')).toEqual(['landed.txt', 'package.json', 'passed.txt']);
  expect(turnsOf(quick)).toEqual([]);
});

// A few tasks at a time keep their writes in a fixed order. By the last step the state has long been migrated, and
// recovery.test.ts covers the rest.
test.for([
  ['queued', 'dependent'],
  ['mid-turn'],
  ['mid-repair'],
  ['mid-gates'],
  ['staged', 'replied', ...Object.keys(STOPPED)],
])('a crash at each early write of the first run loses nothing: %s', { timeout: 600_000 }, async (ids, { quick }) => {
  const stopped = ids.filter((id) => id in STOPPED);
  let step = 1;
  for (; step <= 12; step++) {
    loadHomeV1(quick, ids);
    const before = stopped.map((id) => documented(quick, id));
    const env = { NODE_OPTIONS: `--require "${PRELOAD}"`, CRASH_AT: String(step) };
    const { code, signal, stderr } = await quick.agent(['--once'], { env }).done;
    if (signal === 'SIGKILL') await quick.drain();
    else expect(code, stderr).toBe(0);

    for (const id of ids.filter((it) => it in OPEN)) {
      expect(expectPassed(quick, id, OPEN[id].files).attempts, `${id}, step ${step}`).toBe(OPEN[id].attempts);
      expect(
        turnsOf(quick).filter((turn) => turn === id),
        `${id}, step ${step}`,
      ).toHaveLength(OPEN[id].turns);
    }
    expect(
      stopped.map((id) => documented(quick, id)),
      `step ${step}`,
    ).toEqual(before);
    if (signal !== 'SIGKILL') break;
  }
  expect(step).toBeGreaterThan(5);
});
