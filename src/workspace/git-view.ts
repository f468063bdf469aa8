import { mkdirSync, readFileSync, statSync, utimesSync, writeFileSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import type { Checkout } from '../git/checkout.ts';
import { git } from '../git/git.ts';
import type { Repo } from '../git/repo.ts';
import { readText, remove, statOf } from '../system/files.ts';

/**
 * A workspace has a `.git` for the model and the gates to look at. It borrows the user's objects, and has its own
 * config, hooks and refs. The sandbox keeps it read-only, and intray never reads it.
 */
export async function showInGitView(repo: Repo, checkout: Checkout, commit: string): Promise<void> {
  const view = join(checkout.cwd, '.git');
  if (!statOf(trustPath(checkout)) || !statOf(join(view, 'index'))) await build(repo, checkout, view, commit);
  overwrite(join(view, 'HEAD'), Buffer.from(`${commit}\n`));
  overwrite(join(view, 'index'), readFileSync(checkout.index));
  // Git trusts an entry only if it is older than its index, so the copy must keep the index's time.
  const { atime, mtime } = statSync(checkout.index);
  utimesSync(join(view, 'index'), atime, mtime);
}

/** Has the view built anew before its next use, as it must be after a command that ran outside the sandbox. */
export function distrustGitView(checkout: Checkout): void {
  remove(trustPath(checkout));
}

async function build(repo: Repo, checkout: Checkout, view: string, commit: string): Promise<void> {
  const tags = await git(repo.store, ['for-each-ref', '--format=%(objectname) %(refname)', 'refs/tags']);
  remove(view);
  for (const folder of ['objects/info', 'refs', 'hooks']) mkdirSync(join(view, folder), { recursive: true });
  const format =
    commit.length === 64
      ? 'repositoryformatversion = 1\n[extensions]\nobjectformat = sha256'
      : 'repositoryformatversion = 0';
  const files = {
    HEAD: '',
    index: '',
    config: `[core]\nhooksPath = /dev/null\nfsmonitor = false\n${format}\n`,
    'objects/info/alternates': `${join(checkout.gitDir, 'objects')}\n`,
    'packed-refs': tags && `${tags}\n`,
    shallow: readText(join(checkout.gitDir, 'shallow')),
  };
  for (const [name, content] of Object.entries(files)) {
    if (content !== undefined) writeFileSync(join(view, name), content);
  }
  writeFileSync(trustPath(checkout), '');
}

/** ext4 flushes a file that is emptied and written again, which this has no need of. */
function overwrite(path: string, content: Buffer): void {
  writeFileSync(path, content, { flag: 'r+' });
  truncateSync(path, content.length);
}

function trustPath({ index }: Checkout): string {
  return `${index}.view`;
}
