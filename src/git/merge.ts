import { Fault } from '../system/errors.ts';
import { splitNul, tryGit } from './git.ts';
import { commitTree, type Repo, treeOf } from './repo.ts';

/** With conflicts, the tree has git's markers in those files. */
export type Merged = { tree: string } | { tree: string; conflicts: string[] };

/** Merges two commits without a work tree. */
export async function mergeCommits(repo: Repo, ours: string, theirs: string): Promise<Merged> {
  const args = [
    'merge-tree',
    '--write-tree',
    '--name-only',
    '--no-messages',
    '--allow-unrelated-histories',
    '-z',
    ours,
    theirs,
  ];
  const { exitCode, stdout, stderr } = await tryGit(repo.store, args);
  const [tree, ...conflicts] = splitNul(stdout.toString());
  if (!tree) throw new Fault('git_failed', `git merge-tree failed: ${stderr}`, 'intray needs git 2.38 or later.');
  return exitCode === 0 ? { tree } : { tree, conflicts };
}

/** Applies only what changed from `base` to `commit` onto `tip`, as a cherry-pick does. */
export async function applyChange(repo: Repo, base: string, commit: string, tip: string): Promise<Merged> {
  if (base === tip) return { tree: await treeOf(repo, commit) };
  // git finds the merge base itself, so the tip's content is put on a commit whose parent is `base`.
  return mergeCommits(repo, await commitTree(repo, `${tip}^{tree}`, [base], 'Tip'), commit);
}
