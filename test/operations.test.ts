import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { launchd } from '../src/service/launchd.ts';
import { systemd } from '../src/service/systemd.ts';
import { findProgram } from '../src/system/process/programs.ts';
import { logInToChatGpt } from './support/chatgpt.ts';
import { CODEX, INSTANT_CODEX, MATH, simple, test } from './support/world.ts';

const problemsOf = ({ checks }) => checks.filter(({ status }) => status === 'fail');

test('doctor rehearses the queue without a model, and leaves the pool warm', async ({ world }) => {
  const repo = world.repo({ ...MATH, '.intray.json': { setup: 'mkdir node_modules' } });
  world.drop('t', { repo, prompt: 'run: touch x' });
  const { code, stdout } = await world.cli(['doctor']);
  expect(stdout).toMatch(
    /ok +codex +codex-cli[^]*ok +flags[^]*warn +login[^]*ok +sandbox[^]*ok +git[^]*ok +setup +mkdir node_modules \(.*s\)\nok +test +npm run test \(.*s\)/,
  );
  expect([code, world.requests]).toEqual([0, []]);
  await world.drain();
  expect(fs.readdirSync(join(world.home, 'state/t/attempt-0')).filter((name) => /setup|base/.test(name))).toEqual([]);
});

test('doctor exits 1, with a cure, for each thing that would spoil the night', async ({ world }) => {
  const red = world.repo({ ...MATH, 'src/math.js': 'export const add = () => 0, half = () => 4;\n' }, 'red');
  world.drop('tool', simple(world.repo(), { gates: 'no-such-tool' }));
  world.drop('typo', { repo: red, promt: 'x' });
  const { code, stdout } = await world.cli(['doctor', '--repo', red, '--json']);
  expect([code, problemsOf(JSON.parse(stdout))]).toMatchObject([
    1,
    [/Did you mean/, /no-such-tool: not found|not found/, /adds two numbers/].map((words) => ({
      detail: expect.stringMatching(words),
      cure: expect.any(String),
    })),
  ]);

  fs.rmSync(join(world.home, 'inbox'), { recursive: true });
  world.configure({
    codex_bin: world.write(
      'old-codex',
      `#!/bin/sh\n[ "$1" != exec ] || exec '${CODEX}' exec -c no_such_key=1 "$@"\nexec '${CODEX}' "$@"\n`,
    ),
  });
  expect(problemsOf(await world.json(['doctor']))).toMatchObject([{ name: 'flags' }]);
  world.configure({ codex_bin: 'no-such-codex' });
  expect(problemsOf(await world.json(['doctor']))).toMatchObject([
    { name: 'codex', cure: expect.stringContaining('npm install') },
  ]);
});

