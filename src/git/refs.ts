import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { succeeds } from '../system/errors.ts';
import { flush, readText, statOf } from '../system/files.ts';
import { git, type GitPlace } from './git.ts';
import type { Repo } from './repo.ts';

/**
 * Points a ref that only this process writes at a commit. Every task does so, so where refs are plain files this writes
 * the file as git would, and saves starting a process.
 */
export async function writeRef({ gitDir, store }: Repo, ref: string, commit: string): Promise<void> {
  const path = join(gitDir, ref);
  const hasPlainRefs = statOf(join(gitDir, 'refs/heads'))?.isDirectory();
  if (hasPlainRefs && readText(path) === `${commit}\n`) return;
  // Git passes over names that end in .lock.
  const draft = `${path}.new.lock`;
  // Git takes over if `git gc` removes the folder just now, or if the folder is another user's.
  const isWritten =
    hasPlainRefs &&
    succeeds(['ENOENT', 'EACCES'], () => {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(draft, `${commit}\n`);
      flush(draft);
      renameSync(draft, path);
    });
  if (!isWritten) await git(store, ['update-ref', '--no-deref', ref, commit]);
}

/** The full names of the refs that match a prefix or a glob. */
export async function listRefs(store: GitPlace, pattern: string): Promise<string[]> {
  return (await git(store, ['for-each-ref', '--format=%(refname)', pattern])).split('\n').filter(Boolean);
}

export async function deleteRefs(store: GitPlace, refs: readonly string[]): Promise<void> {
  if (refs.length === 0) return;
  await git(store, ['update-ref', '--no-deref', '--stdin'], { input: refs.map((ref) => `delete ${ref}\n`).join('') });
}

/** Every branch with its commit, as text that changes whenever one of them does. */
export function listBranches(place: GitPlace): Promise<string> {
  return git(place, ['for-each-ref', '--format=%(objectname) %(refname)', 'refs/heads']);
}
