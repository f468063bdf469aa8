import { Fault } from '../system/errors.ts';
import { tryGit } from './git.ts';
import { findCheckout, isMidOperation, type Repo, resolve } from './repo.ts';

const MOST_NAMES = 50;

/**
 * Points the task's branch at `commit` and returns its name. A branch moves only from a commit that intray wrote for
 * this task, and only while nobody has it checked out; otherwise the work takes a new name.
 */
export async function publish(repo: Repo, folder: string, commit: string, written: readonly string[]): Promise<string> {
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
      const mayMove = isOurs && !isMidOperation(repo, name) && !(await findCheckout(repo, ref));
      if (mayMove && (await move(current)).exitCode === 0) return name;
      // Another number helps only if this very name was in the way: locked, or the folder of other branches.
      if (!current && !/File exists|exists; cannot create 'refs\/heads\/intray\//.test(problem)) break;
      if (problem.includes("'refs/heads/intray' exists")) break;
    }
  }
  throw new Fault('git_failed', `git cannot write a branch for ${commit}: ${problem}`);
}
