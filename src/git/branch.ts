import { realpathSync } from 'node:fs';
import { Fault } from '../system/errors.ts';
import { statOf } from '../system/files.ts';
import { tryGit } from './git.ts';
import { findCheckout, isMidOperation, type Repo, resolve } from './repo.ts';

const MOST_NAMES = 50;

/**
 * Points the task's branch at `commit` and returns its name. A branch moves only from a commit that intray wrote for
 * this task, and only while nobody has it checked out; otherwise the work takes a new name. The checkout that
 * `intray open` made, at `opened`, moves with the branch if it has no edits.
 */
export async function publish(
  repo: Repo,
  folder: string,
  commit: string,
  written: readonly string[],
  opened: string,
): Promise<string> {
  let problem = '';
  // Git cannot have intray/x beside a branch that is called just intray.
  for (const stem of [`intray/${folder}`, `intray-${folder}`]) {
    for (let number = 1; number <= MOST_NAMES; number++) {
      const name = number === 1 ? stem : `${stem}+${number}`;
      const ref = `refs/heads/${name}`;
      const move = (from: string): ReturnType<typeof tryGit> =>
        tryGit(repo.store, ['update-ref', '--no-deref', '-m', 'intray', ref, commit, from]);
      const created = await move('');
      if (created.exitCode === 0) return name;
      problem = created.stderr;
      const current = await resolve(repo.store, ref);
      if (current === commit) return name;
      const isOurs = current !== undefined && written.includes(current);
      if (isOurs && !isMidOperation(repo, name)) {
        const checkout = await findCheckout(repo, ref);
        if (!checkout && (await move(current)).exitCode === 0) return name;
        const isOpened = checkout && statOf(opened) && realpathSync(opened) === checkout;
        if (isOpened && (await switchCheckout(repo, opened, ['--detach', commit]))) {
          // Moved apart from the files, so that a commit which the user makes just now is never overwritten.
          const hasMoved = (await move(current)).exitCode === 0;
          await switchCheckout(repo, opened, [name]);
          if (hasMoved) return name;
        }
      }
      // Another number helps only if this very name was in the way: locked, or the folder of other branches.
      if (!current && !/File exists|exists; cannot create 'refs\/heads\/intray\//.test(problem)) break;
      if (problem.includes("'refs/heads/intray' exists")) break;
    }
  }
  throw new Fault('git_failed', `git cannot write a branch for ${commit}: ${problem}`);
}

/** Runs `git switch` in a checkout of the user's, unless it has edits or a file would be overwritten, ignored or not. */
export async function switchCheckout({ trustedCopy, signal }: Repo, cwd: string, to: string[]): Promise<boolean> {
  const place = { cwd, trustedCopy, signal };
  const status = await tryGit(place, ['status', '--porcelain', '--untracked-files=no', '--ignore-submodules']);
  if (status.exitCode !== 0 || status.stdout.length > 0) return false;
  return (await tryGit(place, ['switch', '--quiet', '--no-overwrite-ignore', ...to])).exitCode === 0;
}
