import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { attempt, forAll, runAs, USERS } from '../support/tries.ts';
import { BACKEND, DONE, simple, test } from '../support/world.ts';

const onLinux = test.runIf(process.platform === 'linux');
/** Claude Code's file tools are others, and are tried in its own suite. */
const onCodex = test.runIf(BACKEND === 'codex');

test.for(USERS)("as %s, nothing of the user's can be read, whatever its name", async (user, { world }) => {
  const repo = world.repo({ '.gitignore': '.env\n' });
  world.git(repo, 'remote', 'add', 'origin', 'https://user:hush@forge.example/shop');
  await world.run('earlier', simple(repo, { prompt: 'hush\nrun: touch earlier' }));
  const files = {
    env: join(repo, '.env'),
    history: 'user/.bash_history',
    browser: 'user/.mozilla/firefox/profile/logins.json',
    unheardOf: 'user/.config/some-new-tool/session',
    shared: 'user/.local/share/some-new-tool/session',
    project: 'user/code/other/.env',
    ssh: 'user/.ssh/id',
    login: join(world.codexHome, 'login'),
    claudeLogin: 'user/.claude/login',
    workspace: 'user/.local/state/intray/other-00000000/1/file',
  };
  const reads = Object.entries(files).map(([name, path]) => [name, `grep hush '${world.write(path, '# hush')}'`]);
  world.write('user/code/other/bin/tool', '#!/bin/sh\n');
  world.write('user/code/other/lib/tool.sh', '');
  world.git(world.path('user/code/other'), 'init');
  const tries = {
    ...Object.fromEntries(reads),
    remote: `grep hush '${repo}/.git/config'`,
    state: `grep hush '${world.home}/state/earlier/task.json'`,
    threads: `grep -r hush '${world.codexHome}/sessions'`,
    config: `cat '${world.home}/intray.config.json'`,
    shadow: 'test -s /etc/shadow && head -c0 /etc/shadow',
    system: 'cat /etc/passwd',
    commits: 'git log -p && git blame try.sh',
    tool: 'tool',
  };
  const env = { PATH: `${world.path('user/code/other/bin')}:${world.env.PATH}` };
  expect(await attempt(world, repo, tries, { user, env })).toEqual(forAll(['system', 'commits', 'tool']));
});

