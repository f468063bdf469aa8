import { tryGit } from '../../git/git.ts';
import { type Repo, resolve, userPlace } from '../../git/repo.ts';
import type { Base } from '../../protocol/state.ts';
import { Fault } from '../../system/errors.ts';

export type Pinned = Pick<Base, 'commit' | 'branch'>;

/** The commit that `ref` means right now, and the local branch that it names, if any. */
export async function pinRef(repo: Repo, ref: string): Promise<Pinned> {
  const commit = await resolve(userPlace(repo), `${ref}^{commit}`);
  if (!commit) {
    throw new Fault('base_not_found', `base: "${ref}" is not a commit in ${repo.root}`, 'Create or fetch it.');
  }
  const isFullName = ref.startsWith('refs/heads/') && !/[~^@]/.test(ref);
  const fullName = isFullName
    ? ref
    : (await tryGit(userPlace(repo), ['rev-parse', '--symbolic-full-name', ref])).stdout.toString().trim();
  return { commit, branch: /^refs\/heads\/(.+)$/.exec(fullName)?.[1] ?? null };
}
