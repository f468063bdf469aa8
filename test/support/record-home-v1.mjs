// Records test/fixtures/home-v1 by running a build of format version 1: node record-home-v1.mjs PATH/TO/intray.js
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { hostname } from 'node:os';
import { dirname, join, relative, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

const ROOT = '/tmp/intray-v1';
const FIXTURE = fileURLToPath(new URL('../fixtures/home-v1', import.meta.url));
const [cli, home, repo] = [resolve(process.argv[2]), join(ROOT, 'home'), join(ROOT, 'repo')];
const env = { PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, HOME: join(ROOT, 'user'), INTRAY_HOME: home };
const run = (file, ...args) => execFileSync(file, args, { cwd: ROOT, env, encoding: 'utf8', stdio: 'pipe' });
const intray = (...args) => run(process.execPath, cli, ...args);
const git = (...args) => run('git', '-C', repo, ...args);
const add = (id, more) =>
  intray('add', write('task.json', { task_id: id, repo, prompt: `Do ${id}`, gates: ['true'], ...more }));

fs.mkdirSync(ROOT);
fs.copyFileSync(join(FIXTURE, 'codex.sh'), join(ROOT, 'codex.sh'));
write('user/.gitconfig', '[user]\nname = Test\nemail = test@example.com\n');
write('home/intray.config.json', {
  codex_bin: join(ROOT, 'codex.sh'),
  workspaces_dir: join(ROOT, 'workspaces'),
  concurrency: 4,
  gate_concurrency: 2,
});
write('repo/package.json', { name: 'shop', version: '1.0.0', scripts: { lint: 'test ! -e broken.txt' } });
git('init', '-qb', 'main');
git('add', '-A');
git('commit', '-qm', 'Start');

add('landed');
intray('run', '--once');
intray('land', 'landed');
add('passed', { gates: undefined, metadata: { ticket: 7 } });
add('failed', { gates: ['test -e mended.txt'], max_repairs: 0 });
add('question');
add('approval', { require_approval: ['result'] });
add('review', { review: 'lead', acceptance_criteria: ['review.txt exists'] });
add('replied', { require_approval: ['result'] });
add('canceled', { require_approval: ['result'] });
write('home/inbox/rejected.json', { repo, promt: 'A misspelt key' });
intray('run', '--once');
intray('cancel', 'canceled');

// One agent holds four tasks, and dies as it is about to deliver the outcome of the last.
write('hang', '');
add('mid-turn');
add('mid-repair', { gates: ['test -e mended.txt'] });
add('mid-gates', { gates: [`if [ -e ${ROOT}/hang ]; then touch ${ROOT}/hung-mid-gates; exec sleep 60; fi`] });
const preload = write(
  'die.cjs',
  `const fs = require('node:fs'), { renameSync } = fs;
  fs.renameSync = (from, to) => to.includes('/outbox/staged/') ? process.kill(process.pid, 'SIGKILL') : renameSync(from, to);`,
);
const agent = spawn(process.execPath, ['--require', preload, cli, 'run'], { env, stdio: 'ignore' });
const hanging = ['mid-turn', 'mid-repair', 'mid-gates'];
const stateOf = (id) => JSON.parse(fs.readFileSync(join(home, 'state', id, 'state.json'), 'utf8'));
while (
  !hanging.every((id) => fs.existsSync(join(ROOT, `hung-${id}`)) && stateOf(id).command && stateOf(id).thread_id)
) {
  await sleep(50);
}
const died = once(agent, 'exit');
add('staged');
await died;
for (const id of hanging) process.kill(-stateOf(id).command.pid, 'SIGKILL');

add('queued', { gates: undefined });
add('dependent', { depends_on: ['queued'] });
// Without an agent, `approve` applies its own reply. It dies once the reply is in the mailbox.
write(
  'die.cjs',
  `const fs = require('node:fs'), { renameSync } = fs;
  fs.renameSync = (from, to) => (renameSync(from, to), to.includes('/mailbox/') && process.kill(process.pid, 'SIGKILL'));`,
);
await once(spawn(process.execPath, ['--require', preload, cli, 'approve', 'replied'], { env }), 'exit');

git('bundle', 'create', join(FIXTURE, 'repo.bundle'), '--all');
// One listing keeps empty folders, and the names that git or a .gitignore would drop. A folder is null.
const files = {};
for (const top of ['home', 'workspaces']) record(join(ROOT, top));
fs.writeFileSync(join(FIXTURE, 'files.json'), `${JSON.stringify(files, null, 1)}\n`);
fs.rmSync(ROOT, { recursive: true });

function record(path) {
  // A checkout's index and its view of git are caches.
  if (/^workspaces\/.*\/(\.git|index)$/.test(relative(ROOT, path))) return;
  const isFolder = fs.statSync(path).isDirectory();
  files[relative(ROOT, path)] = isFolder
    ? null
    : fs.readFileSync(path, 'utf8').replaceAll(`"${hostname()}"`, '"recorded"');
  if (isFolder) for (const name of fs.readdirSync(path)) record(join(path, name));
}

function write(name, content) {
  const path = join(ROOT, name);
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content));
  return path;
}
