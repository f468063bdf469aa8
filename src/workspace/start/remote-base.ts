import { fetchBranch } from '../../git/remote.ts';
import type { Repo } from '../../git/repo.ts';
import type { Config } from '../../protocol/config.ts';
import { deliveryOf, type Settings } from '../../protocol/settings.ts';
import type { Base } from '../../protocol/state.ts';
import type { AcceptedTask } from '../../protocol/task.ts';
import { Fault } from '../../system/errors.ts';

/** For work that becomes a pull request: the remote's tip of the branch that its `base` names. */
export async function pinRemoteBase(
  repo: Repo,
  task: AcceptedTask,
  { base = 'HEAD', workspace, sandbox }: Settings,
  config: Config,
): Promise<Pick<Base, 'commit' | 'branch'> | undefined> {
  const { deliver, remote } = deliveryOf(task.repo, config);
  if (deliver !== 'pull_request' || workspace === 'in_place' || base === 'working-tree') return undefined;
  const ref = base === 'HEAD' ? (task.accepted.location.head ?? base) : base;
  const prefix = ['refs/heads/', `refs/remotes/${remote}/`, `${remote}/`].find((each) => ref.startsWith(each));
  const branch = ref.slice(prefix?.length);
  const commit = await fetchBranch(repo, remote, branch);
  if (commit) return { commit, branch };
  // A task that only reads opens no pull request, so any commit will do.
  if (sandbox === 'read-only') return undefined;
  throw new Fault(
    'base_not_found',
    `base: a pull request needs a branch of ${remote} to start from, and "${branch}" is none`,
    'Push that branch and retry, or add the task again with another "base".',
  );
}
