import { join } from 'node:path';
import { Fault } from '../system/errors.ts';
import { statOf } from '../system/files.ts';
import { git } from '../system/git.ts';
import { digest, shellQuote } from '../system/text.ts';
import type { Checkout } from './checkout.ts';
import { resolve } from './repo.ts';
import { listTree } from './tree.ts';

export interface Submodule {
  path: string;
  commit: string;
  checkout: Checkout;
}

/** A workspace's submodules at any depth, each read from the user's own copy, so that no network is needed. */
export async function findSubmodules(
  root: string,
  parent: Checkout,
  commits: Map<string, string>,
): Promise<Submodule[]> {
  const found: Submodule[] = [];
  for (const [path, commit] of commits) {
    const theirs = { cwd: join(root, path) };
    if (!statOf(join(theirs.cwd, '.git')) || !(await resolve(theirs, `${commit}^{commit}`))) {
      const cure = `Run: git -C ${shellQuote(root)} submodule update --init --recursive`;
      throw new Fault(
        'setup_failed',
        `The submodule ${path} is not checked out with commit ${commit.slice(0, 12)}`,
        cure,
      );
    }
    const gitDir = await git(theirs, ['rev-parse', '--absolute-git-dir']);
    const checkout = { ...parent, cwd: join(parent.cwd, path), gitDir, index: `${parent.index}-${digest(path, 6)}` };
    const inner = await findSubmodules(theirs.cwd, checkout, (await listTree(theirs, commit)).submodules);
    found.push({ path, commit, checkout }, ...inner);
  }
  return found;
}
