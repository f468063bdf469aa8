import { git } from '../../git/git.ts';
import { applyChange } from '../../git/merge.ts';
import { fetchBranch, findRemoteTip, pushBranch } from '../../git/remote.ts';
import { commitTree, isAncestor, treeOf } from '../../git/repo.ts';
import { baseOf, headOf } from '../../protocol/state.ts';
import { commandLine } from '../../store/home.ts';
import type { Push } from '../../store/tasks/pull-requests.ts';
import { Fault } from '../../system/errors.ts';
import { someOf } from '../../system/text.ts';
import type { Forge } from '../forges/forge.ts';
import { signCommits } from '../sign.ts';
import { withoutCommands } from './body.ts';
import type { Branch } from './target.ts';
import { readRedactor, save, type Watched } from './watched.ts';

/**
 * Makes the branch on the remote hold the task's last PASS, and differ from its target by nothing else of intray's.
 * Ends the task, and returns nothing, if the target has all of the work.
 */
export async function updateBranch(
  watched: Watched,
  forge: Forge,
  target: Branch,
): Promise<(Push & { head: string }) | undefined> {
  const { repo, remote, record } = watched;
  const tip = await readTip(watched);
  const last = record.pushes.at(-1);
  const head = (last && record.head) || (await chooseName(watched, forge));
  const targetTip = await fetchBranch(repo, remote, target.branch);
  if (!targetTip) {
    throw new Fault('base_not_found', `${remote} no longer has the branch ${target.branch}`, 'Put it back.');
  }
  const push = last
    ? await restack(watched, await addFollowUp(watched, { ...last, commit: tip ?? last.commit }), targetTip)
    : await firstCommit(watched, target, targetTip);
  if (push.commit === push.onto && !last) {
    // To the tasks that are built on it, that is as good as a merge.
    save(watched, { pushes: [push], state: 'merged', ended_after: watched.state.lead.replies.length });
    return undefined;
  }
  if (push.commit !== tip) {
    save(watched, { head, pushing: push });
    await pushBranch(repo, remote, head, { commit: push.commit, expected: last && tip });
  }
  const isNews = push.commit !== last?.commit || push.passed !== last.passed;
  if (isNews) save(watched, { pushes: [...record.pushes, push], pushing: undefined });
  return { ...push, head };
}

/** Fetches the branch, and notes whether an interrupted push arrived, and whether someone else has pushed. */
async function readTip(watched: Watched): Promise<string | undefined> {
  const { repo, remote, record } = watched;
  const { head, pushing } = record;
  const tip = head ? await fetchBranch(repo, remote, head) : undefined;
  if (!tip) return undefined;
  if (pushing && (await isAncestor(repo, pushing.commit, tip))) {
    save(watched, { pushes: [...record.pushes, pushing], pushing: undefined });
  }
  const last = record.pushes.at(-1);
  if (last && last.commit !== tip) save(watched, { is_shared: true });
  return tip;
}

/** A name that nobody has used: a teammate's intray may have a task with the same id. */
async function chooseName({ repo, remote, folder }: Watched, forge: Forge): Promise<string> {
  for (let number = 1; ; number++) {
    const name = number === 1 ? `intray/${folder}` : `intray/${folder}-${number}`;
    if (!(await findRemoteTip(repo, remote, name)) && (await forge.findPullRequests(name)).length === 0) return name;
  }
}

/** The commit stands on one that the remote has, so that no unpushed work of the user's goes with it. */
async function firstCommit(watched: Watched, { parent }: Branch, targetTip: string): Promise<Push> {
  const { repo, record, state } = watched;
  const passed = headOf(state);
  const before = record.merged_before ?? baseOf(state).commit;
  const from = record.merged_before ? ((await findMovedBase(watched, before)) ?? before) : before;
  const start = parent?.start ?? from;
  const onto = (await isAncestor(repo, start, targetTip)) ? start : targetTip;
  const atTip = await tryApplying(watched, from, passed, targetTip);
  if (!('conflicts' in atTip) && atTip.tree === (await treeOf(repo, targetTip))) {
    return { passed, onto: targetTip, commit: targetTip };
  }
  const tree = await applyOnto(watched, from, passed, onto);
  return { passed, onto, commit: await commitLike(watched, passed, tree, [onto]) };
}

