import { expect } from 'vitest';
import { makeDue } from './support/pause.ts';
import { DONE, INSTANT_CODEX, obedient, simple, test } from './support/world.ts';

const backends = { first: { type: 'codex', model: 'gpt-6-luna' }, second: { type: 'codex' } };
const BOTH = { executor: 'first', fallback: ['second'] };
const LIMIT = { status: 429, body: { error: { type: 'usage_limit_reached', plan_type: 'plus' } } };

/** Two backends that each run a script of their own, and keep the prompts that they get. */
function twoScripts(quick, first, second) {
  const backend = (name, script) => ({
    type: 'command',
    command: ['sh', '-c', `cat >> '${quick.path(name)}'; ${script}; echo '${JSON.stringify(DONE)}'`],
  });
  const scripted = { first: backend('first', first), second: backend('second', second) };
  quick.configure({ codex_bin: INSTANT_CODEX, allow_full_access: true, backends: scripted });
}

test('at a limit the fallback finishes and reviews the kept work, while a task without one waits', async ({
  world,
}) => {
  world.configure({ backends, concurrency: 1 });
  const repo = world.repo();
  const limited = (request) => request.body.model === 'gpt-6-luna';
  world.model = (request) => {
    if (!limited(request)) return obedient(request);
    return request.step === 0 ? { shell: 'touch begun' } : LIMIT;
  };
  world.drop('alone', simple(repo, { executor: 'first', priority: -1 }));
  world.drop('planned', simple(repo, { ...BOTH, plan: 'first', priority: -2 }));
  const outcome = await world.run('t', simple(repo, { ...BOTH, review: 'auto' }));
  expect(outcome).toMatchObject({
    verdict: 'PASS',
    files_modified: ['begun', 't.txt'],
    executor: 'second',
    handovers: [{ from: 'first', to: 'second', reason: { code: 'usage_limit' } }],
    review: { by: 'second' },
  });
  expect(world.git(repo, 'ls-tree', '--name-only', outcome.handovers[0].commit)).toBe('README.md\nbegun');
  expect(world.turns()[1].prompts).toEqual([expect.stringMatching(/## Objective[^]*has already begun/)]);
  expect(world.outcome('planned')).toMatchObject({ verdict: 'PASS', plan: { by: 'second' }, attempts: 1 });
  expect([world.requests.filter(limited).length, world.state('alone').state]).toEqual([2, 'pending']);
  expect((await world.json(['status'])).pause).toMatchObject({ code: 'usage_limit', backend: 'first' });

  world.model = obedient;
  makeDue(world);
  await world.drain();
  expect([world.outcome('alone').verdict, world.outcome('_queue')]).toEqual(['PASS', undefined]);
});

test('when repairs run out the fallback starts afresh, told what failed, and a kill loses nothing', async ({
  quick,
}) => {
  const once = `[ -e half ] || { touch half '${quick.path('waiting')}'; sleep 60; }`;
  twoScripts(quick, 'echo x >> wrong', `${once}; touch right`);
  const repo = quick.repo();
  quick.drop('t', simple(repo, { ...BOTH, max_repairs: 1, gates: ['! test -e wrong || ! echo Wrong$((6*7))'] }));
  const agent = quick.agent();
  await expect.poll(() => quick.has('waiting')).toBe(true);
  await agent.stop('SIGKILL');
  await quick.drain();
  const outcome = quick.outcome('t');
  expect(outcome).toMatchObject({
    verdict: 'PASS',
    attempts: 3,
    files_modified: ['half', 'right'],
    handovers: [{ from: 'first', to: 'second', reason: { code: 'gates_failed' } }],
  });
  quick.git(repo, 'gc', '-q', '--prune=now');
  expect(quick.git(repo, 'show', `${outcome.handovers[0].commit}:wrong`)).toBe('x\nx');
  const read = async (path) => (await quick.spawn(['cat', path]).done).stdout;
  expect(await read('second')).toMatch(/Another model tried[^]*Wrong42/);
  expect(await read(`${quick.home}/outbox/t/summary.md`)).toContain('first handed over to second at');
});

test.for(['passed', 'hand-made'])('a fresh start keeps %s work', async (kind, { quick }) => {
  twoScripts(quick, 'if [ -e kept ]; then touch wrong; else touch kept; fi', 'touch right');
  const repo = quick.repo();
  const { branch } = await quick.run('t', simple(repo, { ...BOTH, max_repairs: 0, gates: ['! test -e wrong'] }));
  if (kind === 'hand-made') {
    quick.git(repo, 'switch', '-q', branch);
    quick.commit(repo, { mine: 'Mine\n' });
    quick.git(repo, 'switch', '-q', 'main');
  }
  await quick.cli(['retry', 't', '--text', 'Do more']);
  await quick.drain();
  expect(quick.outcome('t')).toMatchObject({
    verdict: 'PASS',
    executor: 'second',
    files_modified: kind === 'passed' ? ['kept', 'right'] : ['kept', 'mine', 'right'],
  });
});

test('each fallback is checked like an executor, and a pause that names no backend stops all', async ({ quick }) => {
  quick.configure({ codex_bin: INSTANT_CODEX, backends: { ...backends, cli: { type: 'command', command: ['true'] } } });
  const repo = quick.repo();
  const [since, resume_at] = [new Date().toISOString(), new Date(Date.now() + 3_600_000).toISOString()];
  const pause = { schema_version: 1, code: 'usage_limit', message: 'Limit', cure: '', since, resume_at, failures: 1 };
  quick.write(`${quick.home}/state/_agent/pause.json`, pause);
  quick.drop('unknown', simple(repo, { fallback: ['nobody'] }));
  quick.drop('open', simple(repo, { fallback: ['second', 'cli'] }));
  expect(await quick.run('t', simple(repo, BOTH))).toBeUndefined();
  expect(quick.outcome('unknown').reason.message).toContain('fallback: the config defines no backend "nobody"');
  expect(quick.outcome('open').reason.message).toMatch(/fallback "cli": .* needs allow_full_access/);
});
