import { join } from 'node:path';
import { SCHEMA_VERSION } from '../../protocol/format.ts';
import type { Home } from '../../store/home.ts';
import { ledgerPath, readLedger } from '../../store/indexes/ledger.ts';
import { queueDigest } from '../../store/outbox/notices.ts';
import { readCache, statOf, writeAtomic, writeJson } from '../../system/files.ts';

/** Writes the digest of what has happened since a time. It reads the queue as a lead does, so the agent is handed it. */
export type Digester = (since: Date) => Promise<{ digest: { until: string; running: number }; markdown: string }>;

/** Tells the `drained` hook of each spell of work once. Where the last one ended is on disk, so a restart loses none. */
export class Drained {
  readonly #home: Home;
  readonly #digester: Digester;
  readonly #path: string;
  #ledgerSize: number | undefined;

  constructor(home: Home, digester: Digester) {
    this.#home = home;
    this.#digester = digester;
    this.#path = join(home.agent, 'drained.json');
  }

  /** Where the spell of work began. The first begins when an agent first sees the hook. */
  since(): string {
    return readCache<{ since: string }>(this.#path)?.since ?? this.#begin(new Date().toISOString());
  }

  /** To be called when there is nothing left to do. */
  async announce(): Promise<void> {
    const size = statOf(ledgerPath(this.#home))?.size;
    if (size === this.#ledgerSize) return;
    this.#ledgerSize = size;
    const since = this.since();
    const rows = [...readLedger(this.#home).values()];
    if (!rows.some(({ updated_at, state }) => updated_at >= since && state !== 'canceled')) return;
    const { digest, markdown } = await this.#digester(new Date(since));
    // Another agent is still at work, and its last task will make the ledger grow.
    if (digest.running > 0) return;
    const path = join(this.#home.agent, 'digest.md');
    writeAtomic(path, `${markdown}\n`);
    queueDigest(this.#home, digest, path);
    this.#begin(digest.until);
  }

  #begin(since: string): string {
    writeJson(this.#path, { schema_version: SCHEMA_VERSION, since });
    return since;
  }
}
