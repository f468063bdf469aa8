import { exactly } from '../../git/checkout.ts';
import { mergeCommits } from '../../git/merge.ts';
import { commitTree, isAncestor, type Repo, resolve, treeOf, userPlace } from '../../git/repo.ts';
import { snapshot } from '../../git/snapshot.ts';
import type { Settings } from '../../protocol/settings.ts';
import { Base } from '../../protocol/state.ts';
import { Location } from '../../protocol/task.ts';
import { Fault } from '../../system/errors.ts';
import { someOf } from '../../system/text.ts';
import { copyPaths } from '../copies.ts';
import { choosePinned } from '../install/pinned.ts';
import { surveyChecks } from '../survey/checks.ts';
import { surveyProject } from '../survey/project.ts';
import { type Pinned, pinRef } from './pin-ref.ts';

export type Start = Pinned & Pick<Base, 'trusted' | 'dependencies' | 'landed_dependencies' | 'resolves'>;

/** The commit that a task's `base` means right now. */
export function pinBase(repo: Repo, { head, git_dir }: Location, settings: Settings): Promise<Pinned> {
  return settings.workspace === 'in_place' || settings.base === 'working-tree'
    ? pinWorkingTree(repo, git_dir !== null, settings)
    : pinRef(repo, settings.base ?? head ?? 'HEAD');
}

/** Adds the options and the gates that are found in the starting commit. */
export async function surveyBase(repo: Repo, start: Start, settings: Settings): Promise<Base> {
  const project = await surveyProject(repo, start.commit);
  const unmet_pins = (await choosePinned(repo, start.trusted)).flatMap(({ unmet }) => unmet);
  const in_place = settings.workspace === 'in_place';
  const { detected_gates, detected, not_run } = await surveyChecks(repo, start.commit);
  return { ...start, in_place, unmet_pins, project: project.readOptions(), detected_gates, detected, not_run };
}

/** The base of a task that depends on no other, as it would be pinned and surveyed right now. */
export async function surveyPresentBase(repo: Repo, location: Location, settings: Settings): Promise<Base> {
  const pinned = await pinBase(repo, location, settings);
  return surveyBase(repo, { ...pinned, trusted: pinned.commit, dependencies: [] }, settings);
}

/** The user's folder with its uncommitted work, as a commit on top of their HEAD. */
async function pinWorkingTree(repo: Repo, hasGit: boolean, { copy, workspace }: Settings): Promise<Pinned> {
  const head = hasGit && (await resolve(userPlace(repo), 'HEAD')) ? await pinRef(repo, 'HEAD') : undefined;
  const tree = await snapshot(repo, copyPaths(repo, copy).map(exactly), { withHidden: workspace === 'in_place' });
  if (head && tree === (await treeOf(repo, head.commit))) return head;
  const commit = await commitTree(repo, tree, head ? [head.commit] : [], 'Uncommitted work, as intray found it');
  return { commit, branch: head?.branch ?? null };
}

/** Merges `rest` into `first` by the merge rules of the commit `rules`, and returns the commit that holds them all. */
export async function combine(
  repo: Repo,
  first: { name: string; commit: string },
  rest: { name: string; commit: string }[],
  rules: string,
): Promise<string> {
  let { commit } = first;
  const names = [first.name];
  for (const part of rest) {
    if (await isAncestor(repo, commit, part.commit)) commit = part.commit;
    else if (!(await isAncestor(repo, part.commit, commit))) {
      const merged = await mergeCommits(repo, commit, part.commit, rules);
      if ('conflicts' in merged) {
        const message = `${part.name} conflicts with ${names.join(', ')} in ${someOf(merged.conflicts)}`;
        throw new Fault('dependency_conflict', message, 'Depend on one of them, or redo one on top of the other.');
      }
      commit = await commitTree(repo, merged.tree, [commit, part.commit], `Merge ${part.name}`);
    }
    names.push(part.name);
  }
  return commit;
}
