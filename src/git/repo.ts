import { join } from 'node:path';
import { listPaths, readText } from '../system/files.ts';
import { git, gitBytes, type GitPlace, tryGit } from './git.ts';
import { knownBlob, knownTree, noteBlob, noteTree } from './known.ts';
import { unlessKilled } from './running/deadline.ts';
import type { TrustedCopy } from './running/trusted-copy.ts';

/** The user's repository. intray adds objects and its own refs to it, and nothing else. */
export interface Repo {
  root: string;
  /** The task's folder, relative to the root. */
  folder: string;
  /** The folders of other projects to install beside that one. */
  otherProjects?: string[];
  gitDir: string;
  /** For commands on objects and refs: with no work tree or index, no `.gitattributes` can hide a diff. */
  store: GitPlace;
  /** The folder of this repository's workspaces. */
  pool: string;
  trustedCopy: TrustedCopy;
  /** Aborts when the task or command that opened the repository is stopped. Every place in it carries this. */
  signal: AbortSignal;
  /** Git's variables for who commits, where that is not this machine's user. */
  identity?: Record<string, string>;
}

/** The user's own work tree and index, for reading what git says there. */
export function userPlace({ root, signal }: Repo): GitPlace {
  return { cwd: root, signal };
}

export async function resolve(place: GitPlace, revision: string): Promise<string | undefined> {
  const { exitCode, stdout } = await tryGit(place, ['rev-parse', '--quiet', '--verify', '--end-of-options', revision]);
  return exitCode === 0 ? stdout.toString().trim() : undefined;
}

export async function treeOf(repo: Repo, commit: string): Promise<string> {
  const tree = knownTree(repo.gitDir, commit) ?? (await git(repo.store, ['rev-parse', `${commit}^{tree}`]));
  noteTree(repo.gitDir, commit, tree);
  return tree;
}

export async function isAncestor(repo: Repo, ancestor: string, commit: string): Promise<boolean> {
  return (await tryGit(repo.store, ['merge-base', '--is-ancestor', ancestor, commit])).exitCode === 0;
}

/** The author and committer where git knows no user. */
export const STAND_IN = {
  GIT_AUTHOR_NAME: 'intray',
  GIT_AUTHOR_EMAIL: 'intray@localhost',
  GIT_COMMITTER_NAME: 'intray',
  GIT_COMMITTER_EMAIL: 'intray@localhost',
};

/** Commits with plumbing, so no hook runs and nothing asks for a signature. The author is the user, if git knows them. */
export async function commitTree(repo: Repo, tree: string, parents: string[], message: string): Promise<string> {
  const args = ['commit-tree', '--no-gpg-sign', ...parents.flatMap((parent) => ['-p', parent]), tree];
  const input = `${message.replaceAll('\0', '')}\n`;
  const commit = await git(repo.store, args, { input, env: repo.identity }).catch(
    unlessKilled(() => git(repo.store, args, { input, env: STAND_IN })),
  );
  noteTree(repo.gitDir, commit, tree);
  return commit;
}

/** Reads many blobs in one call, by id or as `commit:path`. A missing one is left out. */
export async function readBlobs(repo: Repo, names: readonly string[]): Promise<Map<string, Buffer>> {
  const blobs = new Map(names.map((name) => [name, knownBlob(repo.gitDir, name)]));
  const unread = [...blobs.keys()].filter((name) => !blobs.get(name));
  if (unread.length > 0) {
    const output = await gitBytes(repo.store, ['cat-file', '--batch'], { input: `${unread.join('\n')}\n` });
    let at = 0;
    for (const name of unread) {
      const start = output.indexOf('\n', at) + 1;
      const size = /^\w+ \w+ (\d+)\n$/.exec(output.toString('utf8', at, start))?.[1];
      at = size === undefined ? start : start + Number(size) + 1;
      if (size === undefined) continue;
      const bytes = output.subarray(start, at - 1);
      blobs.set(name, bytes);
      noteBlob(repo.gitDir, name, bytes);
    }
  }
  return new Map([...blobs].filter((entry): entry is [string, Buffer] => entry[1] !== undefined));
}

/** The sizes of blobs in bytes, by id. A missing one is left out. */
export async function readBlobSizes(repo: Repo, ids: readonly string[]): Promise<Map<string, number>> {
  const known = ids.map((id) => [id, knownBlob(repo.gitDir, id)?.length ?? -1] as const);
  if (known.every(([, size]) => size >= 0)) return new Map(known);
  const output = await git(repo.store, ['cat-file', '--batch-check'], { input: `${ids.join('\n')}\n` });
  return new Map([...output.matchAll(/^(\w+) blob (\d+)$/gm)].map(([, id = '', size]) => [id, Number(size)]));
}

/** As `readBlobs`, for text. What is missing, or was not asked for, reads as empty. */
export async function readTexts(
  repo: Repo,
  ids: readonly (string | null | undefined)[],
): Promise<(id: string | null | undefined) => string> {
  const blobs = await readBlobs(
    repo,
    ids.filter((id) => typeof id === 'string'),
  );
  return (id) => new TextDecoder().decode(blobs.get(id ?? ''));
}

/** A branch that is being rebased or bisected is in use, though no HEAD names it. */
export function isMidOperation({ gitDir }: Repo, branch: string): boolean {
  const folders = [gitDir, ...listPaths(join(gitDir, 'worktrees'))];
  const files = folders.flatMap((folder) =>
    ['rebase-merge/head-name', 'rebase-apply/head-name', 'BISECT_START'].map((name) => join(folder, name)),
  );
  return files.some(
    (file) =>
      readText(file)
        ?.trim()
        .replace(/^refs\/heads\//, '') === branch,
  );
}

/** The folder of the work tree that has this branch checked out, if any has. */
export async function findCheckout(repo: Repo, ref: string): Promise<string | undefined> {
  const records = (
    await git({ cwd: repo.gitDir, signal: repo.signal }, ['worktree', 'list', '--porcelain', '-z'])
  ).split('\0\0');
  const listed = records
    .map((record) => record.split('\0'))
    .find((fields) => fields.includes(`branch ${ref}`))?.[0]
    ?.slice('worktree '.length);
  if (!listed || listed === repo.root) return listed;
  // Git does not know where the main work tree is if its git folder is elsewhere, as with --separate-git-dir.
  const { stdout } = await tryGit(userPlace(repo), ['rev-parse', '--symbolic-full-name', 'HEAD']);
  return stdout.toString().trim() === ref ? repo.root : listed;
}
