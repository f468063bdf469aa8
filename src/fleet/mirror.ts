import { appendFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { git, type GitPlace } from '../git/git.ts';
import { safeName } from '../protocol/names.ts';
import type { Location } from '../protocol/task.ts';
import type { Home } from '../store/home.ts';
import { isClaimed, tryClaim } from '../system/claim.ts';
import { isCacheDue, type Removed, renewCache, sizeOf, sumRemoved } from '../system/erase.ts';
import { listFolder, listPaths, makeFolder, readText, statOf, writeAtomic } from '../system/files.ts';
import { Semaphore } from '../system/semaphore.ts';
import { digest } from '../system/text.ts';

/** What the name of a job's folder, among the worker's tasks, begins with. */
export const JOB_PREFIX = '_job-';
const MOST_OFFERED = 20;
const fetches = new Map<string, Semaphore>();

/** A worker's own bare repository, which stands in for one of the hub's. */
export function mirrorOf(home: Home, theirs: Location): Location & { git_dir: string } {
  const path = join(home.agent, 'mirrors', `${safeName(basename(theirs.root))}-${digest(theirs.git_dir, 8)}`);
  return { root: path, folder: theirs.folder, git_dir: path, head: null };
}

/** Has the mirror ignore what the hub does, and neither ignore nor filter anything by this machine's own config. */
export function followHub(path: string, exclude: string): void {
  // These files outrank the user's global ones, where the first rule here takes back every rule of theirs.
  const files = { exclude: `!*\n${exclude}`, attributes: '* -filter\n' };
  for (const [name, content] of Object.entries(files)) {
    const file = join(makeFolder(join(path, 'info')), name);
    if (readText(file) !== content) writeAtomic(file, content);
  }
}

/** Gets whichever of `commits` the mirror lacks. One job asks at a time, so that nothing is sent twice. */
export function fillMirror(
  path: string,
  commits: string[],
  signal: AbortSignal,
  fetch: (lacks: { want: string[]; have: string[] }) => Promise<string>,
): Promise<void> {
  const turns = fetches.get(path) ?? new Semaphore(() => 1);
  fetches.set(path, turns);
  return turns.take(signal, async () => {
    while (isClaimed(join(path, 'claims'))) await sleep(100, null, { signal });
    const store: GitPlace = { cwd: makeFolder(path) };
    if (!statOf(join(path, 'HEAD'))) {
      await git(store, [
        'init',
        '--quiet',
        '--bare',
        '--template=',
        `--object-format=${commits[0]?.length === 64 ? 'sha256' : 'sha1'}`,
      ]);
    }
    const held = (await git(store, ['for-each-ref', '--sort=-committerdate', '--format=%(objectname)', 'refs/held']))
      .split('\n')
      .filter(Boolean);
    const want = [...new Set(commits)].filter((commit) => !held.includes(commit));
    if (want.length === 0) return;
    await git(store, ['index-pack', '--stdin'], {
      input: Buffer.from(await fetch({ want, have: held.slice(0, MOST_OFFERED) }), 'base64'),
    });
    // They come without their parents, as in a shallow clone.
    appendFileSync(join(path, 'shallow'), `${want.join('\n')}\n`);
    await git(store, ['update-ref', '--stdin'], {
      input: want.map((commit) => `update refs/held/${commit} ${commit}\n`).join(''),
    });
  });
}

/**
 * Once a month, drops from each mirror the commits that the hub sent, which it sends again if they are needed. Work
 * that could not be sent back is on a branch, and stays.
 */
export async function expireMirrors(home: Home): Promise<Removed> {
  const removed: Removed[] = [];
  for (const path of listPaths(join(home.agent, 'mirrors')).filter((it) => statOf(join(it, 'HEAD')))) {
    const objects = join(path, 'objects');
    const claim = isCacheDue(objects) ? await tryClaim(join(path, 'claims')) : undefined;
    if (!claim) continue;
    try {
      // A job makes its folder and then waits for this claim, so the two never overlap.
      if (listFolder(home.state).some((name) => name.startsWith(JOB_PREFIX))) continue;
      const store: GitPlace = { cwd: path };
      const before = await sizeOf([objects]);
      const deletions = await git(store, ['for-each-ref', '--format=delete %(refname)', 'refs/held']);
      if (deletions) await git(store, ['update-ref', '--stdin'], { input: `${deletions}\n` });
      await git(store, ['gc', '--quiet', '--prune=now']);
      renewCache(objects);
      const count = deletions.split('\n').filter(Boolean).length;
      removed.push({ count, bytes: Math.max(0, before - (await sizeOf([objects]))) });
    } finally {
      claim.release();
    }
  }
  return sumRemoved(removed);
}
