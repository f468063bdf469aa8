import { join } from 'node:path';
import type { Checkout } from '../git/checkout.ts';
import { tryGit } from '../git/git.ts';
import { type Repo, resolve } from '../git/repo.ts';
import { listTree } from '../git/tree.ts';
import { Fault } from '../system/errors.ts';
import { isWithin, statOf } from '../system/files.ts';
import { digest, shellQuote } from '../system/text.ts';
import { wasEditedInPlace } from './pool.ts';

export interface Submodule {
  path: string;
  commit: string;
  checkout: Checkout;
}

/** A workspace's submodules at any depth, each read from the user's own copy, so that no network is needed. */
export async function findSubmodules(
  repo: Repo,
  parent: Checkout,
  commits: Map<string, string>,
  root = repo.root,
): Promise<Submodule[]> {
  const found: Submodule[] = [];
  for (const [path, commit] of commits) {
    const folder = join(root, path);
    const gitDir = await findGitDir(repo, folder);
    const store = { cwd: gitDir, gitDir, signal: repo.signal };
    if (!gitDir || !(await resolve(store, `${commit}^{commit}`))) {
      const cure = `Run: git -C ${shellQuote(root)} submodule update --init --recursive`;
      throw new Fault(
        'setup_failed',
        `The submodule ${path} is not checked out with commit ${commit.slice(0, 12)}`,
        cure,
      );
    }
    const trustedCopy = { ...parent.trustedCopy, gitDir, roots: [folder, ...parent.trustedCopy.roots] };
    const checkout = {
      ...parent,
      cwd: join(parent.cwd, path),
      gitDir,
      trustedCopy,
      index: `${parent.index}-${digest(path, 6)}`,
    };
    const inner = await findSubmodules(repo, checkout, (await listTree(store, commit)).submodules, folder);
    found.push({ path, commit, checkout }, ...inner);
  }
  return found;
}

/** The git folder of the user's copy of a submodule; empty if there is none. */
async function findGitDir(repo: Repo, folder: string): Promise<string> {
  if (!statOf(join(folder, '.git'))) return '';
  const place = { cwd: folder, signal: repo.signal };
  const gitDir = (await tryGit(place, ['rev-parse', '--absolute-git-dir'])).stdout.toString().trim();
  if (!gitDir || isWithin(gitDir, repo.gitDir) || !wasEditedInPlace(repo.pool)) return gitDir;
  throw new Fault(
    'setup_failed',
    `The submodule at ${folder} has its git config in ${gitDir}, where an in_place task may have written it`,
    `Check that config. If it is yours, run: git -C ${shellQuote(repo.root)} submodule absorbgitdirs`,
  );
}
