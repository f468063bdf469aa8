import { join } from 'node:path';
import { asDiskFault } from '../system/disk.ts';
import { makeWritable } from '../system/erase.ts';
import { messageOf } from '../system/errors.ts';
import { makeFolder, remove } from '../system/files.ts';
import { GitKilled, unlessKilled } from './deadline.ts';
import { git, gitBytes, type GitPlace, splitNul } from './git.ts';

/**
 * A folder of files, with an index that only intray can reach and the user's repository as its object store. What a
 * model does to a `.git` inside the folder (config, excludes, skip-worktree, HEAD) therefore changes nothing here.
 */
export type Checkout = GitPlace & Required<Pick<GitPlace, 'gitDir' | 'index' | 'trustedCopy' | 'signal'>>;

export interface Staging {
  /** A repository made inside the folder becomes plain files, since git would commit only its name. */
  unnest?: boolean;
  /** Called for each file that git refuses to stage. With it, the other files are still staged. */
  onRefused?: (path: string, why: string) => void;
}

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

/** Stages what changed, leaving out what is ignored or matches `exclude`, and returns the tree; undefined if nothing did. */
export async function stage(
  checkout: Checkout,
  exclude: readonly string[],
  { unnest, onRefused }: Staging = {},
): Promise<string | undefined> {
  const args = [
    'ls-files',
    '-z',
    '--others',
    '--modified',
    '--exclude-standard',
    ...exclude.flatMap((pattern) => ['-x', pattern]),
  ];
  // latin1 keeps the bytes of a name that is not UTF-8.
  const paths = splitNul((await gitBytes(checkout, args)).toString('latin1'));
  const nested = paths.filter((path) => path.endsWith('/'));
  if (unnest && nested.length > 0) {
    for (const path of nested) remove(join(checkout.cwd, Buffer.from(path, 'latin1').toString(), '.git'));
    return stage(checkout, exclude, { onRefused, unnest: nested.every((path) => /^[ -~]*$/.test(path)) });
  }
  const files = paths.filter((path) => !path.endsWith('/'));
  if (files.length === 0) return undefined;
  await addFiles(checkout, files, onRefused);
  return writeTree(checkout);
}

/** One bad file fails the whole command, so the list is halved until the bad ones are found. */
async function addFiles(checkout: Checkout, files: string[], onRefused: Staging['onRefused']): Promise<void> {
  try {
    await git(checkout, ['update-index', '--add', '--remove', '--replace', '-z', '--stdin'], {
      input: Buffer.from(`${files.join('\0')}\0`, 'latin1'),
    });
  } catch (error) {
    if (!onRefused || error instanceof GitKilled || asDiskFault(error)) throw error;
    if (files.length === 1) return onRefused(Buffer.from(files.join(), 'latin1').toString(), messageOf(error));
    const middle = Math.ceil(files.length / 2);
    for (const half of [files.slice(0, middle), files.slice(middle)]) await addFiles(checkout, half, onRefused);
  }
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
