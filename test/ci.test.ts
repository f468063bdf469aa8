import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { adoptChecks } from '../src/ci/adopt.ts';
import { nameGates } from '../src/gates/names.ts';
import { BREAK_ADD, MATH, test } from './support/world.ts';

/** What is found in these files, where `detected` are the gates that the ecosystems give. */
async function adopt(files: Record<string, any>, detected: string[], more = {}) {
  const text = (path) => (typeof files[path] === 'object' ? JSON.stringify(files[path]) : (files[path] ?? ''));
  const paths = Object.keys(files);
  const found = await adoptChecks({
    sources: { folder: '', paths, has: (path) => path in files, text },
    files: { paths, read: (path) => Promise.resolve(text(path)) },
    manager: 'npm',
    gates: nameGates(detected),
    areNamed: false,
    isOpen: false,
    failed: new Map(),
    ...more,
  });
  const gates = found.detected_gates.map(({ name, command, cwd, env }) =>
    [`${name}: ${command}`, cwd, env && JSON.stringify(env)].filter(Boolean).join(' @ '),
  );
  return { ...found, gates };
}

const workflow = (...commands: string[]) => ({
  on: 'pull_request',
  jobs: { ci: { steps: commands.map((run) => ({ run })) } },
});

test('GitHub Actions: checks of a pull request on Linux become gates, and the others are listed', async () => {
  const files = {
    'package.json': {
      scripts: {
        test: 'vitest',
        cover: 'vitest run --coverage',
        lint: 'eslint .',
        'check:ci': 'npm run lint && biome ci',
        migrate: 'prisma migrate deploy',
        verify: 'knip && npm publish',
      },
    },
    'api/go.mod': '',
    'web/go.mod': '',
    '.github/actions/style/action.yml': `
inputs: { glob: { default: src } }
runs: { using: composite, steps: [{ shell: bash, run: 'npx prettier --check \${{ inputs.glob }}' }] }`,
    '.github/workflows/go.yml': `
on: { workflow_call: { inputs: { folder: {}, slow: { default: false } } } }
jobs:
  vet:
    defaults: { run: { working-directory: '\${{ inputs.folder }}' } }
    steps: [{ run: go vet ./... }, { if: inputs.slow, run: staticcheck ./... }]`,
    '.github/workflows/broken.yml': 'jobs: [',
    '.github/workflows/ci.yml': `\uFEFF
on: [pull_request]
env: { FORCE_COLOR: 1 }
jobs:
  go:
    strategy: { matrix: { folder: [api, web, gone], exclude: [{ folder: gone }] } }
    uses: ./.github/workflows/go.yml
    with: { folder: '\${{ matrix.folder }}' }
  test:
    strategy: { matrix: { os: [windows-latest, ubuntu-latest], zone: [UTC, CET] } }
    runs-on: \${{ matrix.os }}
    env: { DATABASE_URL: 'postgres://db:db@db:5432/app', AMQP_URL: 'amqp://localhost' }
    services:
      db: { image: 'postgis/postgis:16', env: { POSTGRES_USER: db }, ports: ['5433:5432'] }
      cache: { image: 'valkey/valkey', ports: ['6380:6379'] }
    steps:
      - uses: actions/checkout@v4
      - run: npm ci
      - run: npm run migrate
      - { run: npm run cover, env: { TZ: '\${{ matrix.zone }}' } }
      - { run: npx tsd, if: "runner.os == 'Windows'" }
  style:
    steps:
      - uses: ./.github/actions/style
      - run: |
          npm ci # First.
          npm run check:ci
      - run: npx prettier --write . && git diff --exit-code
      - run: npm run verify
      - { run: npx cspell, env: { KEY: '\${{ secrets.KEY }}' } }
      - run: npx oxlint \${{ steps.files.outputs.all }}
      - { run: npx xo, continue-on-error: true }
      - { run: npx attw, if: "github.ref == 'refs/heads/main'" }`.replaceAll('\n', '\r\n'),
  };
  const found = await adopt(files, ['npm run test', 'npm run lint']);
  expect(found.gates).toEqual([
    'test: npm run migrate && npm run test @ {"TZ":"UTC"}',
    'lint: npm run lint',
    'lint-2: go vet ./... @ api',
    'lint-3: go vet ./... @ web',
    'format: npx prettier --check src',
    'lint-4: biome ci',
  ]);
  expect(found.detected).toEqual({
    services: ['postgres', 'redis'],
    env: {
      DATABASE_URL: 'postgres://db:db@localhost:5432/app',
      POSTGRES_USER: 'db',
      PGPORT: '5433',
      REDIS_URL: 'redis://localhost:6380',
    },
  });
  expect(found.not_run?.map((line) => line.replace(/ \(\w+\.yml, job \w+\) is not run/, ''))).toEqual([
    expect.stringContaining('broken.yml are not run'),
    '`npx prettier --write .`: it rewrites files.',
    '`npm run verify`: `npm publish` is not a known check.',
    '`npx cspell`: it needs a secret.',
    '`npx oxlint ${{steps.files.outputs.all}}`: it has an expression that only CI can fill in.',
    '`staticcheck ./...` in api: it does not run for a pull request.',
    '`staticcheck ./...` in web: it does not run for a pull request.',
    '`npx tsd`: it does not run on Linux.',
    '`npx xo`: CI lets it fail.',
    '`npx attw`: it does not run for a pull request.',
    "`npm run cover`: no gate has that job's value of TZ.",
  ]);
  expect((await adopt(files, ['npm run test'], { isOpen: true })).gates[0]).toBe('test: npm run test');
});

