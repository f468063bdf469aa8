import { setTimeout as sleep } from 'node:timers/promises';
import { type Home, readQueueStatus } from '../../client/home.ts';
import { findRefPaths } from '../../client/status/branches.ts';
import { type Overview, readOverview } from '../../client/status/overview.ts';
import { taskPath } from '../../store/home.ts';
import { followLedger, ledgerPath, type Row } from '../../store/indexes/ledger.ts';
import { lastChangeMs } from '../../store/indexes/open-tasks.ts';
import { misfitsPath } from '../../store/queue/misfits.ts';
import { stacksPath } from '../../store/queue/stacks.ts';
import { pullRequestsPath } from '../../store/tasks/pull-requests.ts';
import { groupBy } from '../../system/collections.ts';
import { Fault } from '../../system/errors.ts';
import { statOf } from '../../system/files.ts';
import { SearchIndex } from './search.ts';

/** Some changes leave no mark on the files that are checked, such as a `not_before` that passes. */
const LONGEST_KEPT_MS = 10_000;
/** Requests that come closer together than this share one check of the files. */
const CHECK_EVERY_MS = 20;
/** While someone searches, reading takes at most one part in this many of the server's time. */
const SEARCH_SHARE = 5;
/** How long a request waits for a change to be read. */
const PATIENCE_MS = 100;

/** The overview, kept between requests and shared by every tab. It is read again when a file behind it has changed. */
export class KnownQueue {
  readonly index: SearchIndex;
  readonly #home: Home;
  readonly #readStopped: () => Row[];
  #known: { overview: Overview; stamp: string; at: number } | undefined;
  #failure: unknown;
  #paths: string[] = [];
  #checkedAt = 0;
  /** When a search may next cause a read. */
  #restsUntil = 0;
  #reading: Promise<void> | undefined;

  constructor(home: Home) {
    this.#home = home;
    this.#readStopped = followLedger(home);
    this.index = new SearchIndex(home);
    this.#refreshIfChanged();
  }

  /** Waits a little for a newer overview, and then gives the last. The page's next poll gets the newer one. */
  async overview(): Promise<Overview> {
    this.#refreshIfChanged();
    if (this.#reading) await (this.#known ? Promise.race([this.#reading, sleep(PATIENCE_MS)]) : this.#reading);
    if (!this.#known) throw this.#failure;
    return this.#known.overview;
  }

  /** The last overview, at once: someone who is typing is not kept waiting for a change to be read. */
  async overviewForSearch(): Promise<Overview> {
    if (!this.#known) return this.overview();
    if (performance.now() > this.#restsUntil) setImmediate(() => this.#refreshIfChanged());
    return this.#known.overview;
  }

  #refreshIfChanged(): void {
    const [known, now] = [this.#known, performance.now()];
    if (this.#reading || (known && now - this.#checkedAt < CHECK_EVERY_MS)) return;
    this.#checkedAt = now;
    this.#reading = this.#refresh(now)
      .catch((error: unknown) => {
        this.#known = undefined;
        this.#failure = error;
      })
      .finally(() => (this.#reading = undefined));
  }

  async #refresh(at: number): Promise<void> {
    // Taken first, so that a change during the read causes another.
    const stamp = this.#stamp();
    if (this.#known?.stamp === stamp && at - this.#known.at < LONGEST_KEPT_MS) return;
    const overview = await readOverview(this.#home, this.#readStopped);
    this.#known = { overview, stamp, at };
    this.index.update(Object.values(overview.groups).flat());
    this.#paths = await findPaths(this.#home, overview);
    this.#restsUntil = at + (performance.now() - at) * SEARCH_SHARE;
  }

  #stamp(): string {
    const home = this.#home;
    const paths = [
      home.config,
      home.outbox,
      stacksPath(home),
      misfitsPath(home),
      pullRequestsPath(home, 'watched'),
      ...this.#paths,
    ];
    const times = paths.map((path) => statOf(path)?.ctimeMs);
    return JSON.stringify([readQueueStatus(home), lastChangeMs(home), statOf(ledgerPath(home))?.size, times]);
  }
}

/** The folders of the tasks that can change without a new line in the ledger, and the refs that say what has landed. */
async function findPaths(home: Home, { groups }: Overview): Promise<string[]> {
  const folders = [...groups.running, ...groups.pull_request].map(({ folder }) => taskPath(home, folder));
  const passed = [...groups.land, ...groups.closed].filter(({ branch }) => branch);
  const refs = [...groupBy(passed, ({ repo }) => repo ?? '')].map(([cwd, rows]) =>
    findRefPaths({ cwd }, rows).catch((error: unknown) => {
      if (error instanceof Fault) return [];
      throw error;
    }),
  );
  return [...folders, ...(await Promise.all(refs)).flat()].toSorted();
}