/** A later PASS is a commit on top, so that reviewers see what changed and the commits of others stay. */
async function addFollowUp(watched: Watched, last: Push): Promise<Push> {
  const { repo, state } = watched;
  const passed = headOf(state);
  if (state.state !== 'done' || passed === last.passed) return last;
  const moved = await findMovedBase(watched, last.passed);
  const tree = await applyOnto(watched, last.passed, passed, last.commit);
  // Without the merge, the target's own changes would show in the diff.
  if (moved && !(await isAncestor(repo, moved, last.commit))) {
    return { passed, onto: moved, commit: await commitLike(watched, passed, tree, [last.commit, moved]) };
  }
  const isSame = tree === (await treeOf(repo, last.commit));
  return { ...last, passed, commit: isSame ? last.commit : await commitLike(watched, passed, tree, [last.commit]) };
}

/** The commit that the work was rebased on, or merged with, by hand since `before`. The remote must have it. */
async function findMovedBase({ repo, remote, state }: Watched, before: string): Promise<string | undefined> {
  const { commit, branch } = baseOf(state);
  if (!branch || (await isAncestor(repo, commit, before))) return undefined;
  const tip = await fetchBranch(repo, remote, branch);
  if (tip && (await isAncestor(repo, commit, tip))) return commit;
  throw new Fault(
    'git_failed',
    `The work now stands on commits of your ${branch} that ${remote} lacks, so it was not pushed`,
    `Get those onto ${remote}, or in the task's checkout run: git rebase --onto ${remote}/${branch} ${commit}`,
  );
}

/** After a squash or a rebase the target lacks the commit under the work, and the diff would show that commit again. */
async function restack(watched: Watched, push: Push, targetTip: string): Promise<Push> {
  const { repo, record } = watched;
  const { passed, commit, onto } = push;
  if (await isAncestor(repo, onto, targetTip)) return push;
  const isDoneByHand = !(await isAncestor(repo, onto, commit)) || (await isAncestor(repo, targetTip, commit));
  if (isDoneByHand) return { ...push, onto: await git(repo.store, ['merge-base', commit, targetTip]) };
  const tree = await applyOnto(watched, onto, commit, targetTip);
  const parents = record.is_shared ? [commit, targetTip] : [targetTip];
  return { passed, onto: targetTip, commit: await commitLike(watched, passed, tree, parents) };
}

/** The tree of `onto` with what changed between two commits. */
async function applyOnto(watched: Watched, from: string, to: string, onto: string): Promise<string> {
  const { home, record, state } = watched;
  const merged = await tryApplying(watched, from, to, onto);
  if (!('conflicts' in merged)) return merged.tree;
  const redo = commandLine(home, 'redo', state.task_id);
  throw new Fault(
    'git_failed',
    `The work conflicts with what others have pushed, in ${someOf(merged.conflicts)}, so it was not pushed`,
    record.url
      ? `Bring ${record.head} up to date by hand from ${state.work.branch?.name}, or close the pull request and run: ${redo}`
      : `Run: ${redo}`,
  );
}

function tryApplying({ repo, state }: Watched, from: string, to: string, onto: string): ReturnType<typeof applyChange> {
  return applyChange(repo, from, to, onto, baseOf(state).trusted);
}

/** A commit with the message of the one that passed, signed if the user signs. */
async function commitLike(watched: Watched, passed: string, tree: string, parents: string[]): Promise<string> {
  const { repo } = watched;
  const message = await git(repo.store, ['log', '-1', '--no-show-signature', '--format=%B', passed]);
  const commit = await commitTree(repo, tree, parents, withoutCommands(readRedactor(watched)(message.trim())));
  return signCommits(repo, parents, commit);
}
