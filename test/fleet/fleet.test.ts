import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { PASSWORD, startRedis, startWorker } from '../support/fleet.mjs';
import { imagesIn, PNG } from '../support/images.ts';
import { Scratch } from '../support/scratch.mjs';
import { BREAK_ADD, CLI, DONE, INSTANT_CODEX, MATH, MEND_ADD, simple, test } from '../support/world.ts';

/** A worker on a machine of its own: its own home, pool, Codex and model. */
async function machine(url, name, config = {}, env = {}) {
  const scratch: any = await Scratch.create(config);
  onTestFinished(() => scratch.close());
  scratch.start = async () => (scratch.process = await startWorker(scratch, url, ['--name', name], env));
  await scratch.start();
  return scratch;
}

/** The hub has no Codex, so it could run no task itself. */
async function fleet(hub, options = {}, env = {}) {
  const redis = await startRedis(hub, options);
  hub.configure({ codex_bin: 'none' });
  const start = () => hub.agent(['--fleet', redis.url], { env });
  return { redis, url: redis.url, start, agent: start() };
}

/** A turn that edits, and then waits until the test lets it end. */
function held(worker, shell) {
  let release;
  const released = new Promise((resolve) => (release = () => resolve({ say: DONE })));
  worker.script({ execute: [[{ shell }, () => released]] });
  return { release, reached: () => expect.poll(() => worker.requests.length).toBeGreaterThanOrEqual(2) };
}

test('attachments reach a worker with each job, and leave with it', async ({ world: hub }) => {
  const { url } = await fleet(hub);
  const worker = await machine(url, 'one');
  const copyNotes = ({ prompt }) => ({
    shell: `cat '${/attachments are in (.*)\.$/m.exec(prompt)?.[1]}/notes.txt' > seen`,
  });
  worker.script({ execute: [{ say: { status: 'NEEDS_HUMAN', questions: ['Sure?'] } }, [copyNotes, { say: DONE }]] });
  const attachments = [hub.write('shot.png', PNG), hub.write('notes.txt', 'Make it blue')];
  const repo = hub.repo();
  hub.drop('t', simple(repo, { attachments, review: 'codex' }));
  await expect.poll(() => hub.outcome('t')?.verdict).toBe('NEEDS_HUMAN');
  for (const path of attachments) fs.rmSync(path);
  await hub.cli(['answer', 't', 'Sure']);
  await expect.poll(() => hub.outcome('t')?.verdict).toBe('PASS');
  expect(hub.git(repo, 'show', 'intray/t:seen')).toBe('Make it blue');
  expect([...worker.turns(), ...worker.turns('review')].map((turn) => imagesIn(turn).length)).toEqual([1, 1, 1]);
  await expect.poll(() => fs.readdirSync(join(worker.home, 'state'))).toEqual(['_agent']);
});

test('the lead sees the same files and branch, through a repair, a question and a review', async ({ world: hub }) => {
  const { url } = await fleet(hub);
  const worker = await machine(url, 'one');
  const repo = hub.repo(MATH);
  worker.script({
    execute: [
      BREAK_ADD,
      [{ shell: MEND_ADD }, { say: { status: 'NEEDS_HUMAN', questions: ['Sure?'] } }],
      { say: DONE },
    ],
  });
  hub.drop('t', { repo, prompt: 'Tidy', acceptance_criteria: 'It adds' });
  await expect.poll(() => hub.outcome('t')).toMatchObject({ verdict: 'NEEDS_HUMAN', worker: 'one' });
  await hub.cli(['answer', 't', 'Sure']);
  await expect.poll(() => hub.outcome('t')?.verdict).toBe('PASS');

  const report = hub.outcome('t');
  expect(report).toMatchObject({
    worker: 'one',
    branch: 'intray/t',
    attempts: 3,
    files_modified: ['src/math.js'],
    review: { verdict: 'PASS' },
    usage: { output_tokens: 60 },
  });
  expect([hub.git(repo, 'rev-list', 'main..intray/t'), hub.git(repo, 'fsck', '--no-dangling')]).toEqual([
    report.commit,
    '',
  ]);
  expect(
    report.gates.results[0].log.startsWith(hub.home) && fs.readFileSync(report.gates.results[0].log, 'utf8'),
  ).toContain('adds two numbers');
  expect([...new Set(hub.history('t').map(({ progress }) => progress))]).toEqual([0, 10, 50, 80, 100]);
  expect([new Set(worker.turns().map(({ thread }) => thread)).size, (await hub.json(['status'])).tokens_today]).toEqual(
    [1, 552],
  );
});