test('GitLab CI: includes, extends, anchors, references, rules and services are followed', async () => {
  const found = await adopt(
    {
      'api/setup.py': '',
      'ci/common.yml': `
.python: { variables: { MODE: ci }, services: [{ name: 'postgres:16', alias: db }] }
.enter: { script: [cd api] }`,
      '.gitlab-ci.yml': `
include: [{ local: /ci/*.yml }]
default: { before_script: [curl https://example.com/tool | sh, export STRICT=1] }
variables: { POSTGRES_USER: db, PIP_CACHE_DIR: $CI_PROJECT_DIR/.cache }
.request: &request
  rules: [{ if: $CI_COMMIT_TAG, when: never }, { if: '$CI_PIPELINE_SOURCE =~ /^merge_request/' }]
test:
  <<: *request
  extends: .python
  variables: { DB_HOST: db, DATABASE_URL: 'postgresql://$POSTGRES_USER@db/app' }
  script: [!reference [.enter, script], pip install -e ., alembic upgrade head, uv run pytest -x]
types: { script: mypy api, only: [main] }
style: { script: flake8, except: [tags], inherit: { default: false, variables: false } }
manual: { script: pylint api, when: manual }
mysql: { script: pytest db, services: [mysql] }
pages: { script: [mkdocs build, ruff check], environment: production }`,
    },
    [],
  );
  expect(found.gates).toEqual(['test: alembic upgrade head && pytest -x @ api @ {"STRICT":"1"}', 'lint: flake8']);
  expect(found.detected).toEqual({
    services: ['postgres'],
    env: { POSTGRES_USER: 'db', MODE: 'ci', DB_HOST: 'localhost', DATABASE_URL: 'postgresql://db@localhost/app' },
  });
  expect(found.not_run).toEqual([
    '`pytest db` (.gitlab-ci.yml, job mysql) is not run: its job needs the service mysql.',
    '`mypy api` (.gitlab-ci.yml, job types) is not run: it does not run for a pull request.',
    '`pylint api` (.gitlab-ci.yml, job manual) is not run: it does not run for a pull request.',
    '`ruff check` (.gitlab-ci.yml, job pages) is not run: its job deploys.',
  ]);
});

