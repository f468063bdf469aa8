import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gather, isDependency } from '../../ecosystems/index.ts';
import { erase } from '../../system/erase.ts';
import { isWithin, makeFolder, statOf } from '../../system/files.ts';
import { digest } from '../../system/text.ts';
import { isLinked } from '../links.ts';
import type { Project } from '../survey/project.ts';
import { keptBuilds, readSnapshot, restoreSnapshot, saveSnapshot, type Snapshot, walk } from './snapshot.ts';

/**
 * Whose code is about to run. Only the `user`'s own commit fills the pool's cache. A `variant`, which a probe makes of
 * the commit before it, goes on with what that commit compiled.
 */
export type Author = 'user' | 'model' | 'variant';

const CACHES = gather(({ environment }) => environment?.buildCache);

/** The model's build caches are apart from those of setup and the gates. */
export function buildsFolder(lease: string, whose: 'model' | 'gates'): string {
  return join(lease, 'builds', whose);
}

/**
 * A workspace's build caches for setup and the gates. A gate runs a model's code, which can write anything there, so
 * each commit starts from a copy of what the user's own commits compiled.
 */
export class GateBuilds {
  readonly #store: string;
  readonly #copy: string;
  readonly #tree: string;
  /** The commit that the copy was made for. It is not on disk, so that a new process trusts no copy. */
  #current: { commit: string; unseen: Snapshot['unseen']; isTrusted: boolean } | undefined;

  constructor(pool: string, lease: string, tree: string) {
    this.#store = keptBuilds(pool);
    this.#copy = buildsFolder(lease, 'gates');
    this.#tree = tree;
  }

  /** Must come before any command runs on `commit`. */
  async prepare(commit: string, project: Project, author: Author): Promise<void> {
    const [current, unseen, isTrusted] = [this.#current, unseenIn(project), author === 'user'];
    this.#current = undefined;
    const goesOn =
      current !== undefined &&
      (author === 'variant' || current.commit === commit) &&
      (current.isTrusted || !isTrusted) &&
      digest(current.unseen) === digest(unseen);
    try {
      if (!goesOn) await this.#restore(unseen);
      await this.#forgetResults();
    } catch {
      // A cache that is damaged, or that changed while it was copied, only costs time.
      await erase(this.#copy);
      // Copying none of the snapshot lets this workspace replace it.
      const kept = readSnapshot(this.#store);
      await restoreSnapshot(this.#store, kept && { ...kept, entries: [] }, this.#copy, () => undefined);
    }
    this.#current = { commit: goesOn ? current.commit : commit, unseen, isTrusted };
  }

  /** Notes that these files are now in the workspace. Those of another commit than the user's end the trust. */
  checkedOut(commit: string): void {
    if (this.#current && this.#current.commit !== commit) this.#current.isTrusted = false;
  }

  /** Notes that a model is about to work here. */
  distrust(): void {
    this.#current = undefined;
  }

  /** Gives the pool what has been compiled, if only the user's own code has run. A failure, as on a full disk, only costs time. */
  async keep(): Promise<void> {
    if (this.#current?.isTrusted) await saveSnapshot(this.#store, this.#copy, this.#current.unseen).catch(() => {});
  }

  async #restore(unseen: Snapshot['unseen']): Promise<void> {
    const kept = readSnapshot(this.#store);
    const stale = CACHES.map(({ folder }) => folder).filter((folder) => kept?.unseen[folder] !== unseen[folder]);
    const entries = kept?.entries.filter(([path]) => !isInAny(path, stale)) ?? [];
    const byTime = CACHES.flatMap(({ folder, goesByTime }) => (goesByTime ? folder : []));
    let date: number | undefined;
    await restoreSnapshot(this.#store, kept && { ...kept, entries }, this.#copy, (path) =>
      isInAny(path, byTime) ? (date ??= this.#beforeEverySource()) : undefined,
    );
  }

  /**
   * A tool that compares modification times must see every source as changed, since the cache comes from another
   * checkout and a model can give its files any time. What it compiled from packages stays fresh.
   */
  #beforeEverySource(): number {
    let oldest = Date.now();
    for (const [, stats] of walk(this.#tree, (path) => path === '.git' || isDependency(path))) {
      oldest = Math.min(oldest, stats.mtimeMs);
    }
    const seconds = Math.floor(oldest / 1000) - 2;
    if (seconds <= 0) throw new RangeError('No time is older than these sources');
    return seconds;
  }

  async #forgetResults(): Promise<void> {
    for (const { folder, results } of CACHES) {
      if (!results || !statOf(join(this.#copy, folder))) continue;
      const path = join(this.#copy, folder, results.path);
      await erase(isLinked(this.#copy, dirname(path)) ? join(this.#copy, folder) : path);
      if (!results.text) continue;
      makeFolder(dirname(path));
      writeFileSync(path, results.text(), { flag: 'wx' });
    }
  }
}

function unseenIn({ files, sources, submodules }: Project): Snapshot['unseen'] {
  const digestOf = (paths: string[]): string => digest([paths.map((path) => [path, files.get(path)]), [...submodules]]);
  return Object.fromEntries(
    CACHES.flatMap(({ folder, unseen }) => (unseen ? [[folder, digestOf(unseen(sources.paths))]] : [])),
  );
}

function isInAny(path: string, folders: readonly string[]): boolean {
  return folders.some((folder) => isWithin(path, folder));
}
