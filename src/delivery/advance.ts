import { join } from 'node:path';
import { type GitPlace, tryGit } from '../git/git.ts';
import { findCheckout, isMidOperation, type Repo, resolve } from '../git/repo.ts';
import { oneLine } from '../system/text.ts';

/** Fast-forwards the user's branch from `tip` to `commit`. Returns why it did not, if it did not. */
export async function advance(repo: Repo, branch: string, tip: string, commit: string): Promise<string | undefined> {
  const ref = `refs/heads/${branch}`;
  if (isMidOperation(repo, branch)) return `${branch} is being rebased or bisected`;
  const checkout = await findCheckout(repo, ref);
  if ((await resolve(repo.store, ref)) !== tip) return `${branch} moved while the gates ran`;
  // Git itself refuses to overwrite a local change or file, and is told to spare ignored files too.
  const merge = [
    'merge',
    '--ff-only',
    '--no-overwrite-ignore',
    '--no-autostash',
    '--no-verify-signatures',
    '--quiet',
    commit,
  ];
  const placeAt = (cwd: string): GitPlace => ({
    cwd,
    settings: [`branch.${branch}.mergeOptions=`],
    // HEAD moves last, so a filter runs the user's script, and not the one that this merge has just written.
    shelter: { ...repo.shelter, gitDir: join(cwd, '.git'), roots: [cwd, repo.root], incoming: commit },
  });
  const { exitCode, stderr } = checkout
    ? await tryGit(placeAt(checkout), merge, { env: { GIT_REFLOG_ACTION: 'intray land' } })
    : await tryGit(repo.store, ['update-ref', '-m', 'intray land', ref, commit, tip]);
  return exitCode === 0 ? undefined : oneLine(stderr.replace(/^error: |\s*Aborting$/g, ''), 600);
}
