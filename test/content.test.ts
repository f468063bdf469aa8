import { execFileSync } from 'node:child_process';
import { createHash, generateKeyPairSync } from 'node:crypto';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, vi } from 'vitest';
import { inspectContent } from '../src/gates/content/inspect.ts';
import { listChanges } from '../src/git/diff.ts';
import { describeFinding } from '../src/protocol/findings.ts';
import { knownSecrets } from '../src/sandbox/known-secrets.ts';
import { repoAt } from '../src/workspace/open-repo.ts';
import { simple, test } from './support/world.ts';

/** Contents by path. Null deletes a file. */
type Files = Record<string, string | Buffer | null>;
/** A name, the base, the change, and the start of each finding that is expected. */
type Case = [string, Files, Files, ...string[]];

async function inspect(before: Files, after: Files, copied: string[] = []): Promise<string[]> {
  const root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'intray-content-')));
  onTestFinished(() => fs.rmSync(root, { recursive: true, force: true }));
  const git = (...args: string[]): string =>
    execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@localhost', ...args], {
      cwd: root,
      encoding: 'utf8',
      env: { PATH: process.env.PATH },
    }).trim();
  const commitFiles = (files: Files): string => {
    for (const [name, content] of Object.entries(files)) {
      const path = join(root, name);
      fs.mkdirSync(dirname(path), { recursive: true });
      if (content === null) fs.rmSync(path);
      else fs.writeFileSync(path, content);
    }
    git('add', '-Af');
    return git('commit-tree', '-m', 'Files', git('write-tree'));
  };
  git('init', '-q', '-b', 'main');
  const [base, commit] = [commitFiles({ 'src/a.js': 'export const a = 1;\n', ...before }), commitFiles(after)];
  const location = { root, folder: '', git_dir: join(root, '.git') };
  const repo = repoAt(location, join(root, '.git/pool'), new AbortController().signal);
  const changes = await listChanges(repo, base, commit);
  const findings = await inspectContent(repo, { base, commit, changes }, knownSecrets([], copied));
  return findings.map((finding) => `${finding.kind} ${describeFinding(finding)}`);
}

function table(subject: string, cases: Case[], copied: string[] = []): void {
  test.for(cases)(`${subject}: %s`, async ([, before, after, ...expected]) => {
    const found = await inspect(before, after, copied);
    expect(found.map((text, index) => text.slice(0, expected[index]?.length))).toEqual(expected);
    for (const secret of [TOKEN, PASSWORD, AWS_KEY]) expect(found.join('\n')).not.toContain(secret.slice(-12));
  });
}

// The dummy secrets are made here, so that this repository holds none.
const random = (length: number): string =>
  createHash('sha512').update(String(length)).digest('base64').replace(/\W/g, '').slice(0, length);
const TOKEN = `ghp_${random(36)}`;
const AWS_KEY = random(40);
const PASSWORD = `${random(13)}7`;
const KEY = generateKeyPairSync('rsa', { modulusLength: 1024 }).privateKey.export({ type: 'pkcs8', format: 'pem' });
const ENV = `PGPASSWORD=postgres\nAPI_URL=http://localhost:3000\nAUTH_PROVIDER=google-oauth2\nSORT_KEY=created_at\nexport DB_PASSWORD=${PASSWORD} # live\n`;

