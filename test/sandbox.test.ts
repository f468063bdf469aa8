import { once } from 'node:events';
import fs from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect } from 'vitest';
import { simple, test } from './support/world.ts';

/** Has setup, the model and a gate each run `tries`, and returns the names of those that worked for each. */
async function attempt(world, repo, tries, { task = {}, env = {} } = {}) {
  const script = Object.entries(tries)
    .map(([name, command]) => `if ( ${String(command)} ) >/dev/null 2>&1; then echo "can:${name}"; fi`)
    .join('\n');
  world.commit(repo, { 'try.sh': script });
  const report = await world.run(
    't',
    { repo, prompt: 'run: sh try.sh; touch x', setup: ['sh try.sh'], gates: ['sh try.sh'], ...task },
    { env },
  );
  expect(report.verdict).toBe('PASS');
  const names = (text) => [...text.matchAll(/can:(\w+)/g)].map(([, name]) => name);
  return {
    setup: names(fs.readFileSync(join(world.home, 'state/t/attempt-0/setup.log'), 'utf8')),
    model: names(world.requests.at(-1).lastOutput),
    gate: names(report.gates.results[0].output),
  };
}

test("they write the workspace and temp, never the home, the user's checkout or another workspace; only setup writes package caches", async ({
  world,
}) => {
  const repo = world.repo();
  const other = world.write('user/.local/state/intray/other-00000000/1/tree/file', '');
  const worked = await attempt(world, repo, {
    workspace: 'touch w && rm w',
    temp: 'touch "$TMP/t" "${TMPDIR:-$TMP}/t"',
    builds: 'mkdir -p "$GOCACHE"',
    packages: 'mkdir -p "$GOPATH" && touch "$GOPATH/p"',
    inbox: `touch '${world.home}/inbox/.x'`,
    outbox: `mkdir '${world.home}/outbox/forged'`,
    state: `touch '${world.home}/state/t/x'`,
    checkout: `touch '${repo}/x'`,
    git: `touch '${repo}/.git/x'`,
    ownGit: 'touch .git/config',
    index: 'touch ../index',
    other: `touch '${other}'`,
    user: 'touch "$HOME/x"',
  });
  expect(worked).toEqual({
    setup: ['workspace', 'temp', 'builds', 'packages'],
    model: ['workspace', 'temp', 'builds'],
    gate: ['workspace', 'temp', 'builds'],
  });
});

test.runIf(process.platform === 'linux')(
  "temp files stay in the workspace, but Codex's count of the mount points that all sandboxes share does not",
  async ({ world }) => {
    const own = `case "$t" in "$HOME"/*) ;; *) exit 1;; esac`;
    const worked = await attempt(world, world.repo(), {
      node: `t=$(node -p 'os.tmpdir()'); ${own}`,
      mktemp: `t=$(mktemp -u); ${own}`,
      // With a count for each workspace, one sandbox removes /tmp/.git while another is mounting over it.
      ownCount: `ls "$(node -p 'os.tmpdir()')" | grep codex-bwrap`,
      sharedCount: 'ls /tmp | grep codex-bwrap',
    });
    expect(worked).toEqual({
      setup: ['node', 'mktemp', 'sharedCount'],
      model: ['node', 'sharedCount'],
      gate: ['node', 'mktemp', 'sharedCount'],
    });
  },
);

test('only setup gets registry credentials; nothing gets other secrets unless they are named', async ({ world }) => {
  const files = {
    npmrc: 'user/.npmrc',
    netrc: 'user/.netrc',
    pip: 'user/.config/pip/pip.conf',
    ssh: 'user/.ssh/id',
    aws: 'user/.aws/credentials',
  };
  const reads = Object.entries(files).map(([name, path]) => [name, `grep hush '${world.write(path, '# hush')}'`]);
  world.configure({ setup_env: 'REGISTRY_TOKEN', pass_env: 'TEST_DB' });
  const env = { REGISTRY_TOKEN: 'hush', TEST_DB: 'hush', OPENAI_API_KEY: 'leak', INNOCENT_NAME: 'leak' };
  const worked = await attempt(
    world,
    world.repo(),
    {
      ...Object.fromEntries(reads),
      login: `cat '${world.write(join(world.codexHome, 'auth.json'), {})}'`,
      config: `cat '${world.home}/intray.config.json'`,
      registry: 'test "$REGISTRY_TOKEN"',
      passed: 'test "$TEST_DB"',
      leaked: 'env | grep =leak',
      proc: 'cat /proc/*/environ | grep -a =leak',
      id: 'test "$INTRAY_TASK_ID" = t',
    },
    { env },
  );
  expect(worked).toEqual({
    setup: ['npmrc', 'netrc', 'pip', 'registry', 'id'],
    model: ['passed', 'id'],
    gate: ['passed', 'id'],
  });
});

test.for([false, true])(
  'with network %s, only a private loopback is open unless it is asked for',
  async (network, { world, onTestFinished }) => {
    const server = createServer((_, response) => response.end());
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    const connect = (port) => `require("net").connect(${port}, "127.0.0.1", () => process.exit(0))`;
    const tries = {
      host: `node -e '${connect((server.address() as any).port)}'`,
      own: `node -e 'const s = require("net").createServer().listen(0, "127.0.0.1", () => ${connect('s.address().port')})'`,
    };
    const open = network ? ['host', 'own'] : ['own'];
    expect(await attempt(world, world.repo(), tries, { task: { network } })).toEqual({
      setup: ['host', 'own'],
      model: open,
      gate: open,
    });
  },
);

test("the user's own Codex config cannot loosen the sandbox, on a first or a resumed turn", async ({ world }) => {
  const config = join(world.codexHome, 'config.toml');
  world.write(config, `sandbox_mode = "danger-full-access"\n${fs.readFileSync(config, 'utf8')}`);
  const escape = `touch '${world.home}/escaped'`;
  world.script({ execute: [`${escape}; touch first`, `${escape}; touch second`] });
  expect(await world.run('t', simple(world.repo(), { gates: [`${escape}; test -e second`] }))).toMatchObject({
    verdict: 'PASS',
    attempts: 2,
  });
  expect(fs.existsSync(join(world.home, 'escaped'))).toBe(false);
});

test('full access runs all three directly, and the report says so', async ({ world }) => {
  world.configure({ allow_full_access: true });
  const worked = await attempt(
    world,
    world.repo(),
    { user: 'touch "$HOME/x"' },
    { task: { sandbox: 'danger-full-access' } },
  );
  expect(worked).toEqual({ setup: ['user'], model: ['user'], gate: ['user'] });
  expect(world.outcome('t').not_verified).toContain('Nothing ran in a sandbox.');
});
