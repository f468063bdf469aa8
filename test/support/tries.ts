import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { BACKEND, CLAUDE, CLI } from './world.ts';

const NOBODY = 65_534;
const isRoot = process.getuid() === 0;
const runsAsNobody = (program, ...args) =>
  spawnSync(program, args, { uid: NOBODY, gid: NOBODY, cwd: '/' }).status === 0;
const canNobodyRun =
  isRoot &&
  runsAsNobody(process.execPath, CLI, '--version') &&
  (BACKEND === 'codex' || runsAsNobody('test', '-x', CLAUDE));

/** The sandbox differs for root, so root tries it as another user too, where that user can read this checkout. */
export const USERS = canNobodyRun ? ['root', 'nobody'] : [isRoot ? 'root' : 'this user'];

/** Runs a task as one of `USERS`. */
export async function runAs(world, user, name, task, { env = {} } = {}) {
  const own = (uid) => execFileSync('chown', ['-hR', `${uid}:${uid}`, world.root, world.codexHome]);
  if (user !== 'nobody') return world.run(name, task, { env });
  own(NOBODY);
  try {
    return await world.run(name, task, { env, uid: NOBODY });
  } finally {
    own(0);
  }
}

/** Has setup, the model, a gate and the reviewer each run `tries`, and returns the names of those that worked for each. */
export async function attempt(world, repo, tries, { task = {}, env = {}, user = USERS[0] } = {}) {
  const script = Object.entries(tries)
    .map(([name, command]) => `if ( ${String(command)} ) >/dev/null 2>&1; then echo "can:${name}"; fi`)
    .join('\n');
  world.commit(repo, { 'try.sh': script });
  const { model } = world;
  world.model = (request) =>
    request.role === 'review' && request.step === 0 ? { shell: 'sh try.sh' } : model(request);
  const given = {
    repo,
    prompt: 'run: sh try.sh; touch x',
    setup: ['sh try.sh'],
    gates: ['sh try.sh'],
    review: world.backend,
  };
  const report = await runAs(world, user, 't', { ...given, ...task }, { env });
  expect(report.verdict, report.summary + JSON.stringify(report.gates) + world.requests.at(-1)?.lastOutput).toBe(
    'PASS',
  );
  const names = (text = '') => [...new Set([...text.matchAll(/can:(\w+)/g)].map(([, name]) => name))];
  const of = (role) => names(world.requests.findLast((request) => request.role === role).lastOutput);
  const setupLog = join(world.home, 'state/t/attempt-0/setup.log');
  return {
    setup: names(fs.existsSync(setupLog) ? fs.readFileSync(setupLog, 'utf8') : ''),
    model: of('execute'),
    gate: names(report.gates.results[0].output),
    reviewer: of('review'),
  };
}

export const forAll = (names) => ({ setup: names, model: names, gate: names, reviewer: names });