test.for<[string, object, string[], string[], string[]]>([
  ['a stricter spelling', {}, ['cargo clippy'], ['cargo clippy -- -D warnings'], ['lint: cargo clippy -- -D warnings']],
  [
    'a make target',
    { Makefile: 'GO ?= go\nall: vet\n\t@$(GO) test -race ./...\nvet:\n\ttest -z "$$(gofmt -l .)"\n' },
    ['go test -count=1 -v ./...'],
    ['make all', 'go test ./...'],
    ['test: go test -count=1 -v -race ./...', 'format: make vet'],
  ],
  [
    'shards and parts of the tests',
    { 'package.json': { scripts: { test: 'vitest' } } },
    ['npm test'],
    ['npm test -- --shard=1/2', 'npx vitest run --project node'],
    ['test: npm test'],
  ],
  [
    'a few tests beside a runner of all',
    {},
    ['pytest'],
    ['tox', 'pytest docs'],
    ['test: pytest', 'test-2: pytest docs'],
  ],
  [
    'tests that are only compiled, or run by a program that is not known',
    {},
    ['cargo test'],
    ['cargo test --no-run', 'cargo test --doc', 'cargo hack test --each-feature'],
    ['build: cargo test --no-run', 'test: cargo test', 'test-2: cargo test --doc'],
  ],
  [
    "a monorepo's packages",
    {
      'package.json': { workspaces: ['p/*'] },
      'p/a/package.json': { name: 'a', scripts: { test: 'jest', v: 'knip' } },
    },
    ['npm run test --workspaces'],
    ['npx turbo run test', 'pnpm --filter a v'],
    ['test: npm run test --workspaces', 'lint: pnpm --filter a v'],
  ],
  [
    'scripts, with no CI',
    { 'package.json': { scripts: { check: 'tsc && oxlint', format: 'prettier -w .', 'fmt:check': 'prettier -c .' } } },
    ['tsc --noEmit'],
    [],
    ['tsc: tsc --noEmit', 'lint: oxlint', 'format: npm run fmt:check'],
  ],
  [
    'lines that stand alone, and none that another line governs',
    {},
    ['mypy app'],
    [
      'flake8 .\ndoc8 docs\nmypy app',
      'if test -f x; then\n  pylint app\nfi',
      'pushd api\nbandit\npopd',
      'cat > x <<EOF\nyamllint .\nEOF',
      'echo "\ntypos\n"',
      'pyflakes\ntwine publish',
    ],
    ['mypy app: mypy app', 'lint: flake8 .'],
  ],
  [
    "the repository's own shell script",
    { 'scripts/check': '#!/bin/sh -e\nFILES="a b"\nuv run ruff check $FILES "$@"\nuv lock\n' },
    ['ruff check .'],
    ['scripts/check'],
    ['lint: ruff check $FILES @ {"FILES":"a b"}'],
  ],
  [
    'a list of Go packages',
    {},
    ['go test -v ./...'],
    ['go vet $(go list ./... | grep -v "old")', 'go test $(./choose)', 'go test $(go list ./a/...) ./b'],
    ['test: go test -v ./...', 'lint: go vet $(go list ./... | grep -v "old")'],
  ],
])('no check runs twice: %s', async ([, files, detected, commands, gates]) => {
  expect((await adopt({ ...files, '.github/workflows/ci.yml': workflow(...commands) }, detected)).gates).toEqual(gates);
});