test('a worker is sent only what it lacks, and a chain works', async ({ world: hub }) => {
  const { url } = await fleet(hub);
  const worker = await machine(url, 'one');
  const repo = hub.repo({ 'big.bin': randomBytes(2_000_000) });
  hub.drop('all', [
    simple(repo, { id: 'a' }),
    simple(repo, { id: 'b', depends_on: 'a', gates: 'ls a.txt big.bin && git status' }),
  ]);
  await expect.poll(() => hub.outcome('b')?.verdict).toBe('PASS');
  const mirrors = join(worker.home, 'state/_agent/mirrors');
  const packs = fs.readdirSync(mirrors, { recursive: true, encoding: 'utf8' }).filter((path) => path.endsWith('.pack'));
  expect(packs.map((path) => fs.statSync(join(mirrors, path)).size > 2000).toSorted((a, b) => +a - +b)).toEqual([
    false,
    true,
  ]);
});

test("what needs the hub's disk, is too large, or would loosen a worker's sandbox is refused by name", async ({
  world: hub,
}) => {
  const { url } = await fleet(hub);
  hub.configure({ codex_bin: 'none', allow_full_access: true });
  const worker = await machine(url, 'one', { defaults: { network: false } });
  const repo = hub.repo();
  const large = hub.repo({ 'big.bin': randomBytes(101 * 2 ** 20) }, 'large');
  const cases = {
    in_place: { workspace: 'in_place' },
    copy: { copy: '.env' },
    network: { network: true },
    allow_full_access: { sandbox: 'danger-full-access' },
    '100 MiB': { repo: large },
  };
  hub.drop(
    'all',
    Object.values(cases).map((options, id) => simple(repo, { id, ...options })),
  );
  for (const [id, name] of Object.keys(cases).entries()) {
    await expect.poll(() => hub.outcome(`${id}`)?.reason.message).toContain(name);
  }
  expect(worker.requests).toEqual([]);
});

test.for([
  ['.gitattributes', 'true'],
  ['.git/info/attributes', 'true'],
  ['unrelated', 'echo "secrets/** filter=crypt" > .gitattributes'],
])(
  "a filter of the hub's is refused by name, with its rule in %s and the work `%s`",
  async ([file, work], { world: hub }) => {
    const { url } = await fleet(hub);
    await machine(url, 'one');
    const repo = hub.repo({ [file]: 'secrets/** filter=crypt\n' });
    hub.git(repo, 'config', 'filter.crypt.clean', 'tr a-z n-za-m');
    hub.drop('t', simple(repo, { prompt: `run: ${work} && mkdir secrets && echo dummy > secrets/key` }));
    await expect.poll(() => hub.outcome('t')).toBeDefined();
    expect([hub.outcome('t').reason?.message, hub.git(repo, 'branch', '--list', 'intray/*')]).toEqual([
      expect.stringContaining('"crypt"'),
      '',
    ]);
  },
);

test("a commit has the hub's author and ignore rules, and nothing of the worker's git config", async ({
  world: hub,
}) => {
  const { url } = await fleet(hub);
  const worker = await machine(url, 'one', {}, { GIT_AUTHOR_NAME: 'Worker' });
  worker.write('user/.config/git/ignore', 'wanted\n');
  worker.git(worker.root, 'config', '--global', 'filter.x.clean', 'tr a-z A-Z');
  const repo = hub.repo({ '.gitattributes': '* filter=x\n', '.gitignore': 'built\n', '.git/info/exclude': 'local\n' });
  hub.write('user/.config/git/ignore', 'global\n');
  hub.git(repo, 'config', 'user.name', 'Hub');
  hub.drop('t', simple(repo, { prompt: 'run: echo text | tee wanted local global built' }));
  await expect.poll(() => hub.outcome('t')?.files_modified).toEqual(['wanted']);
  expect(hub.git(repo, 'log', '-1', '--format=%an %cn', 'intray/t')).toBe('Hub Hub');
  expect(hub.git(repo, 'show', 'intray/t:wanted')).toBe('text');
});

