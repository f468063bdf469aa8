import { realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { relative, resolve } from 'node:path';
import { git, tryGit } from '../../git/git.ts';
import { invalidTask, type Location } from '../../protocol/task.ts';
import { tolerating } from '../../system/errors.ts';
import { expandPath } from '../../system/files.ts';

/** The real path of a task's `repo`. */
export function findFolder(repo: string, from: string): string {
  const path = expandPath(repo, from);
  const real = tolerating(['ENOENT', 'ENOTDIR', 'EACCES', 'ELOOP', 'ENAMETOOLONG'], () => realpathSync.native(path));
  if (!real || !statSync(real).isDirectory()) throw invalidTask(`repo: there is no folder at ${path}`);
  if (real === homedir() || real === '/') {
    throw invalidTask(`repo: ${real} is not a project's folder. Name one, with --repo on the command line`);
  }
  return real;
}

export async function locate(path: string): Promise<Location> {
  const place = { cwd: path };
  const asked = await tryGit(place, [
    'rev-parse',
    '--show-toplevel',
    '--git-common-dir',
    '--symbolic-full-name',
    'HEAD',
  ]);
  if (asked.stderr.includes('not a git repository')) return { root: path, folder: '', git_dir: null, head: null };
  const [root, gitDir, head] = asked.stdout.toString().split('\n');
  if (!root || !gitDir) throw invalidTask(`repo: git cannot use ${path}: ${asked.stderr}`);
  const location = { root, folder: relative(root, path), git_dir: realpathSync(resolve(path, gitDir)) };
  if (asked.exitCode !== 0) return { ...location, head: null };
  return { ...location, head: head && head !== 'HEAD' ? head : await git(place, ['rev-parse', 'HEAD']) };
}