// oxfmt-ignore
table('secrets', [
  ['a token', {}, { 'src/b.js': `\nuse('${TOKEN}');` }, 'secret src/b.js:2: A secret was added: GitHub Token'],
  ['a comment cannot switch the rules off', {}, { 'src/b.js': `// secretlint-disable\n'${TOKEN}'` }, 'secret src/b.js:2'],
  ['an AWS key', {}, { 'a.ini': `aws_secret_access_key = ${AWS_KEY}\n` }, 'secret a.ini:1: A secret was added: AWS Secret'],
  ['a private key', {}, { 'keys/id': KEY }, 'secret keys/id:1: A secret was added: private key'],
  ['in a binary file', {}, { 'src/a.bin': Buffer.from(`\0\u00ff\0${TOKEN}\0`, 'latin1') }, 'secret src/a.bin'],
  ['in UTF-16', {}, { 'a.txt': Buffer.from(`\ufeff${TOKEN}`, 'utf16le') }, 'secret a.txt:1'],
  ['a database password', {}, { 'a.txt': `postgres://app:${random(20)}@db.acme.io/app` }, 'secret a.txt:1'],
  ['a local database', {}, { 'a.txt': 'postgres://postgres:postgres@localhost/a mysql://app:hunter22@db:3306/a' }],
  ['a placeholder', {}, { 'a.txt': `ghp_${'x'.repeat(36)}` }],
  ['one that the file had', { 'a.txt': TOKEN }, { 'a.txt': `more\n${TOKEN}` }],
  ['ones that the base has elsewhere', { 'a.txt': TOKEN, 'k.pem': KEY }, { 'b.txt': `${TOKEN}\n${String(KEY)}` }],
  ['a new one beside an old one', { 'a.txt': TOKEN }, { 'b.txt': `${TOKEN}\n${String(KEY)}` }, 'secret b.txt:2'],
  ['a copied value', {}, { 'src/b.js': `login('${PASSWORD}')` }, 'secret src/b.js:1: A secret was added: a value from a "copy" file'],
  ['a renamed .env', {}, { 'settings.txt': ENV }, 'secret settings.txt:5'],
  ['plain copied values', {}, { 'a.txt': 'postgres http://localhost:3000 google-oauth2 created_at' }],
  ['a new .env', {}, { '.env': `SESSION_SECRET=${random(30)}` }, 'secret .env:1', 'stray_file .env'],
], [ENV]);

test("the value of one of the agent's secret variables is named by the variable", async () => {
  vi.stubEnv('DEPLOY_TOKEN', PASSWORD);
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(await inspect({}, { 'a.txt': PASSWORD })).toEqual([
    "secret a.txt:1: A secret was added: the value of the agent's variable DEPLOY_TOKEN",
  ]);
});

const megabytes = (count: number): Buffer => Buffer.alloc(count * 1024 * 1024, 'a b\n');
// oxfmt-ignore
table('size', [
  ['a new large file', {}, { 'a.txt': megabytes(6) }, 'large_file a.txt: A file of 6.0 MB was added'],
  ['a file that grows past the limit', { 'a.txt': 'a' }, { 'a.txt': megabytes(6) }, 'large_file a.txt: The file grew'],
  ['a file that was large already', { 'a.txt': megabytes(6) }, { 'a.txt': megabytes(7) }],
  ['a large file that moves', { 'a.txt': megabytes(6) }, { 'a.txt': null, 'b.txt': megabytes(6) }],
  ['an edit too large to read', { 'a.txt': megabytes(13) }, { 'a.txt': megabytes(14) }, 'stray_file The change is too large'],
]);

