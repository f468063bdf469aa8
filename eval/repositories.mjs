// Makes a task's repository, and holds a commit to the task's hidden check.
import fs from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';

export const GATE = 'node test.js';
const CHECK_SECONDS = 60;
const PRELUDE = `import assert from 'node:assert/strict';
import { existsSync as exists, readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
const read = (path) => readFileSync(path, 'utf8');
const load = (path) => import(pathToFileURL(path));`;

export async function makeRepository(folder, task) {
  writeFiles(folder, baseOf(task));
  await git(folder, 'init', '-q', '-b', 'main');
  await git(folder, 'add', '-A');
  await git(folder, '-c', 'user.name=Eval', '-c', 'user.email=eval@example.com', 'commit', '-qm', 'Start');
}

export async function checkOut(repo, commit, folder) {
  await git(repo, 'clone', '-q', '--no-checkout', '.', folder);
  await git(folder, '-c', 'core.symlinks=false', 'checkout', '-q', commit);
}

/** Whether the files in `folder` are a right answer. They are a model's, so they get only that folder, and no network. */
export async function passesCheck(folder, task) {
  // Code that exits early with 0 must not pass, so the check's last statement has to be reached.
  const { stdout, failed } = await execa(
    process.execPath,
    ['--permission', `--allow-fs-read=${folder}`, '--input-type=module'],
    {
      input: `${PRELUDE}\n${task.check};\nconsole.log('\\nThe check held');`,
      cwd: folder,
      extendEnv: false,
      env: {},
      timeout: CHECK_SECONDS * 1000,
      killSignal: 'SIGKILL',
      reject: false,
    },
  );
  return !failed && stdout.endsWith('The check held');
}

/** What is wrong with the task itself, if anything: its check must fail on the base and pass on the reference solution. */
export async function flawOf(folder, task) {
  writeFiles(folder, baseOf(task));
  if (await passesCheck(folder, task)) return 'its check passes on the base';
  writeFiles(folder, task.solution);
  if (!(await passesCheck(folder, task))) return 'its check fails on the reference solution';
  const { failed } = await execa(GATE, { shell: true, cwd: folder, reject: false });
  return failed ? 'its gate fails on the reference solution' : undefined;
}

function baseOf({ files }) {
  return { 'package.json': '{ "type": "module" }\n', ...files };
}

function writeFiles(folder, files) {
  fs.mkdirSync(folder, { recursive: true });
  for (const [path, content] of Object.entries(files)) {
    if (content === null) fs.rmSync(join(folder, path));
    else fs.writeFileSync(join(folder, path), content);
  }
}

/** Without the user's git config, whose hooks, signing and line endings would change the repositories. */
function git(cwd, ...args) {
  return execa('git', args, { cwd, env: { GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' } });
}
