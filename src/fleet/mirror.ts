import { appendFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { git, type GitPlace } from '../git/git.ts';
import { safeName } from '../protocol/names.ts';
import type { Location } from '../protocol/task.ts';
import type { Home } from '../store/home.ts';
import { makeFolder, readText, statOf, writeAtomic } from '../system/files.ts';
import { Semaphore } from '../system/semaphore.ts';
import { digest } from '../system/text.ts';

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
