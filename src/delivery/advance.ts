import { join } from 'node:path';
import { GitKilled } from '../git/deadline.ts';
import { type GitPlace, tryGit } from '../git/git.ts';
import { findCheckout, isMidOperation, type Repo, resolve } from '../git/repo.ts';
import type { Captured } from '../system/process/capture.ts';
import { oneLine } from '../system/text.ts';

/** Fast-forwards the user's branch from `tip` to `commit`. Returns why it did not, if it did not. */
export async function advance(repo: Repo, branch: string, tip: string, commit: string): Promise<string | undefined> {
  const ref = `refs/heads/${branch}`;
  if (isMidOperation(repo, branch)) return `${branch} is being rebased or bisected`;
  const checkout = await findCheckout(repo, ref);
  if ((await resolve(repo.store, ref)) !== tip) return `${branch} moved while the gates ran`;
  const { exitCode, stderr } = checkout
    ? await mergeInCheckout(repo, checkout, branch, commit)
    : await tryGit(repo.store, ['update-ref', '-m', 'intray land', ref, commit, tip]);
  return exitCode === 0 ? undefined : oneLine(stderr.replace(/^error: |\s*Aborting$/g, ''), 600);
}

/** A branch that is checked out must move together with its files and index. */
async function mergeInCheckout(repo: Repo, cwd: string, branch: string, commit: string): Promise<Captured> {
  const place: GitPlace = {
    cwd,
    settings: [`branch.${branch}.mergeOptions=`],
    // HEAD moves last, so a filter runs the user's script, and not the one that this merge has just written.
    trustedCopy: { ...repo.trustedCopy, gitDir: join(cwd, '.git'), roots: [cwd, repo.root], incoming: commit },
    signal: repo.signal,
  };
  // Git itself refuses to overwrite a local change or file, and is told to spare ignored files too.
  const flags = ['--ff-only', '--no-overwrite-ignore', '--no-autostash', '--no-verify-signatures', '--quiet'];
  try {
    return await tryGit(place, ['merge', ...flags, commit], { env: { GIT_REFLOG_ACTION: 'intray land' } });
  } catch (error) {
    if (!(error instanceof GitKilled)) throw error;
    const cure = `It may have written or removed some files there, but none that you had changed. Put back those that \`git status\` newly shows, then land again.`;
    throw new GitKilled(error.code, error.message, cure);
  }
}