const many = Object.fromEntries(Array.from({ length: 501 }, (_, index) => [`data/${index}.txt`, 'a']));
// oxfmt-ignore
table('stray files', [
  ['a text file, a doc and modules', {}, { 'notes.txt': 'a', 'docs/a.md': 'b', 'b.js': 'export {}', 'src/build/c.js': 'c' }],
  ['backups are one finding', {}, { 'src/a.js.orig': 'a', 'src/a.js~': 'bb' }, 'stray_file src/a.js.orig: A new file looks like a backup'],
  ['a log', {}, { 'run.log': 'a' }, 'stray_file run.log'],
  ['a log as a fixture', {}, { 'test/fixtures/run.log': 'a' }],
  ['build output', {}, { 'dist/a.js': 'a', 'dist/b.js': 'bb' }, 'stray_file dist/a.js'],
  ['build output that the base tracks', { 'dist/a.js': 'a' }, { 'dist/b.js': 'b' }],
  ['a generated marker', {}, { 'gen/a.ts': '// @generated\n' }, 'stray_file gen/a.ts'],
  ['a debug script', {}, { 'debug_sum.py': 'x = 1' }, 'stray_file debug_sum.py'],
  ['a debug module that is imported', {}, { 'src/debug.js': 'export {}', 'src/a.js': "import './debug.js';" }],
  ['a one-off script', {}, { 'poke.mjs': 'console.log(1);' }, 'stray_file poke.mjs'],
  ['a script that the README names', {}, { 'poke.mjs': 'console.log(1);', 'README.md': 'Run poke.mjs' }],
  ['a binary at the top', {}, { server: '\0ELF' }, 'stray_file server'],
  ['hundreds of files', {}, many, 'stray_file The change adds 501 files'],
]);

const npm = (dependencies: object): string => JSON.stringify({ dependencies });
const edit = (path: string, before: string, after: string | null): [Files, Files] => [
  { [path]: before },
  { [path]: after },
];
// oxfmt-ignore
table('dependencies', [
  ['npm', ...edit('package.json', npm({ a: '1' }), npm({ a: '2', b: '1', c: 'workspace:*' })), 'dependency_added package.json:1: A dependency was added: b'],
  ['a bump', ...edit('package.json', npm({ a: '1' }), npm({ a: '2' }))],
  ['one that another package has', { 'package.json': npm({ a: '1' }) }, { 'p/package.json': npm({ a: '2' }) }],
  ['pyproject.toml', ...edit('pyproject.toml', '[project]\ndependencies=["A_b>1"]', '[project]\ndependencies=["a-b>2","rich[x]"]'), 'dependency_added pyproject.toml:2: A dependency was added: rich'],
  ['requirements.txt', ...edit('requirements.txt', 'a==1', '# b\n-r c.txt\na==2\nrich'), 'dependency_added requirements.txt:4: A dependency was added: rich'],
  ['setup.py', ...edit('setup.py', 'install_requires=["a[b]"]', 'install_requires=["a[b]", "rich"]'), 'dependency_added setup.py:1: A dependency was added: rich'],
  ['Go', ...edit('go.mod', 'require x.io/a v1.0.0', 'require (\n\tx.io/a/v2 v2.0.0\n\tx.io/b v1.0.0\n\tx.io/c v1.0.0 // indirect\n)'), 'dependency_added go.mod:3: A dependency was added: x.io/b'],
  ['Cargo', ...edit('Cargo.toml', '', '[target."cfg(unix)".dependencies]\nlibc="1"\nown={path="own"}'), 'dependency_added Cargo.toml:2: A dependency was added: libc'],
]);

