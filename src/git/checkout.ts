import { makeWritable } from '../system/erase.ts';
import { makeFolder } from '../system/files.ts';
import { git, type GitPlace, splitNul } from './git.ts';
import { unlessKilled } from './running/deadline.ts';

/**
 * A folder of files, with an index that only intray can reach and the user's repository as its object store. What a
 * model does to a `.git` inside the folder (config, excludes, skip-worktree, HEAD) therefore changes nothing here.
 */
export type Checkout = GitPlace & Required<Pick<GitPlace, 'gitDir' | 'index' | 'trustedCopy' | 'signal'>>;

/** Makes the tracked files exactly those of `commit`. */
export async function restore(checkout: Checkout, commit: string): Promise<void> {
  makeFolder(checkout.cwd);
  const args = ['read-tree', '--reset', '-u', commit];
  await git(checkout, args).catch(
    unlessKilled(async () => {
      await fetchMissingFiles(checkout, commit);
      await gitMakingWritable(checkout, args);
    }),
  );
}

/**
 * Fetches the files of `commit` that a partial clone lacks. intray forbids fetching from a work tree, so this diffs
 * against the empty tree in the git folder, which makes git fetch them all in one request.
 */
async function fetchMissingFiles({ gitDir, index, trustedCopy, signal }: Checkout, commit: string): Promise<void> {
  const store = { cwd: gitDir, gitDir, index: `${index}.none`, trustedCopy, signal };
  const objects = await git(store, ['rev-list', '--objects', '--missing=print', '--quiet', `${commit}^{tree}`]);
  if (!objects) return;
  const emptyTree = await git(store, ['hash-object', '-t', 'tree', '--stdin']);
  await git(store, ['diff-tree', '-r', '--shortstat', emptyTree, commit]);
}

/** Removes every other file, ignored ones and nested repositories too, but for the paths in `keep`. */
export async function clean(checkout: Checkout, keep: readonly string[]): Promise<void> {
  await gitMakingWritable(checkout, ['clean', '-ffdxq', ...keep.flatMap((path) => ['-e', exactly(path)])]);
}

/** The topmost untracked paths, ignored or not. */
export async function listUntracked(checkout: Checkout): Promise<string[]> {
  const paths = splitNul(await git(checkout, ['ls-files', '-z', '--others', '--directory']));
  return paths.map((path) => path.replace(/\/$/, ''));
}

/** The topmost paths that an ignore rule covers. */
export async function listIgnored(checkout: Checkout): Promise<string[]> {
  const args = ['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory'];
  return splitNul(await git(checkout, args)).map((path) => path.replace(/\/$/, ''));
}

export async function listModified(checkout: Checkout): Promise<string[]> {
  return splitNul(await git(checkout, ['ls-files', '-z', '--modified']));
}

export function writeTree(checkout: Checkout): Promise<string> {
  return git(checkout, ['write-tree']);
}

/** An ignore pattern that matches this one path. */
export function exactly(path: string): string {
  return `/${path.replace(/[\\*?[\] ]/g, '\\$&')}`;
}

/** Tests and models leave read-only folders behind, which git cannot empty. So a failure is retried after a chmod. */
async function gitMakingWritable(checkout: Checkout, args: string[]): Promise<void> {
  await git(checkout, args).catch(
    unlessKilled(async () => {
      await makeWritable(checkout.cwd);
      await git(checkout, args);
    }),
  );
}