test.runIf(process.platform === 'linux')(
  "the service's unit holds no secret, and its command works under env -i",
  async ({ world }) => {
    world.write('bin/systemctl', `#!/bin/sh\necho "$@" >> '${world.path('systemctl.log')}'\n`);
    fs.mkdirSync(world.path('nvm 100%'));
    fs.symlinkSync(CODEX, world.path('nvm 100%/codex'));
    world.configure({ codex_bin: 'codex' });
    const env = {
      PATH: `${world.path('bin')}:${world.path('nvm 100%')}:${dirname(process.execPath)}:${dirname(findProgram('git'))}:/bin`,
      OPENAI_API_KEY: 'sk-secret',
    };
    const installed = await world.cli(['service', 'install'], { env });
    expect(installed).toMatchObject({ code: 0, stdout: expect.stringContaining('enable-linger') });
    const { path, text } = await world.json(['service', 'print'], { env });
    expect([fs.readFileSync(path, 'utf8'), text.includes('sk-secret')]).toEqual([text, false]);
    // .ci/run installs systemd; a machine with only Node and git still checks the rest.
    if (findProgram('systemd-analyze')) {
      expect(await world.spawn(['systemd-analyze', 'verify', '--man=no', path]).done).toMatchObject({
        code: 0,
        stderr: expect.not.stringContaining('intray'),
      });
    }

    const service = systemd.read(text);
    const agent = world.spawn([
      'env',
      '-i',
      ...Object.entries(service.env).map((pair) => pair.join('=')),
      ...service.argv,
    ]);
    world.drop('t', simple(world.repo()));
    await expect.poll(() => world.outcome('t')?.verdict).toBe('PASS');
    expect((await agent.stop()).code).toBe(0);

    fs.renameSync(world.path('nvm 100%/codex'), world.path('bin/other'));
    fs.mkdirSync(world.path('newer'));
    fs.symlinkSync(CODEX, world.path('newer/codex'));
    world.write(path, text.replace(/^Environment="PATH=.*/m, `Environment="PATH=${world.path('nvm 100%%')}"`));
    expect(
      problemsOf(await world.json(['doctor'], { env: { PATH: `${world.path('newer')}:${env.PATH}` } })),
    ).toMatchObject([{ name: 'service', detail: 'Its PATH has no codex, git' }]);
    await world.cli(['service', 'uninstall'], { env });
    expect([fs.existsSync(path), fs.readFileSync(world.path('systemctl.log'), 'utf8')]).toEqual([
      false,
      expect.stringMatching(/enable intray-\w+.service[^]*disable --now/),
    ]);
  },
);

test.runIf(process.platform === 'linux')(
  "a worker's service takes the fleet's URL from its secrets file",
  async ({ world }) => {
    const env = { INTRAY_FLEET: 'redis://:hunter2@127.0.0.1:1' };
    const { path, text } = await world.json(['service', 'print', '--as', 'worker'], { env });
    expect([systemd.read(text).argv.slice(2), text.includes('hunter2')]).toEqual([
      ['worker', '--fleet', '--home', world.home],
      false,
    ]);
    world.write(path, text);
    const serviceCheck = async () => (await world.json(['doctor'])).checks.find(({ name }) => name === 'service');
    expect(await serviceCheck()).toMatchObject({ status: 'warn', detail: 'It does not get INTRAY_FLEET' });
    world.write('user/.config/intray/env', `INTRAY_FLEET=${env.INTRAY_FLEET}\n`);
    expect(await serviceCheck()).toMatchObject({ status: 'ok' });
  },
);

test.runIf(process.platform === 'linux')(
  'the service keeps proxy and CA variables, a password only in a private file, and doctor checks them',
  async ({ quick }) => {
    quick.write('bin/systemctl', '#!/bin/sh\n');
    const secrets = quick.write('user/.config/intray/env', 'MY_KEY=mine\nNO_PROXY=stale\n');
    const open = { NO_PROXY: '127.0.0.1', CODEX_CA_CERTIFICATE: quick.write('ca.pem', '') };
    const PATH = `${quick.path('bin')}:${quick.env.PATH}`;
    const env = { ...open, HTTPS_PROXY: 'http://me:hunter$2@127.0.0.1:1', PATH };
    const proxyCheck = async (shell) =>
      (await quick.json(['doctor'], { env: shell })).checks.find(({ name }) => name === 'proxy');
    await quick.cli(['service', 'install'], { env: { PATH } });
    expect(await proxyCheck(env)).toMatchObject({
      status: 'fail',
      detail: expect.stringContaining('CODEX_CA_CERTIFICATE, HTTPS_PROXY'),
    });

    const unit = fs.readFileSync((await quick.json(['service', 'install'], { env })).path, 'utf8');
    expect([systemd.read(unit).env, unit.includes('hunter')]).toMatchObject([open, false]);
    expect([fs.readFileSync(secrets, 'utf8'), fs.statSync(secrets).mode & 0o777]).toEqual([
      `MY_KEY=mine\nHTTPS_PROXY='${env.HTTPS_PROXY}'\n`,
      0o600,
    ]);
    expect(await proxyCheck(env)).toMatchObject({ status: 'ok' });
    expect(await proxyCheck({ ...env, HTTPS_PROXY: 'http://me:new@127.0.0.1:1' })).toMatchObject({
      status: 'warn',
      detail: 'The service has another HTTPS_PROXY than this shell',
    });
    fs.rmSync(open.CODEX_CA_CERTIFICATE);
    expect(await proxyCheck({ PATH })).toMatchObject({
      status: 'fail',
      detail: expect.stringContaining('names no file'),
    });
  },
);

test('doctor says that it did not check whether a stored login is still accepted', async ({ world }) => {
  await logInToChatGpt(world);
  expect((await world.cli(['doctor'])).stdout).toMatch(/warn +login .*still accepts it was not checked/);
});

test.for([systemd, launchd])('a service file gives back awkward paths as they were', (manager) => {
  const service = { argv: ['/a b/node', '/$HOME/100%/"x"\\<y>&'], env: { PATH: '/a b:/c=d%h' } };
  expect(manager.read(manager.write('intray', service))).toEqual(service);
});

test(
  '100 tasks that each build 20 MB leave disk use bounded by the pool; gc removes workspaces and old logs, and nothing else',
  { timeout: 300_000 },
  async ({ quick }) => {
    quick.configure({ codex_bin: INSTANT_CODEX, retention_days: 0 });
    const repo = quick.repo({ '.gitignore': 'dist\n' });
    await quick.run('t', Array(100).fill(simple(repo, { gates: 'head -c 20000000 /dev/zero > dist; echo built' })));
    const megabytes = () => Number.parseInt(execFileSync('du', ['-sm', quick.root], { encoding: 'utf8' }));
    expect(megabytes()).toBeLessThan(4 * 20 + 25);
    expect(await quick.json(['gc'])).toMatchObject({ workspaces: 4 });
    expect(megabytes()).toBeLessThan(25);
    expect(fs.readdirSync(join(quick.home, 'state/t-100/attempt-0')).filter((name) => /log|events/.test(name))).toEqual(
      [],
    );
    expect([
      quick.git(repo, 'branch', '--list', 'intray/*').split('\n').length,
      quick.outcome('t-100').verdict,
      (await quick.cli(['diff', 't'])).stdout,
    ]).toEqual([100, 'PASS', expect.stringContaining('+done')]);
    expect((await quick.run('after', simple(repo))).verdict).toBe('PASS');
  },
);
