import { commitOf, type Facts } from '../../protocol/state.ts';
import { isAncestor, type Repo, resolve } from '../repo.ts';

/**
 * The tip of the task's branch, if it holds commits made by hand that the task has not adopted: new ones, an amend or a
 * rebase. A branch that was deleted, reset to its base, or merged into its base holds none.
 */
export async function findHandMade(
  repo: Repo,
  { work }: Facts,
  branch = work.branch?.name,
): Promise<string | undefined> {
  const { base, commits } = work;
  if (!branch || !base || base.in_place) return undefined;
  const [tip, commit] = [await resolve(repo.store, `refs/heads/${branch}`), commits.at(-1)];
  if (!tip || tip === commit || (await isAncestor(repo, tip, base.commit))) return undefined;
  // An earlier commit of the task counts only where the user has taken back what was on top of it.
  const mayBeTakenBack = commit !== undefined && work.branch?.commit === commit;
  if (commits.includes(tip) && !(mayBeTakenBack && (await isAncestor(repo, tip, commit)))) return undefined;
  return base.branch && (await isAncestor(repo, tip, `refs/heads/${base.branch}`)) ? undefined : tip;
}

/** A branch that the work has left for a new name, with commits made by hand that the work lacks. */
export async function findStranded(repo: Repo, state: Facts): Promise<string | undefined> {
  const commit = commitOf(state);
  for (const branch of state.work.former_branches ?? []) {
    const tip = await findHandMade(repo, state, branch);
    if (tip && commit && !(await isAncestor(repo, tip, commit))) return branch;
  }
  return undefined;
}