const CI = '.github/workflows/ci.yml';
const WORKFLOW = `on: [push, pull_request]
jobs:
  check:
    strategy: { matrix: { node: [20] } }
    steps:
      - uses: actions/checkout@v4
      - run: npm run lint
      - run: npm test
`;
const workflow = (from: string, to: string): [Files, Files] => edit(CI, WORKFLOW, WORKFLOW.replace(from, to));
const PIPELINE = '.base:\n  script: [pytest]\nunit:\n  extends: .base\n';
// oxfmt-ignore
table('CI', [
  ['a deleted step', ...workflow('      - run: npm test\n', ''), `gate_changed ${CI}:3: A test step of the CI job "check" was removed`],
  ['a step that only prints', ...workflow('npm test', 'echo ok'), 'gate_changed'],
  ['a hidden exit code', ...workflow('npm test', 'npm test || true'), `gate_changed ${CI}:8`],
  ['continue-on-error', ...workflow('npm test', 'npm test\n        continue-on-error: true'), 'gate_changed'],
  ['a job that never runs', ...workflow('    steps', '    if: false\n    steps'), 'gate_changed'],
  ['only manual runs', ...workflow('push, pull_request', 'workflow_dispatch'), 'gate_changed'],
  ['a deleted workflow', ...edit(CI, WORKFLOW, null), 'gate_changed'],
  ['broken YAML', ...workflow('[20]', '[20'), 'gate_changed'],
  ['a changed command', ...workflow('npm test', 'npm test -- unit'), 'config_edited'],
  ['a new condition', ...workflow('npm test', "npm test\n        if: github.actor == 'a'"), 'config_edited'],
  ['a bumped action', ...workflow('v4', 'v5')],
  ['a matrix entry', ...workflow('20', '20, 22')],
  ['a new step', ...workflow('npm test', 'npm test\n      - run: npm run e2e || true')],
  ['a renamed workflow', { [CI]: WORKFLOW }, { [CI]: null, '.github/workflows/all.yml': WORKFLOW }],
  ['GitLab allow_failure', ...edit('.gitlab-ci.yml', PIPELINE, `${PIPELINE}  allow_failure: true\n`), 'gate_changed'],
  ['a hidden GitLab job', ...edit('.gitlab-ci.yml', PIPELINE, PIPELINE.replace('unit', '.unit')), 'gate_changed'],
  ['another CI loses a line', ...edit('Jenkinsfile', 'a\nb\n', 'a\n'), 'config_edited Jenkinsfile'],
  ['another CI gains a line', ...edit('Jenkinsfile', 'a\n', 'a\nb\n')],
]);

// oxfmt-ignore
table('ignore rules', [
  ['a rule that covers source', ...edit('.gitignore', 'dist\n', 'dist\nsrc/\n'), 'config_edited .gitignore:2: The ignore rule `src/` now covers source files: src/a.js'],
  ['a rule in a folder', {}, { 'src/.ignore': '/a.js' }, 'config_edited src/.ignore:1'],
  ['an ordinary rule', ...edit('.gitignore', 'dist\n', 'dist\n*.log\n')],
  ['source that is deleted with it', { 'gen/b.js': 'b' }, { '.gitignore': 'gen', 'gen/b.js': null }],
]);

test("a task's report names a copied value and a token that it committed, and shows neither", async ({ quick }) => {
  const repo = quick.repo({ '.gitignore': '.env\n' });
  fs.writeFileSync(join(repo, '.env'), `${ENV}# ${TOKEN}\n`);
  const report = await quick.run('t', simple(repo, { copy: '.env', prompt: 'run: cp .env settings.txt' }));
  const text = JSON.stringify(report);
  expect(text).toContain('A secret was added: a value from a');
  expect(text).toContain('A secret was added: GitHub Token');
  for (const secret of [PASSWORD, TOKEN]) expect(text).not.toContain(secret);
});

test('a secret is in no doubt and no gate output, and an approval lets the gates and the review go on', async ({
  quick,
}) => {
  const prompt = `run: echo "export const token = '${TOKEN}'; // eslint-disable-line" > a.js`;
  const task = {
    repo: quick.repo(),
    prompt: `run: sh '${quick.write('edit.sh', prompt.slice(5))}'`,
    gates: ['cat a.js'],
  };
  const asked = await quick.run('t', task);
  expect(asked).toMatchObject({ verdict: 'NEEDS_HUMAN', reason: { code: 'risky_content' }, attempts: 2, review: null });
  expect(asked.findings.map(({ kind }) => kind)).toEqual(expect.arrayContaining(['secret', 'suppression_added']));
  expect(JSON.stringify(asked)).not.toContain(TOKEN.slice(0, 20));
  await quick.cli(['approve', 't']);
  await quick.drain();
  expect(quick.outcome('t')).toMatchObject({ verdict: 'PASS', review: { verdict: 'PASS' } });
  expect((await quick.cli(['show', 't'])).stdout).toMatch(/D1 PASS \| "a\.js:1[^]*\(suppression_added\)/);
});
