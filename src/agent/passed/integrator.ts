import type { Logger } from 'pino';
import { listBranches } from '../../git/refs.ts';
import type { Home } from '../../store/home.ts';
import { listPassed, readStacks, type StackFile, stacksPath } from '../../store/queue/stacks.ts';
import { tryClaim } from '../../system/claim.ts';
import { codeOf } from '../../system/errors.ts';
import type { Semaphore } from '../../system/semaphore.ts';
import { digest } from '../../system/text.ts';
import type { LiveConfig } from '../live-config.ts';

interface Parts {
  home: Home;
  log: Logger;
  live: LiveConfig;
  gateSlots: Semaphore;
  signal: AbortSignal;
  /** How long no task must have ended before a round starts. */
  quietMs: number;
  /** It may have queued tasks. */
  onFinished(): void;
}

/** Keeps the passed tasks stacked and gated together, with time at the gates that no task wants. */
export class Integrator {
  /** Whether a task or a branch may have changed since the last round. */
  isDue = true;
  working: Promise<void> | undefined;
  readonly #parts: Parts;
  #branches = '';
  #quietAt = 0;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** A task that follows at once should not have to share the processor with a round that it will outdate. */
  noteTaskEnded(): void {
    this.isDue = true;
    this.#quietAt = performance.now() + this.#parts.quietMs;
  }

  startIfDue(): void {
    const { home, log, gateSlots, signal } = this.#parts;
    if (!this.isDue || this.working || signal.aborted || performance.now() < this.#quietAt) return;
    this.isDue = false;
    if (listPassed(home).length === 0 && readStacks(home).size === 0) return;
    this.working = gateSlots
      .takeSpare(signal, (spare) => this.#integrate(spare))
      .catch((error: unknown) => {
        if (codeOf(error) === 'interrupted') this.isDue = true;
        else if (!signal.aborted) log.error({ err: error }, 'Cannot stack the passed tasks');
      })
      .finally(() => {
        this.working = undefined;
        this.#parts.onFinished();
      });
  }

  /** Notices that the user has moved a branch, or deleted a task's. */
  async watchBranches(): Promise<void> {
    const stacks = [...readStacks(this.#parts.home).values()];
    const repos = [...new Set(stacks.map(({ repo }) => repo))];
    const listed = await Promise.all(repos.map((cwd) => listBranches({ cwd }).catch(() => '')));
    const branches = digest([listed, this.#parts.live.config]);
    if (branches === this.#branches) return;
    this.#branches = branches;
    this.isDue = true;
    this.#parts.onFinished();
  }

  async #integrate(signal: AbortSignal): Promise<void> {
    const { home, log, live } = this.#parts;
    // Another agent that holds the claim sees the same tasks.
    const claim = await tryClaim(stacksPath(home, 'claims'));
    if (!claim) return;
    try {
      const { integrate } = await import('../../delivery/integration/integrate.ts');
      const context = { home, config: live.config, sandbox: live.sandbox, signal, say: (): void => {} };
      for (const stack of await integrate(context)) log.info(describeStack(stack));
    } catch (error) {
      throw signal.aborted ? signal.reason : error;
    } finally {
      claim.release();
    }
  }
}

function describeStack({ repo, branch, tasks }: StackFile): string {
  const counts = [...Map.groupBy(tasks, ({ state }) => state)].map(([state, alike]) => `${alike.length} ${state}`);
  return `The stack on ${branch} in ${repo}: ${counts.join(', ') || 'empty'}`;
}