test('cancel stops the worker and brings its edits back', async ({ world: hub }) => {
  const { url } = await fleet(hub);
  const worker = await machine(url, 'one');
  const turn = held(worker, 'touch half');
  hub.drop('t', simple(hub.repo()));
  await turn.reached();
  await expect.poll(async () => (await hub.cli(['logs', 't'])).stdout).toContain('touch half');
  expect((await hub.cli(['cancel', 't'])).code).toBe(0);
  expect(hub.outcome('t')).toMatchObject({ state: 'canceled', branch: 'intray/t', files_modified: ['half'] });
});

test.for(['SIGKILL', 'SIGSTOP', 'SIGTERM'])(
  "after %s a worker's task goes to another, and a late result is ignored",
  async (signal, { world: hub }) => {
    const { url } = await fleet(hub);
    const first = await machine(url, 'first');
    const turn = held(first, 'touch by-first');
    const repo = hub.repo();
    hub.drop('t', simple(repo));
    await turn.reached();
    first.process.kill(signal);
    await machine(url, 'second');
    // Only a worker that is asked to stop can hand over its edits.
    await expect
      .poll(() => hub.outcome('t'))
      .toMatchObject({
        verdict: 'PASS',
        worker: 'second',
        attempts: 1,
        files_modified: signal === 'SIGTERM' ? ['by-first', 't.txt'] : ['t.txt'],
      });

    const report = hub.outcome('t');
    turn.release();
    if (signal === 'SIGSTOP') first.process.kill('SIGCONT');
    else await first.process.done.then(first.start);
    await expect.poll(() => fs.readdirSync(join(first.home, 'state'))).toEqual(['_agent']);
    expect([hub.outcome('t'), hub.git(repo, 'rev-parse', 'intray/t')]).toEqual([report, report.commit]);
  },
);

test.for(['SIGKILL', 'SIGTERM'])(
  'a hub that comes back after %s takes the job up where it is',
  async (signal, { world: hub }) => {
    const { url, agent, start } = await fleet(hub);
    const worker = await machine(url, 'one');
    const turn = held(worker, 'touch x');
    hub.drop('t', simple(hub.repo()));
    await turn.reached();
    await agent.stop(signal);
    turn.release();
    await expect.poll(() => fs.readdirSync(join(worker.home, 'state'))).toEqual(['_agent']);
    start();
    await expect.poll(() => hub.outcome('t')?.verdict).toBe('PASS');
    expect(worker.turns()).toHaveLength(1);
  },
);

test('a server that restarts without its data loses no task', async ({ world: hub }) => {
  const { url, redis } = await fleet(hub);
  const worker = await machine(url, 'one', { concurrency: 1 });
  const turn = held(worker, 'touch x');
  hub.drop('t', Array(4).fill(simple(hub.repo())));
  await turn.reached();
  worker.script({});
  await redis.restart();
  await expect
    .poll(() => ['t', 't-2', 't-3', 't-4'].map((id) => hub.outcome(id)?.verdict))
    .toEqual(Array(4).fill('PASS'));
});

test("tasks that wait for a worker's paused backend leave room for one that falls back twice", async ({
  world: hub,
}) => {
  const { url } = await fleet(hub);
  const backends = {
    second: { type: 'codex', reasoning_effort: 'low' },
    third: { type: 'codex', reasoning_effort: 'medium' },
  };
  hub.configure({ codex_bin: 'none', backends });
  const worker = await machine(url, 'one', { backends });
  const limit = { type: 'usage_limit_reached', resets_at: Math.floor(Date.now() / 1000) + 200_000 };
  worker.model = ({ body, step }) => {
    if (body.reasoning.effort === 'high') return { status: 429, body: { error: limit } };
    return step > 0 ? { say: DONE } : { shell: `touch ${body.reasoning.effort}` };
  };
  const repo = hub.repo();
  hub.drop('waits', Array(2).fill(simple(repo)));
  await expect.poll(() => worker.outcome('_queue')?.reason.code).toBe('usage_limit');
  hub.drop('t', simple(repo, { fallback: ['second', 'third'], max_repairs: 0, gates: ['! test -e low'] }));
  await expect.poll(() => hub.outcome('t')?.verdict).toBeDefined();
  const { verdict, files_modified, handovers } = hub.outcome('t');
  expect([verdict, files_modified, hub.outcome('waits')]).toEqual(['PASS', ['medium'], undefined]);
  const failed = handovers.find(({ reason }) => reason.code === 'gates_failed');
  expect(hub.git(repo, 'ls-tree', '--name-only', failed.commit)).toBe('README.md\nlow');
});

