import { ForgeError } from '../delivery/forges/forge.ts';
import { openForge } from '../delivery/forges/index.ts';
import { TOKEN_CURE } from '../delivery/pull-requests/round.ts';
import type { CommandContext } from '../gates/standalone.ts';
import { rehearsePush, RemoteOutage } from '../git/remote.ts';
import { deliveryOf } from '../protocol/settings.ts';
import { locate } from '../store/intake/locate.ts';
import { repoAt } from '../workspace/open-repo.ts';
import { type Check, checking, failure, ok, warning } from './check.ts';

/** Tries the token and git's login for each repository that the config delivers by pull request. */
export async function checkForges(context: CommandContext): Promise<Check[]> {
  const checks: Check[] = [];
  for (const [path, { deliver }] of Object.entries(context.config.repos)) {
    if (deliver === 'pull_request') checks.push(...(await checking('forge', () => checkForge(context, path))));
  }
  return checks;
}

async function checkForge({ config, signal }: CommandContext, path: string): Promise<Check> {
  const { remote } = deliveryOf(path, config);
  try {
    await (await openForge(path, config, signal)).findPullRequests('intray/doctor');
    await rehearsePush(repoAt(await locate(path), config.workspaces_dir, signal), remote);
    return ok('forge', `The token reads the pull requests of ${path}, and git may push to ${remote}`);
  } catch (error) {
    if (!(error instanceof ForgeError || error instanceof RemoteOutage)) throw error;
    return error instanceof ForgeError && error.retryAt === undefined
      ? failure('forge', error.message, TOKEN_CURE)
      : warning('forge', error.message, 'Tasks and their pull requests wait until it answers.');
  }
}
