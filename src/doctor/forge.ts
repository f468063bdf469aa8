import { ForgeError } from '../delivery/forges/forge.ts';
import { openForge } from '../delivery/forges/index.ts';
import { TOKEN_CURE } from '../delivery/pull-requests/round.ts';
import type { CommandContext } from '../gates/standalone.ts';
import { rehearsePush, RemoteOutage } from '../git/remote.ts';
import { deliveryOf } from '../protocol/settings.ts';
import type { Location } from '../protocol/task.ts';
import { locate } from '../store/intake/locate.ts';
import { statOf } from '../system/files.ts';
import { repoAt } from '../workspace/open-repo.ts';
import { type Check, checking, failure, ok, warning } from './check.ts';

/** Tries the token and git's login for each repository that is delivered by pull request. `folders` are the tasks'. */
export async function checkForges(context: CommandContext, folders: readonly string[]): Promise<Check[]> {
  const { config } = context;
  const checks: Check[] = [];
  const seen = new Set<string>();
  for (const path of new Set([...Object.keys(config.repos), ...folders])) {
    if (deliveryOf(path, config).deliver !== 'pull_request' || !statOf(path)) continue;
    const found = await checking('forge', async () => {
      const location = await locate(path);
      // An entry of the config may be a folder of many repositories.
      if (!location.git_dir || seen.has(location.root)) return [];
      seen.add(location.root);
      return checkForge(context, path, location);
    });
    checks.push(...found);
  }
  return checks;
}

async function checkForge({ config, signal }: CommandContext, path: string, location: Location): Promise<Check> {
  const { remote } = deliveryOf(path, config);
  try {
    await (await openForge(path, config, signal)).findPullRequests('intray/doctor');
    await rehearsePush(repoAt(location, config.workspaces_dir, signal), remote);
    return ok('forge', `The token reads the pull requests of ${path}, and git may push to ${remote}`);
  } catch (error) {
    if (!(error instanceof ForgeError || error instanceof RemoteOutage)) throw error;
    return error instanceof ForgeError && error.retryAt === undefined
      ? failure('forge', error.message, TOKEN_CURE)
      : warning('forge', error.message, 'Tasks and their pull requests wait until it answers.');
  }
}
