import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readText, remove } from '../system/files.ts';
import { git } from '../system/git.ts';
import type { Checkout } from './checkout.ts';
import type { Repo } from './repo.ts';

/** The tags, in the format of `packed-refs`, for tools that take their version from `git describe`. */
export async function listTags(repo: Repo): Promise<string> {
  const tags = await git(repo.store, ['for-each-ref', '--format=%(objectname) %(refname)', 'refs/tags']);
  return tags && `${tags}\n`;
}

/**
 * Gives a workspace a `.git` for the model and the gates to look at. It borrows the user's objects and has its own
 * config, hooks and refs. intray never reads it, and writes it anew for each commit.
 */
export function writeGitView(checkout: Checkout, commit: string, tags: string): void {
  const view = join(checkout.cwd, '.git');
  remove(view);
  for (const folder of ['objects/info', 'refs', 'hooks']) mkdirSync(join(view, folder), { recursive: true });
  const format =
    commit.length === 64
      ? 'repositoryformatversion = 1\n[extensions]\nobjectformat = sha256'
      : 'repositoryformatversion = 0';
  const files = {
    HEAD: `${commit}\n`,
    config: `[core]\nhooksPath = /dev/null\nfsmonitor = false\n${format}\n`,
    'objects/info/alternates': `${join(checkout.gitDir, 'objects')}\n`,
    'packed-refs': tags,
    shallow: readText(join(checkout.gitDir, 'shallow')),
  };
  for (const [name, content] of Object.entries(files)) if (content) writeFileSync(join(view, name), content);
  cpSync(checkout.index, join(view, 'index'), { preserveTimestamps: true });
}