test("one worker's usage limit pauses only that worker", async ({ world: hub }) => {
  const { url } = await fleet(hub);
  const limited = await machine(url, 'limited');
  limited.model = () => ({
    status: 429,
    body: { error: { type: 'usage_limit_reached', resets_at: Math.floor(Date.now() / 1000) + 200_000 } },
  });
  hub.drop('t', Array(3).fill(simple(hub.repo(), { max_repairs: 0 })));
  await expect.poll(() => limited.outcome('_queue')?.reason.code).toBe('usage_limit');
  const other = await machine(url, 'other');
  await expect.poll(() => ['t', 't-2', 't-3'].map((id) => hub.outcome(id)?.worker)).toEqual(Array(3).fill('other'));
  expect(hub.outcome('_queue')).toBeUndefined();

  await other.process.stop();
  limited.script({});
  await limited.cli(['resume']);
  hub.drop('after', simple(hub.path('repo')));
  await expect.poll(() => hub.outcome('after')).toMatchObject({ verdict: 'PASS', worker: 'limited' });
});

test('rediss:// and a password work, and the URL is in no log', async ({ world: hub }) => {
  const tls = { cert: hub.path('cert.pem'), key: hub.path('key.pem') };
  execFileSync(
    'openssl',
    [
      'req',
      '-x509',
      '-newkey',
      'rsa:2048',
      '-nodes',
      '-subj',
      '/CN=test',
      '-addext',
      'subjectAltName=IP:127.0.0.1',
      '-keyout',
      tls.key,
      '-out',
      tls.cert,
    ],
    { stdio: 'ignore' },
  );
  const env = { NODE_EXTRA_CA_CERTS: tls.cert };
  const { url, redis, agent } = await fleet(hub, { tls }, env);
  const worker = await machine(url, 'one', {}, env);
  await expect.poll(() => agent.output).toContain('Watching');
  await redis.restart();
  hub.drop('t', simple(hub.repo(), { gates: 'env' }));
  await expect.poll(() => hub.outcome('t')?.verdict).toBe('PASS');

  const refused = [
    await hub.cli(['worker', '--fleet', url.replace('fleet-p', 'fleet-q')], { env }),
    await hub.cli(['run', '--fleet', url]),
  ];
  expect(refused).toMatchObject([
    { code: 1, stderr: expect.stringContaining('WRONGPASS') },
    { code: 1, stderr: expect.stringContaining('SELF_SIGNED') },
  ]);
  const said = JSON.stringify([
    refused,
    await agent.stop(),
    await worker.process.stop(),
    fs.readFileSync(hub.outcome('t').gates.results[0].log, 'utf8'),
  ]);
  expect(said).not.toMatch(new RegExp(`${PASSWORD}|fleet-[pq]|rediss:`));
});

test('a local agent loads nothing of the fleet, the page or MCP', async ({ quick }) => {
  const loaded = quick.path('loaded');
  const recorder = quick.write(
    'recorder.cjs',
    `process.on('exit', () => require('fs').writeFileSync('${loaded}', Object.keys(require.cache).join('\\n')));`,
  );
  quick.drop('t', simple(quick.repo()));
  await quick.spawn([process.execPath, '--require', recorder, CLI, 'run', '--once']).done;
  const code = fs
    .readFileSync(loaded, 'utf8')
    .split('\n')
    .map((path) => fs.readFileSync(path, 'utf8'))
    .join('');
  expect([quick.outcome('t').verdict, code.includes('node_modules/chokidar')]).toEqual(['PASS', true]);
  expect(code.match(/node_modules\/(bullmq|ioredis|hono|openai|@modelcontextprotocol)/)).toBeNull();
});

test('a worker that is known to lack a tool on a base blocks later tasks before the model', async ({ world: hub }) => {
  const { url } = await fleet(hub);
  await machine(url, 'one');
  const task = simple(hub.repo(), { gates: ['no-such-tool'] });
  for (const [id, attempts] of Object.entries({ a: 1, b: 0 })) {
    hub.drop(id, task);
    await expect.poll(() => hub.outcome(id)).toMatchObject({ reason: { code: 'gate_needs_tool' }, attempts });
  }
});

