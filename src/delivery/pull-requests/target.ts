import type { PullRequestStatus } from '../../protocol/pull-request.ts';
import { type Base, baseOf } from '../../protocol/state.ts';
import { commandLine, type Home } from '../../store/home.ts';
import { readRow } from '../../store/indexes/rows.ts';
import { type PullRequestRecord, readPullRequest } from '../../store/tasks/pull-requests.ts';
import { findTask, readState } from '../../store/tasks/records.ts';
import { someOf } from '../../system/text.ts';
import type { Watched } from './watched.ts';

/** The branch that a pull request is to be merged into, or why it has none yet. */
export type Target = Branch | { problem: NonNullable<PullRequestStatus['problem']> };

export interface Branch {
  branch: string;
  /** The pull request that it is stacked on: the commit there that the task was built on, and the latest. */
  parent?: { folder: string; url: string; start: string | undefined; tip: string | undefined };
}

interface Parent {
  id: string;
  folder: string;
  commit: string;
  record: PullRequestRecord | undefined;
  /** The unmerged work that it was built on in turn. */
  under: Parent[];
}

/** The branch of the one unmerged task that this one was built on, or else the branch that it started from. */
export function findTarget({ home, state }: Watched): Target {
  const base = baseOf(state);
  const all = unmergedUnder(home, base);
  const covered = new Set(all.flatMap(idsUnder));
  const parents = [...new Map(all.filter(({ id }) => !covered.has(id)).map((each) => [each.id, each])).values()];
  const lost = parents.find(({ record }) => !record || record.state === 'closed');
  if (lost) {
    const message = `It is built on ${lost.id}, ${lost.record ? 'whose pull request was closed' : 'which has no pull request'}`;
    const retry = commandLine(home, 'retry', lost.id, '--text "what to change"');
    return { problem: { message, cure: `The next PASS of that task opens one: ${retry}` } };
  }
  const [parent] = parents;
  if (!parent?.record) return { branch: base.branch ?? '' };
  // The parent's branch must hold all that the task was built on, or its checks would run without that.
  const held = workUnder(home, readState(home, parent.folder).work.base).add(parent.id);
  if (parents.length > 1 || [...workUnder(home, base)].some((id) => !held.has(id))) {
    return { problem: { message: `It waits for the merge of ${someOf(parents.map(({ id }) => id))}` } };
  }
  const { head, url, pushes } = parent.record;
  if (!head || !url) return { problem: { message: `It waits for the pull request of ${parent.id}` } };
  const start = pushes.findLast(({ passed }) => passed === parent.commit)?.commit;
  return { branch: head, parent: { folder: parent.folder, url, start, tip: pushes.at(-1)?.commit } };
}

/** A dependency that is merged, or changed nothing, stands for what it was built on. */
function unmergedUnder(home: Home, { dependencies }: Base): Parent[] {
  return dependencies.flatMap(({ task_id: id, commit }) => {
    const folder = findTask(home, id);
    if (!folder || readRow(home, folder).settled === 'landed') return [];
    const [{ work }, record] = [readState(home, folder), readPullRequest(home, folder)];
    const under = work.base ? unmergedUnder(home, work.base) : [];
    const mergedBefore = work.commits.slice(0, work.commits.lastIndexOf(record?.merged_before ?? '') + 1);
    const isMerged = record?.state === 'merged' || mergedBefore.includes(commit);
    return isMerged || (!record && !work.change?.files.length) ? under : [{ id, folder, commit, record, under }];
  });
}

/** The tasks whose changes a base was built on, merged or not. */
function workUnder(home: Home, base: Base | null, found = new Set<string>()): Set<string> {
  for (const { task_id: id } of [...(base?.dependencies ?? []), ...(base?.landed_dependencies ?? [])]) {
    const folder = !found.has(id) && findTask(home, id);
    if (!folder) continue;
    const { work } = readState(home, folder);
    if (work.change?.files.length) found.add(id);
    workUnder(home, work.base, found);
  }
  return found;
}

function idsUnder({ under }: Parent): string[] {
  return under.flatMap((parent) => [parent.id, ...idsUnder(parent)]);
}
