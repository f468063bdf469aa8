import { mkdirSync, readFileSync, statSync, utimesSync, writeFileSync, truncateSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Checkout } from '../../git/checkout.ts';
import { git } from '../../git/git.ts';
import type { Repo } from '../../git/repo.ts';
import { readText, remove, statOf } from '../../system/files.ts';
import type { Job } from '../job.ts';

const ORIGIN_HEAD = 'refs/remotes/origin/HEAD';

/**
 * A workspace has a `.git` for the model and the gates to look at. It borrows the user's objects, and has its own
 * config, hooks and refs. The sandbox keeps it read-only, and intray never reads it.
 */
export async function showInGitView(repo: Repo, checkout: Checkout, commit: string, base: Job['base']): Promise<void> {
  const view = join(checkout.cwd, '.git');
  // The trust file names the base that the view's refs were written for.
  const [shown, wanted] = [readText(trustPath(checkout)), `${base?.branch} ${base?.commit}`];
  const isBuilt = shown !== undefined && statOf(join(view, 'index')) !== undefined;
  if (!isBuilt || shown !== wanted) {
    distrustGitView(checkout);
    if (!isBuilt) build(checkout, view, commit);
    await writeRefs(repo, view, base);
    writeFileSync(trustPath(checkout), wanted);
  }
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

function build(checkout: Checkout, view: string, commit: string): void {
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
    shallow: readText(join(checkout.gitDir, 'shallow')),
  };
  for (const [name, content] of Object.entries(files)) {
    if (content !== undefined) writeFileSync(join(view, name), content);
  }
}

/** The user's tags and branches, less those of tasks, with the base's branch and its remotes' at the base commit. */
async function writeRefs(repo: Repo, view: string, base: Job['base']): Promise<void> {
  const format = '--format=%(refname) %(objectname) %(symref)';
  const listed = await git(repo.store, ['for-each-ref', format, 'refs/tags', 'refs/heads', 'refs/remotes']);
  const refs = new Map<string, string>();
  const symbolic = new Map<string, string>();
  for (const line of listed.split('\n')) {
    const [name = '', id, target] = line.split(' ');
    if (target) symbolic.set(name, target);
    else if (id && !name.startsWith('refs/heads/intray/')) refs.set(name, id);
  }
  if (base?.branch) {
    const { branch, commit } = base;
    const origin = `refs/remotes/origin/${branch}`;
    const remotes = [...refs.keys()].filter((name) => /^refs\/remotes\/[^/]+\/(.+)/.exec(name)?.[1] === branch);
    for (const name of [`refs/heads/${branch}`, origin, ...remotes]) refs.set(name, commit);
    if (!symbolic.has(ORIGIN_HEAD)) symbolic.set(ORIGIN_HEAD, origin);
  }
  for (const stale of ['packed-refs', 'refs/remotes', 'refs/heads']) remove(join(view, stale));
  writeFileSync(join(view, 'packed-refs'), [...refs].map(([name, id]) => `${id} ${name}\n`).join(''));
  for (const [name, target] of symbolic) {
    mkdirSync(dirname(join(view, name)), { recursive: true });
    writeFileSync(join(view, name), `ref: ${target}\n`);
  }
}

/** ext4 flushes a file that is emptied and written again, which this has no need of. */
function overwrite(path: string, content: Buffer): void {
  writeFileSync(path, content, { flag: 'r+' });
  truncateSync(path, content.length);
}

function trustPath({ index }: Checkout): string {
  return `${index}.view`;
}