test('a worker of another version takes no job and says why, and every task passes on the others', async ({
  quick: hub,
}) => {
  const { url, agent } = await fleet(hub);
  const { version } = JSON.parse(fs.readFileSync(join(dirname(CLI), '../package.json'), 'utf8'));
  fs.cpSync(dirname(CLI), hub.path('other/dist'), { recursive: true });
  hub.write('other/package.json', { type: 'module' });
  for (const name of fs
    .readdirSync(hub.path('other/dist'), { recursive: true, encoding: 'utf8' })
    .filter((it) => it.endsWith('.js'))) {
    const path = hub.path('other/dist', name);
    fs.writeFileSync(path, fs.readFileSync(path, 'utf8').replaceAll(`"${version}"`, '"0.0.1"'));
  }
  hub.write('other/home/intray.config.json', { codex_bin: INSTANT_CODEX });
  const argv = [process.execPath, hub.path('other/dist/intray.js'), 'worker', '--fleet', url, '--name', 'other'];
  const other = hub.spawn([...argv, '--home', hub.path('other/home')]);
  hub.drop('t', Array(3).fill(simple(hub.repo())));
  await expect.poll(() => other.output).toMatch(/takes no jobs, because it runs intray 0\.0\.1\S* and the hub runs /);
  await expect.poll(() => agent.output).toContain('A worker gets no jobs, because it runs intray 0.0.1');
  await machine(url, 'same', { codex_bin: INSTANT_CODEX });
  await expect
    .poll(() => ['t', 't-2', 't-3'].map((id) => hub.outcome(id)))
    .toMatchObject(Array(3).fill({ verdict: 'PASS', worker: 'same' }));
});

test("after a month a worker's mirror drops what the hub sent, keeps its branches, and fills again", async ({
  quick: hub,
}) => {
  const { url } = await fleet(hub);
  const worker = await machine(url, 'one', { codex_bin: INSTANT_CODEX });
  const repo = hub.repo({ big: randomBytes(2_000_000) });
  hub.drop('t', simple(repo));
  await expect.poll(() => hub.outcome('t')?.verdict).toBe('PASS');
  await expect.poll(() => fs.readdirSync(join(worker.home, 'state'))).toEqual(['_agent']);
  const mirrors = join(worker.home, 'state/_agent/mirrors');
  const mirror = join(mirrors, fs.readdirSync(mirrors)[0]);
  const unsent = worker.git(mirror, 'commit-tree', '-m', 'Unsent', worker.git(mirror, 'mktree'));
  worker.git(mirror, 'branch', 'intray/unsent', unsent);
  expect((await worker.json(['gc'])).mirrors).toBe(0);

  fs.utimesSync(join(mirror, 'objects.since'), 0, 0);
  expect((await worker.cli(['gc'])).stdout).toMatch(/mirrors: 1 \(1\.9 MiB\)/);
  expect(worker.git(mirror, 'log', '--format=%s', 'intray/unsent')).toBe('Unsent');
  hub.drop('after', simple(repo));
  await expect.poll(() => hub.outcome('after')?.verdict).toBe('PASS');
});

test('source that an ignore rule covers reaches the hub', async ({ quick: hub }) => {
  const { url } = await fleet(hub);
  await machine(url, 'one', { codex_bin: INSTANT_CODEX });
  const repo = hub.repo({ '.gitignore': 'lib\n', 'src/a.js': '' });
  hub.drop('t', simple(repo, { prompt: 'run: mkdir src/lib; echo "export {};" > src/lib/helper.js; touch x' }));
  await expect.poll(() => hub.outcome('t')?.findings).toMatchObject([{ kind: 'ignored_file' }]);
  expect(fs.readFileSync(join(hub.home, 'state/t/attempt-0/ignored/src/lib/helper.js'), 'utf8')).toBe('export {};\n');
});

test("a worker starts the task's services itself, and reports one that it cannot", async ({ world: hub }) => {
  const { url } = await fleet(hub);
  await machine(url, 'one', { codex_bin: INSTANT_CODEX });
  const repo = hub.repo();
  const gates = ['valkey-cli -u "$REDIS_URL" echo "$WORD"'];
  hub.drop('good', simple(repo, { services: ['redis'], env: { WORD: 'served' }, gates }));
  hub.drop('bad', simple(repo, { services: [{ name: 'queue', command: 'exit 3', ready: 'false' }] }));
  await expect.poll(() => hub.outcome('good')?.gates.results[0].output.trim()).toBe('served');
  await expect.poll(() => hub.outcome('bad')?.reason.code).toBe('service_failed');
});