test('what is not run is listed once, and what checks nothing is not', async () => {
  const files = {
    'package.json': { scripts: { 'db:setup': 'node schema.js' } },
    'web/package.json': { scripts: { test: 'jest' } },
    '.circleci/config.yml': '',
    '.github/workflows/ci.yml': `
on: pull_request
jobs:
  test:
    services: { db: { image: postgres } }
    steps:
      - run: npm run db:setup
      - run: |
          uv run manage.py collectstatic
          uv run manage.py test
      - { name: Run HTML linting, run: djade templates }
      - { name: Check for a release, run: ./is-release }
      - run: cargo metadata --format-version 1 | tee -a $GITHUB_OUTPUT
      - { run: npm test, working-directory: web, env: { KEY: '\${{ secrets.KEY }}' } }
  cross:
    strategy: { matrix: { target: [arm, mips, sparc] } }
    steps: [{ run: 'cargo test --target \${{ matrix.target }} \${{ steps.a.outputs.b }}' }]
  deploy: { if: "github.ref == 'refs/heads/main'", uses: other/repo/.github/workflows/ship.yml@main }`,
  };
  const others = nameGates([{ command: 'npm run test', cwd: 'web' }]);
  const found = await adopt(files, ['python3 manage.py test'], { others });
  expect(found.gates).toEqual(['test: npm run db:setup && python3 manage.py collectstatic && python3 manage.py test']);
  expect(found.not_run).toEqual([
    expect.stringContaining('may lack checks of .circleci/config.yml'),
    '`djade templates` (ci.yml, job test) is not run: it is not a known check.',
    '`npm test` in web (ci.yml, job test) is run only when its own project changes.',
    expect.stringMatching(/^`cargo test --target arm .* Nor are 2 more variants in its matrix\.$/),
  ]);
});

test('a detected linter that is not installed is listed, and a missing test runner blocks', async ({ quick }) => {
  const run = (id: string, recipe: string) => {
    const repo = quick.repo({ Makefile: `test:\n\t${recipe}\nlint:\n\tabsent-linter\n` }, id);
    return quick.run(id, { repo, prompt: 'run: touch new', review: 'none', max_repairs: 0 });
  };
  expect(await run('linter', 'true')).toMatchObject({
    verdict: 'PASS',
    not_verified: expect.arrayContaining([expect.stringMatching(/^`make lint` is not run: .*absent-linter/)]),
  });
  expect(await run('runner', 'absent-runner')).toMatchObject({ reason: { code: 'gate_needs_tool' } });
});

test("CI's checks run once beside another project's gates, and beside a monorepo's", async ({ quick }) => {
  const passing = "require('node:test')('passes', () => {});\n";
  const repo = quick.repo({
    'package.json': { workspaces: ['p/*'], scripts: { test: 'npm test --workspaces' } },
    ...Object.fromEntries(
      ['p/a', 'p/b', 'web'].flatMap((folder) => [
        [`${folder}/package.json`, { name: folder.replace('/', '-'), scripts: { test: 'node --test one.js' } }],
        [`${folder}/one.js`, passing],
      ]),
    ),
    'p/a/two.js': passing,
    '.github/workflows/ci.yml': workflow(
      'npm test',
      'cd web && npm test',
      'npm -w p/a test',
      'cd p/a && node --test two.js',
    ),
  });
  const gatesFor = async (id: string, folder: string, file: string) => {
    const report = await quick.run(id, { repo: join(repo, folder), prompt: `run: touch ${file}`, review: 'none' });
    expect(report, report.summary).toMatchObject({ verdict: 'PASS' });
    return report.gates.results.map(({ command }) => command);
  };
  expect(await gatesFor('web', '', 'web/new.js')).toEqual([
    'npm run test',
    'npm test',
    expect.stringContaining('two.js'),
  ]);
  expect(await gatesFor('member', 'p/a', 'new.js')).toEqual(['npm run test --workspace=./p/a', 'node --test two.js']);
});

test('an adopted gate fails a change, one that cannot run is listed, and `init` writes the same', async ({ quick }) => {
  const repo = quick.repo({
    ...MATH,
    'test/extra.js': "import fs from 'node:fs';\nif (fs.existsSync('bad')) throw new Error('Bad');\n",
    'package.json': { type: 'module', scripts: { test: 'node --test test/math.test.js' } },
    '.github/workflows/ci.yml': workflow('npm ci', 'npm test', 'node --test test/extra.js', 'sherif'),
  });
  const missing = expect.stringMatching(/^`sherif` \(ci\.yml, job ci\) is not run: it cannot run here \(.*not found\)/);
  const task = { repo, prompt: 'run: touch bad', review: 'none', max_repairs: 0 };
  expect(await quick.run('bad', task)).toMatchObject({
    verdict: 'FAIL',
    gates: { failed_gate: 'test-2' },
    not_verified: expect.arrayContaining([missing]),
  });
  expect((await quick.json(['doctor', '--repo', repo])).checks).toContainEqual({
    name: '  not run',
    status: 'warn',
    detail: missing,
  });

  expect((await quick.json(['init', '--repo', repo])).not_run).toEqual([missing]);
  const written = fs.readFileSync(join(repo, '.intray.json'), 'utf8');
  expect(JSON.parse(written).gates).toEqual([
    { name: 'test', kind: 'test', command: 'npm run test' },
    { name: 'test-2', kind: 'test', command: 'node --test test/extra.js' },
  ]);
  expect((await quick.cli(['init', '--repo', repo])).stderr).toContain('exists already');
  quick.commit(repo, { '.intray.json': written });
  expect(await quick.run('good', { ...task, prompt: 'run: touch good' })).toMatchObject({
    verdict: 'PASS',
    gates: { results: [{ name: 'test' }, { name: 'test-2' }] },
    not_verified: expect.arrayContaining([expect.stringContaining('`sherif`')]),
  });
});

const DOTS = { 'package.json': { type: 'module', scripts: { test: 'node --test --test-reporter=dot' } } };
test.for<any>([
  ['runs no test', 'node --test --help', {}],
  ['runs fewer tests', 'node --test --test-name-pattern=halves', {}],
  ['runs no test, beside tests that are not counted', "node --test 'none/*.js'", DOTS],
])("a command of CI's that %s does not take the place of the tests", async ([, command, files], { quick }) => {
  const repo = quick.repo({ ...MATH, ...files, '.github/workflows/ci.yml': workflow(command) });
  expect(await quick.run('t', { repo, prompt: `run: ${BREAK_ADD}`, review: 'none', max_repairs: 0 })).toMatchObject({
    verdict: 'FAIL',
    gates: { results: [{ name: 'test', command: 'npm run test', passed: false }] },
  });
});

test("a trusted command of CI's that has lost its tests gives their place back", async ({ quick }) => {
  const repo = quick.repo({ ...MATH, '.github/workflows/ci.yml': workflow("node --test 'test/*.js'") });
  const task = { repo, review: 'none', max_repairs: 0 };
  const first = await quick.run('first', { ...task, prompt: 'run: touch new' });
  expect(first.gates.results).toMatchObject([{ command: "node --test 'test/*.js'", passed: true }]);
  quick.git(repo, 'mv', 'test', 'unit');
  quick.commit(repo, {});
  expect(await quick.run('second', { ...task, prompt: `run: ${BREAK_ADD}` })).toMatchObject({ verdict: 'FAIL' });
});

test("a trusted command of CI's is tried again when the user adds tests that it may miss", async ({ quick }) => {
  const repo = quick.repo({ ...MATH, '.github/workflows/ci.yml': workflow("node --test 'test/*.js'") });
  const task = { repo, review: 'none', max_repairs: 0 };
  expect((await quick.run('first', { ...task, prompt: 'run: touch new' })).gates.results).toHaveLength(1);
  quick.commit(repo, {
    'unit/tidy.test.js': `import assert from 'node:assert';
import { existsSync } from 'node:fs';
import { test } from 'node:test';
test('tidy', () => assert.ok(!existsSync('litter')));\n`,
  });
  expect(await quick.run('second', { ...task, prompt: 'run: touch litter' })).toMatchObject({
    verdict: 'FAIL',
    gates: { results: [{ command: 'npm run test', passed: false }] },
  });
});

test("a test command of CI's that passes no test on the base is left out", async ({ quick }) => {
  const repo = quick.repo({
    ...MATH,
    'bin/mocha': "#!/bin/sh\nprintf 'signal: bad system call\\nFAIL\\texample.com/m\\t0.1s\\n'; exit 1\n",
    '.github/workflows/ci.yml': workflow('npm test', 'bin/mocha'),
  });
  expect(await quick.run('t', { repo, prompt: 'run: touch new', review: 'none' })).toMatchObject({
    verdict: 'PASS',
    not_verified: expect.arrayContaining([expect.stringMatching(/^`bin\/mocha`.*fails on the base here/)]),
  });
});

test.for([
  ['fails', 'exit 1', 'it fails on the base here'],
  ['lacks a program', 'absent-program', 'it cannot run here'],
])(
  'a check that worked is not tried on the next base, and is left out if it %s there',
  async ([, script, why], { quick }) => {
    const repo = quick.repo({
      'bin/sherif': '#!/bin/sh\n',
      '.github/workflows/ci.yml': workflow('bin/sherif'),
      ...MATH,
    });
    const run = async (id) => {
      const report = await quick.run(id, { repo, prompt: 'run: touch new', review: 'none', max_repairs: 0 });
      return { ...report, wasTried: quick.has(`intray home/state/${id}/attempt-0/base-lint.log`) };
    };
    const both = { verdict: 'PASS', gates: { results: [{ name: 'test' }, { name: 'lint' }] } };
    expect(await run('first')).toMatchObject({ ...both, wasTried: true });
    quick.commit(repo, { 'README.md': 'Another base\n' });
    expect(await run('second')).toMatchObject({ ...both, wasTried: false });
    quick.commit(repo, { 'bin/sherif': `#!/bin/sh\n${script}\n` });
    expect(await run('third')).toMatchObject({
      verdict: 'PASS',
      gates: { results: [{ name: 'test' }] },
      not_verified: expect.arrayContaining([expect.stringContaining(why)]),
    });
  },
);

test.for([
  ['takes long to fail is not tried again on the same base', 'sleep 5; absent-program', false],
  ['fails at once is tried by every task, since it may have been cured', 'absent-program', true],
])('a check that %s', async ([, script, isTriedAgain], { quick }) => {
  const repo = quick.repo({
    'bin/sherif': `#!/bin/sh\n${script}\n`,
    '.github/workflows/ci.yml': workflow('bin/sherif'),
    ...MATH,
  });
  const wasTriedBy = async (id) => {
    expect(await quick.run(id, { repo, prompt: 'run: touch new', review: 'none' })).toMatchObject({
      gates: { results: [{ name: 'test' }] },
      not_verified: expect.arrayContaining([expect.stringContaining('it cannot run here')]),
    });
    return quick.has(`intray home/state/${id}/attempt-0/base-lint.log`);
  };
  expect([await wasTriedBy('first'), await wasTriedBy('second')]).toEqual([true, isTriedAgain]);
  quick.commit(repo, { 'README.md': 'Another base\n' });
  expect(await wasTriedBy('third')).toBe(true);
});
