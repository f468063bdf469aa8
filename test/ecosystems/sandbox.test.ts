import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { expect } from 'vitest';
import { runAs, USERS } from '../support/tries.ts';
import { test } from '../support/world.ts';

const CHROMIUM = [
  'chromium --headless --disable-gpu --disable-quic --no-first-run',
  '--disable-background-networking --disable-component-update --disable-sync',
  ...(process.getuid() === 0 ? ['--no-sandbox'] : []),
].join(' ');

const POOLS = `import multiprocessing

if __name__ == "__main__":
    total = 0
    for method in ("fork", "spawn", "forkserver"):
        context = multiprocessing.get_context(method)
        with context.Pool(2) as pool, context.Manager() as manager:
            total += sum(manager.list(pool.map(abs, [-6, -8])))
    print(f"answer {total}")
`;

/** With the network closed and no config, the model and a gate each run `command`, which must print "answer 42". */
async function expectAnswer(world, files, command, { user = USERS[0], env = {} } = {}) {
  const repo = world.repo({ ...files, 'try.sh': `set -e\n${command}\n` });
  const task = { repo, prompt: 'run: sh try.sh; touch x', gates: ['sh try.sh'] };
  const report = await runAs(world, user, 't', task, { env });
  expect(world.requests.find(({ role, step }) => role === 'execute' && step === 1)?.lastOutput).toContain('answer 42');
  expect(report.verdict, report.summary).toBe('PASS');
  expect(report.gates.results[0].output).toContain('answer 42');
}

test('tsx runs, with the socket that it listens on', async ({ world }) => {
  await expectAnswer(world, { 'a.ts': 'const n: number = 6 * 7;\nconsole.log(`answer ${n}`);\n' }, 'tsx a.ts');
});

test('Chromium renders a page', async ({ world }) => {
  const page = '<body><script>document.write("answer " + 6 * 7)</script>';
  await expectAnswer(world, { 'page.html': page }, `${CHROMIUM} --dump-dom "file://$PWD/page.html" 2> /dev/null`);
});

test("Python's multiprocessing works with every start method", async ({ world }) => {
  await expectAnswer(world, { 'pools.txt': POOLS }, 'cp pools.txt /tmp/pools.py && python3 /tmp/pools.py');
});

// Postgres refuses root. This is Debian's build, since another user may not reach a conda folder in root's home.
test.skipIf(USERS.at(-1) === 'root').for([
  ['/tmp', '-k /tmp', '-h /tmp'],
  ['its default folder', '', ''],
])('Postgres serves on a unix socket in %s', async ([, server, client], { world }) => {
  const [initdb] = execFileSync('find', ['/usr/lib/postgresql', '-name', 'initdb'], { encoding: 'utf8' }).split('\n');
  const command = `export PGDATA="$(mktemp -d)"
initdb --no-sync --auth trust > /dev/null
pg_ctl start --silent --log "$PGDATA/log" --options '${server}'
psql ${client} -Atc "select 'answer ' || 6 * 7" postgres
pg_ctl stop --silent`;
  const env = { PATH: [dirname(initdb), world.env.PATH].join(delimiter) };
  await expectAnswer(world, {}, command, { user: USERS.at(-1), env });
});

test("mise's shim runs the version that the project pins", async ({ world }) => {
  const data = join(world.env.HOME, '.local/share/mise');
  for (const version of ['41', '42', '43']) {
    world.write(join(data, `installs/node/${version}.0.0/bin/node`), `#!/bin/sh\necho answer ${version}\n`);
  }
  world.write('user/.config/mise/config.toml', '[tools]\nnode = "41.0.0"\n');
  const reshim = await world.spawn(['mise', 'reshim'], { env: { MISE_OFFLINE: '1' }, input: '' }).done;
  expect(fs.existsSync(join(data, 'shims/node')), reshim.stderr).toBe(true);
  // These versions are stand-ins, and Codex's launcher needs a real Node, so the shims come last on PATH.
  const env = { PATH: [world.env.PATH, join(data, 'shims')].join(delimiter), MISE_OFFLINE: '1' };
  await expectAnswer(world, { 'mise.toml': '[tools]\nnode = "42.0.0"\n' }, '~/.local/share/mise/shims/node', { env });
});
