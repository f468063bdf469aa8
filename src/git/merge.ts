import { mkdtempSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { Fault } from '../system/errors.ts';
import { isWithin, makeFolder, remove } from '../system/files.ts';
import { rememberRecent } from '../system/recent.ts';
import { splitNul, tryGit } from './git.ts';
import { commitTree, readBlobs, type Repo, treeOf } from './repo.ts';
import { listTree } from './tree.ts';

/** With conflicts, the tree has git's markers in those files. */
export type Merged = { tree: string } | { tree: string; conflicts: string[] };

const ATTRIBUTES = '.gitattributes';
const recentAttributes = rememberRecent<Map<string, Buffer>>(8);

/**
 * Merges two commits without a work tree. `rules` is the id of the commit whose `.gitattributes` files say how. It must
 * be the user's own, or a task could set `merge=union` and merge its way past any conflict.
 */
export async function mergeCommits(repo: Repo, ours: string, theirs: string, rules: string | null): Promise<Merged> {
  const flags = ['--write-tree', '--name-only', '--no-messages', '--allow-unrelated-histories', '-z'];
  // Git 2.38 reads attributes only from a work tree, so it gets one that holds nothing else.
  const cwd = mkdtempSync(join(makeFolder(repo.trustedCopy.copies), 'merge-'));
  try {
    // Without this file, `merge.renormalize` makes git read the one from the commits that it merges.
    writeFileSync(join(cwd, ATTRIBUTES), '');
    for (const [path, content] of rules ? await readAttributes(repo, rules) : []) {
      const file = join(cwd, path);
      if (isWithin(file, cwd)) writeFileSync(join(makeFolder(dirname(file)), ATTRIBUTES), content);
    }
    // No task's file is in this folder, so a partial clone may fetch what it lacks.
    const { exitCode, stdout, stderr } = await tryGit({ ...repo.store, cwd }, ['merge-tree', ...flags, ours, theirs], {
      env: { GIT_ALLOW_PROTOCOL: '' },
    });
    const [tree, ...conflicts] = splitNul(stdout.toString());
    if (!tree) throw new Fault('git_failed', `git merge-tree failed: ${stderr}`, 'intray needs git 2.38 or later.');
    return exitCode === 0 ? { tree } : { tree, conflicts };
  } finally {
    remove(cwd);
  }
}

/**
 * Applies only what changed from `base` to `changed`, a commit or a tree, onto `tip`, as a cherry-pick does.
 * `isOnBase` says that `changed` is a commit which descends from `base`.
 */
export async function applyChange(
  repo: Repo,
  base: string,
  changed: string,
  tip: string,
  rules: string | null,
  { isOnBase = false } = {},
): Promise<Merged> {
  if (base === tip) return { tree: await treeOf(repo, changed) };
  // git finds the merge base itself, so each side's content is put on a commit whose parent is `base`.
  const [ours, theirs] = await Promise.all([
    commitTree(repo, `${tip}^{tree}`, [base], 'Tip'),
    isOnBase ? Promise.resolve(changed) : commitTree(repo, `${changed}^{tree}`, [base], 'Change'),
  ]);
  return mergeCommits(repo, ours, theirs, rules);
}

/** The content of a commit's `.gitattributes` files, by path. */
function readAttributes(repo: Repo, commit: string): Promise<Map<string, Buffer>> {
  return recentAttributes(commit, async () => {
    const files = [...(await listTree(repo.store, commit)).files].filter(([path]) => basename(path) === ATTRIBUTES);
    const blobs = await readBlobs(
      repo,
      files.map(([, id]) => id),
    );
    return new Map(files.map(([path, id]) => [path, blobs.get(id) ?? Buffer.alloc(0)]));
  });
}
