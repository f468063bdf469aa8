import type { Logger } from 'pino';
import type { Home } from '../../store/home.ts';
import { isHeld } from '../../store/queue/pause.ts';
import { listWatched, pullRequestsPath } from '../../store/tasks/pull-requests.ts';
import { tryClaim } from '../../system/claim.ts';
import type { LiveConfig } from '../live-config.ts';

interface Parts {
  home: Home;
  log: Logger;
  live: LiveConfig;
  signal: AbortSignal;
  /** It may have posted replies. */
  onFinished(): void;
}

/** A round reads only files, unless a pull request's own record says that its time has come. */
const ROUND_MS = 10_000;

/** Opens the pull requests of passed tasks, and follows them to their end. */
export class PullRequests {
  /** When to make the next round. A task that has just stopped sets it to 0. */
  dueAt = 0;
  working: Promise<void> | undefined;
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  startIfDue(): void {
    const { home, log, signal } = this.#parts;
    if (Date.now() < this.dueAt || this.working || signal.aborted) return;
    this.dueAt = Date.now() + ROUND_MS;
    if (listWatched(home).length === 0 || isHeld(home)) return;
    this.working = this.#tend()
      .catch((error: unknown) => {
        if (!signal.aborted) log.error({ err: error }, 'Cannot tend the pull requests');
      })
      .finally(() => {
        // A slow round must not be followed at once by another, or `run --once` would never end.
        this.dueAt &&= Date.now() + ROUND_MS;
        this.working = undefined;
        this.#parts.onFinished();
      });
  }

  async #tend(): Promise<void> {
    const { home, log, live, signal } = this.#parts;
    // Another agent that holds the claim sees the same tasks.
    const claim = await tryClaim(pullRequestsPath(home, 'claims'));
    if (!claim) return;
    try {
      const { tendPullRequests } = await import('../../delivery/pull-requests/round.ts');
      await tendPullRequests({ home, log, config: live.config, signal: AbortSignal.any([signal, claim.lost]) });
    } finally {
      claim.release();
    }
  }
}