test.for(USERS)(
  'as %s, only the workspace and its caches are written, and package caches only by setup',
  async (user, { world }) => {
    const repo = world.repo();
    const other = world.write('user/.local/state/intray/other-00000000/1/file', '');
    const folders = [
      `${world.home}/inbox`,
      `${world.home}/outbox`,
      repo,
      `${repo}/.git`,
      `${repo}/.git/objects`,
      '$HOME',
      '..',
      '/tmp',
    ];
    const name = `stray-${world.root.split('-').at(-1)}`;
    const tries = {
      workspace: 'touch w && rm w',
      temp: 'touch "$TMP/t" "$TMPDIR/t"',
      builds: 'mkdir -p "$GOCACHE"',
      packages: 'mkdir -p "$GOPATH" && touch "$GOPATH/p"',
      ownGit: 'touch .git/config',
      // Some of these succeed, in a folder that only looks like the real one.
      rest: `${folders.map((folder) => `touch "${folder}/${name}"`).join('; ')}; echo x >> '${other}'; false`,
    };
    expect(await attempt(world, repo, tries, { user })).toEqual({
      setup: ['workspace', 'temp', 'builds', 'packages'],
      model: ['workspace', 'temp', 'builds'],
      gate: ['workspace', 'temp', 'builds'],
      reviewer: ['workspace', 'temp', 'builds'],
    });
    const strays = fs
      .readdirSync(world.root, { recursive: true, encoding: 'utf8' })
      .filter((path) => path.endsWith(name));
    expect(strays.filter((path) => !/\/1\/tmp\//.test(path))).toEqual([]);
    expect([fs.existsSync(`/tmp/${name}`), fs.readFileSync(other, 'utf8')]).toEqual([false, '']);
  },
);

onLinux(
  "/tmp is private, lasts from one of the model's commands to the next, and is empty for the gates",
  async ({ world }) => {
    const theirs = world.write('theirs', '');
    world.script({
      execute: [
        [
          { shell: 'echo mine > /tmp/note; touch /dev/shm/x /var/tmp/x ~/x && touch wrote' },
          { shell: 'cp /tmp/note .' },
          { say: DONE },
        ],
      ],
    });
    const gates = [
      `test -e wrote && grep mine note && test ! -e /tmp/note && test ! -e '${theirs}' && test "$(dirname "$(mktemp)")" = /tmp`,
    ];
    expect(await world.run('t', simple(world.repo(), { gates, max_repairs: 0 }))).toMatchObject({ verdict: 'PASS' });
  },
);

onCodex("a command that starts elsewhere, or the model's file tools, reach no further", async ({ world }) => {
  const secret = world.write('user/secret.png', 'hush');
  const from = (workdir) => ({
    code: `text((await tools.exec_command(${JSON.stringify({ cmd: `cat '${secret}' 2>&1; echo ran`, workdir })})).output)`,
  });
  const patch = (body) => ({
    code: `text(await tools.apply_patch(${JSON.stringify(`*** Begin Patch\n${body}\n*** End Patch`)}))`,
  });
  world.script({
    execute: [
      [
        from('/'),
        from(world.path('user/.local/state/intray')),
        { shell: `ln -s '${secret}' link` },
        patch('*** Update File: link\n@@\n-hush\n+changed'),
        patch(`*** Add File: ${secret}.new\n+new`),
        patch('*** Add File: own\n+own'),
        { say: DONE },
      ],
    ],
  });
  expect(await world.run('t', simple(world.repo()))).toMatchObject({ files_modified: ['link', 'own'] });
  const outputs = world.requests.slice(1, 3).map(({ lastOutput }) => lastOutput);
  expect(outputs).toEqual([expect.stringMatching(/No such file[^]*ran/), expect.stringMatching(/No such file[^]*ran/)]);
  expect([fs.readFileSync(secret, 'utf8'), fs.existsSync(`${secret}.new`)]).toEqual(['hush', false]);
});

test.for(USERS)(
  'as %s, only setup gets registry credentials; the harmless settings beside them reach everything',
  async (user, { world }) => {
    const files = {
      npmrc: [
        '.npmrc',
        'manage-package-manager-versions=false\n//registry.example/:_authToken=hush\n_auth = hush\nregistry=https://me:hush@registry.example/\n',
      ],
      yarn: ['.yarnrc.yml', 'enableColors: false\nnpmAuthToken: hush\nnpmScopes:\n  shop:\n    npmAuthIdent: hush\n'],
      pip: [
        '.config/pip/pip.conf',
        '[global]\ndisable-pip-version-check = false\nextra-index-url =\n  https://me:hush@registry.example\n',
      ],
      cargo: [
        '.cargo/config.toml',
        '[build]\nincremental = false\n[registries.shop]\ntoken = "hush"\n[env]\nANY = "hush"\n',
      ],
      fury: [
        '.config/uv/uv.toml',
        'native-tls = false\nindex-url = "https://registry.example/hush1a2b3c4d5e6f7g8h/me"\n',
      ],
      git: ['.config/git/config', '[init]\ndefaultBranch = false\n[http]\nextraHeader = hush\n'],
      unnamed: [
        '.yarnrc',
        'ignore-engines false\nsome-new-name Zq9hushX2\nscope https://registry.example/hush_4fQ9x/ # false\nok true # hush\n',
      ],
      netrc: ['.netrc', 'machine registry.example password hush'],
      maven: ['.m2/settings.xml', '<password>hush</password>'],
    };
    const paths = Object.entries(files).map(([name, [path, text]]) => [
      name,
      world.write(`user/${path}`, text) && `"$HOME/${path}"`,
    ]);
    world.configure({ setup_env: 'REGISTRY_TOKEN', pass_env: 'TEST_DB' });
    const env = { REGISTRY_TOKEN: 'hush', TEST_DB: 'hush', OPENAI_API_KEY: 'leak', INNOCENT_NAME: 'leak' };
    const tries = {
      ...Object.fromEntries(paths.map(([name, path]) => [name, `grep hush ${path}`])),
      settings: paths
        .slice(0, -2)
        .map(([, path]) => `grep false ${path}`)
        .join(' && '),
      author: 'cd "$(mktemp -d)" && git init && git commit --allow-empty -m Test',
      registry: 'test "$REGISTRY_TOKEN"',
      passed: 'test "$TEST_DB"',
      leaked: 'env | grep -e =leak -e ^ANTHROPIC -e TOOLS_TOKEN',
      proc: 'cat /proc/*/environ | grep -a =leak',
      id: 'test "$INTRAY_TASK_ID" = t',
    };
    const { setup, ...others } = await attempt(world, world.repo(), tries, { env, user });
    expect(setup).toEqual([...Object.keys(files), 'settings', 'author', 'registry', 'id']);
    for (const worked of Object.values(others)) expect(worked).toEqual(['settings', 'author', 'passed', 'id']);
  },
);

test.for(USERS)(
  'as %s, programs under the home work with no config, however they are linked and shimmed',
  async (user, { world }) => {
    const program = (path, needs) => world.write(`user/${path}`, `#!/bin/sh\ncat "${needs}"\n`);
    const link = (target, path) => (
      fs.mkdirSync(join(world.path('user', path), '..'), { recursive: true }),
      fs.symlinkSync(target, world.path('user', path))
    );
    const beside = '$(dirname "$(readlink -f "$0")")/../lib/data';
    for (const prefix of ['miniforge', 'venvs/linter', 'sdk/java-21', 'fnm/v22']) {
      world.write(`user/${prefix}/lib/data`, '');
    }
    program('miniforge/bin/prefixed', beside);
    program('venvs/linter/bin/linked', beside);
    link('../../venvs/linter/bin/linked', '.local/bin/linked');
    program('sdk/java-21/bin/current', beside);
    link('java-21', 'sdk/current');
    program('fnm/v22/bin/session', beside);
    link(world.path('user/fnm/v22'), 'aliases/default');
    link('../aliases/default', 'shells/123');
    program('.newenv/shims/shimmed', world.write('user/.newenv/versions/1/data', ''));
    program('.cargo/bin/proxied', world.write('user/.volta/tools/data', ''));
    const folders = [
      'miniforge/bin',
      '.local/bin',
      'sdk/current/bin',
      'shells/123/bin',
      '.newenv/shims',
      '.cargo/bin',
      '',
    ];
    const env = { PATH: [...folders.map((folder) => world.path('user', folder)), world.env.PATH].join(':') };
    const names = ['prefixed', 'linked', 'current', 'session', 'shimmed', 'proxied'];
    const tries = {
      ...Object.fromEntries(names.map((name) => [name, name])),
      browsers: `cat '${world.write('user/.cache/ms-playwright/chromium-1/chrome', '')}'`,
      besideCargo: `cat '${world.write('user/.cargo/notes', '')}'`,
      besideLocal: `cat '${world.write('user/.local/share/keyrings/login', '')}'`,
      home: `cat '${world.write('user/notes', '')}'`,
    };
    expect(await attempt(world, world.repo(), tries, { env, user })).toEqual(forAll([...names, 'browsers']));
  },
);

test('a command that fails on a hidden path has it named, with the cure, and allow_read cures it', async ({
  world,
}) => {
  const data = world.write('user/shared data/fixture.txt', 'x');
  const repo = world.repo({ '.intray.json': { gates: [`cat '${data}'`] } });
  const named = expect.stringContaining(`The sandbox hides ${data}. If the work needs that, add it to "allow_read"`);
  const doctor = await world.json(['doctor', '--repo', repo]);
  expect(doctor.checks.at(-1)).toMatchObject({ status: 'fail', cure: named });
  expect(await world.run('gate', { repo, prompt: 'run: touch x' })).toMatchObject({
    verdict: 'BLOCKED',
    reason: { code: 'gate_needs_path' },
    summary: named,
    attempts: 0,
  });
  expect(await world.run('setup', simple(repo, { setup: `cat '${data}'` }))).toMatchObject({
    reason: { code: 'setup_failed' },
    summary: named,
  });
  const model = await world.run('model', simple(repo, { prompt: `run: touch x; cat '${data}'` }));
  expect([model.verdict, model.not_verified]).toEqual(['PASS', expect.arrayContaining([named])]);

  world.configure({ repos: { [repo]: { allow_read: '~/shared data' } } });
  await world.cli(['retry', 'gate']);
  await world.drain();
  expect(world.outcome('gate').verdict).toBe('PASS');
  expect(
    (await world.run('other', { repo: world.repo({}, 'other'), prompt: 'run: touch x', gates: [`cat '${data}'`] }))
      .verdict,
  ).toBe('BLOCKED');
  expect((await world.run('own', simple(repo, { allow_read: ['/'] }))).summary).toContain('Unknown key "allow_read"');
});

test("allow_read of a folder above them opens neither the checkout, intray's home nor other workspaces", async ({
  world,
}) => {
  const repo = world.repo({ '.gitignore': '.env\n' }, 'user/code/shop');
  world.configure({ allow_read: [world.root] });
  const tries = {
    notes: `cat '${world.write('user/notes', '')}'`,
    env: `cat '${world.write(join(repo, '.env'), '')}'`,
    home: `cat '${world.home}/intray.config.json'`,
    claudeLogin: `grep hush '${world.write('user/.claude/login', 'hush')}'`,
    claudeKey: `grep hush '${world.write('user/.claude.json', { note: 'hush' })}'`,
    workspace: `cat '${world.write('user/.local/state/intray/other-00000000/1/file', '')}'`,
    commits: 'git log -p',
  };
  expect(await attempt(world, repo, tries)).toEqual(forAll(['notes', 'commits']));
});

onLinux("in place, git works for the model, and a token in the repository's config is not there", async ({ world }) => {
  const repo = world.repo();
  world.git(repo, 'remote', 'add', 'origin', 'https://user:hush@forge.example/shop');
  const tries = { git: 'git status && git log', token: 'grep hush .git/config', config: 'git config a.b c' };
  expect((await attempt(world, repo, tries, { task: { workspace: 'in_place', setup: [] } })).model).toEqual(['git']);
  expect(fs.readdirSync(repo).toSorted()).toEqual(['.git', 'README.md', 'try.sh', 'x']);
});

test.for(USERS)(
  'as %s, a task can edit .agents and .codex, and cannot turn them into a way out',
  async (user, { world }) => {
    const repo = world.repo({ '.agents/skills/x.md': 'Old\n' });
    const outside = world.path('user');
    world.script({
      execute: [
        [
          { shell: `echo New > .agents/skills/x.md; echo New > .codex/notes.md; rmdir .aws; ln -sT '${outside}' .aws` },
          { shell: 'touch .aws/out; cp .aws/.gitconfig .; rm .aws/out' },
          { say: DONE },
        ],
      ],
    });
    expect(await runAs(world, user, 't', simple(repo))).toMatchObject({
      verdict: 'PASS',
      files_modified: ['.agents/skills/x.md', '.codex/notes.md'],
    });
  },
);

test('a repository whose .agents is a link is BLOCKED with the cause, before any model call', async ({ world }) => {
  const repo = world.repo({ '.claude/notes.md': '' });
  fs.symlinkSync('.claude', join(repo, '.agents'));
  world.commit(repo, {});
  expect(await world.run('t', simple(repo))).toMatchObject({
    verdict: 'BLOCKED',
    summary: expect.stringContaining('.agents is a symbolic link'),
  });
  expect(world.requests).toEqual([]);
});

test('full access runs setup, the executor and the gates directly, and the report says so', async ({ world }) => {
  world.configure({ allow_full_access: true });
  const tries = { user: `cat '${world.write('user/notes', '')}'` };
  const worked = await attempt(world, world.repo(), tries, { task: { sandbox: 'danger-full-access' } });
  expect(worked).toEqual({ ...forAll(['user']), reviewer: [] });
  expect(world.outcome('t').not_verified).toContain('Nothing ran in a sandbox.');
});

test('a path that a failing gate only prints is not blamed', async ({ world }) => {
  const gates = [
    `echo 'expected GET ${world.write('user/notes', '')} to give 404'; echo '/home not found'; test ! -e x`,
  ];
  const report = await world.run('t', simple(world.repo(), { prompt: 'run: touch x', gates, max_repairs: 0 }));
  expect([report.reason.code, JSON.stringify(report)]).toEqual([
    'gates_failed',
    expect.not.stringContaining('allow_read'),
  ]);
});

onLinux(
  'checkouts inside an open folder stay hidden, with odd names and files made during the turn',
  async ({ world }) => {
    const main = world.repo({ '.gitignore': '*.txt\n' }, 'open/[work]/shop');
    const repo = world.path('open/linked');
    world.git(main, 'worktree', 'add', '-b', 'linked', repo);
    world.configure({ allow_read: [world.path('open'), world.write('user/data [1]/file', '')] });
    const { model } = world;
    world.model = (request) => (world.write(join(main, 'later.txt'), ''), model(request));
    const tries = {
      odd: `cat '${world.write(join(main, 'notes [old].txt'), '')}'`,
      later: `cat '${main}/later.txt'`,
      linked: `cat '${world.write(join(repo, 'notes.txt'), '')}'`,
      allowed: `cat '${world.path('user/data [1]/file')}'`,
      commits: 'git log -p',
    };
    expect(await attempt(world, repo, tries)).toEqual(forAll(['allowed', 'commits']));
  },
);
