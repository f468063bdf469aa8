import { join } from 'node:path';
import { hasPrivateLoopback } from '../../sandbox/codex/sandbox.ts';
import { withClaim } from '../../system/claim.ts';
import type { Workspace } from '../workspace.ts';

/**
 * Runs a gate. Where it shares the machine's loopback and is likely to listen there, a repository's gates take turns:
 * two suites on one fixed port would fail, or test each other's server.
 */
export function inTurn<T>(workspace: Workspace, run: () => Promise<T>): Promise<T> {
  const { repo, supervisor } = workspace;
  return mayClashOnPorts(workspace) ? withClaim(join(repo.pool, 'loopback'), supervisor.signal, run) : run();
}

export function mayClashOnPorts(workspace: Workspace): boolean {
  const { settings } = workspace;
  const mayListen = settings.network === true || settings.services.some((service) => typeof service !== 'string');
  return mayListen && !hasPrivateLoopback(workspace.describeAccess('gate'));
}
