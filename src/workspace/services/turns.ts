import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasPrivateLoopback } from '../../sandbox/codex/sandbox.ts';
import { tryClaim } from '../../system/claim.ts';
import type { Workspace } from '../workspace.ts';

const POLL_MS = 100;

/**
 * Runs a gate. Where it shares the machine's loopback and is likely to listen there, a repository's gates take turns:
 * two suites on one fixed port would fail, or test each other's server.
 */
export async function inTurn<T>(workspace: Workspace, run: () => Promise<T>): Promise<T> {
  const { settings, repo, supervisor } = workspace;
  const mayListen = settings.network === true || settings.services.some((service) => typeof service !== 'string');
  if (!mayListen || hasPrivateLoopback(workspace.describeAccess('gate'))) return run();
  for (;;) {
    supervisor.signal.throwIfAborted();
    const claim = await tryClaim(join(repo.pool, 'loopback'));
    if (claim) return run().finally(() => claim.release());
    await sleep(POLL_MS);
  }
}
