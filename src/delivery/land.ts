import type { CommandContext } from '../gates/standalone.ts';
import { resolve } from '../git/repo.ts';
import type { Landing, LandReport, LandResult } from '../protocol/landing.ts';
import { commitOf } from '../protocol/state.ts';
import { commandLine } from '../store/home.ts';
import { settle } from '../store/indexes/rows.ts';
import { readState } from '../store/tasks/records.ts';
import { groupBy } from '../system/collections.ts';
import { Fault } from '../system/errors.ts';
import { advance } from './advance.ts';
import { bisect } from './bisect.ts';
import { type Candidate, hasCommits, inLandingOrder, isDiscarded, isSuccess, readCandidate } from './candidate.ts';
import { Stacker } from './stack.ts';

/** Tries passed tasks together on the tips of their branches and, unless `preview`, fast-forwards to the green set. */
export async function landTasks(
  context: CommandContext,
  folders: readonly string[],
  { preview }: { preview: boolean },
): Promise<LandReport> {
  const { home, config } = context;
  const read = [...new Set(folders)].map((folder) => readCandidate(home, config, folder, context.signal));
  const others = read.filter((it) => 'result' in it);
  const branches = groupBy(
    read.filter((it) => 'repo' in it),
    ({ repo, branch }) => `${repo.gitDir} ${branch}`,
  );
  for (const { task_id, detail } of others) context.say(`Leaving out ${task_id}. ${detail}`);
  const landings: Landing[] = [];
  for (const [, candidates] of [...branches].toSorted(([a], [b]) => (a < b ? -1 : 1))) {
    landings.push(await landOnBranch(context, candidates, preview));
  }
  if (others.length > 0) landings.push({ repo: null, branch: null, from: null, to: null, moved: false, tasks: others });
  const complete = landings.every(({ tasks }) => tasks.every(isSuccess));
  return { preview, complete, landings };
}

async function landOnBranch(
  context: CommandContext,
  given: [Candidate, ...Candidate[]],
  preview: boolean,
): Promise<Landing> {
  const { home } = context;
  const [{ repo, branch }] = given;
  const all = (list: Candidate[], result: LandResult['result'], detail: string): LandResult[] =>
    list.map(({ id }) => ({ task_id: id, result, detail, with: [] }));
  const tip = await resolve(repo.store, `refs/heads/${branch}`);
  const untouched = { repo: repo.root, branch, from: tip ?? null, to: null, moved: false };
  if (!tip) return { ...untouched, tasks: all(given, 'unfit', `There is no branch ${branch} any more`) };

  try {
    const stacker = new Stacker(repo, tip);
    const { merged, candidates: unmerged } = await withoutMerged(context, stacker, given);
    const { unfit, candidates } = await withoutDiscarded(unmerged);
    const { stack, trial, leftOut } = await bisect(context, stacker, inLandingOrder(candidates));
    const redOnTip =
      trial.redOnTip && `The ${trial.redOnTip.name} gate fails on ${branch} itself (${trial.redOnTip.log})`;
    context.signal.throwIfAborted();
    const isMoving = !preview && !redOnTip && stack.applied.length > 0;
    const obstacle = isMoving
      ? ((await findDiscardedSince(stack.applied)) ?? (await advance(repo, branch, tip, trial.commit)))
      : redOnTip;
    const moved = isMoving && !obstacle;
    const present = [...merged, ...stack.present];
    for (const { folder, commit } of preview ? [] : [...present, ...(moved ? stack.applied : [])]) {
      settle(home, folder, commit, 'landed');
    }
    const tasks = [
      ...all(stack.applied, obstacle ? 'held' : moved ? 'landed' : 'green', obstacle ?? ''),
      ...all(present, 'already', `${branch} has its change`),
      ...unfit,
      // A task that only lacks one that was not named is as good as ever.
      ...leftOut.map((outcome) =>
        outcome.with.every((other) => given.some(({ id }) => id === other))
          ? { ...outcome, redo: commandLine(home, 'redo', outcome.task_id) }
          : outcome,
      ),
    ];
    return { ...untouched, to: trial.commit, moved, tasks };
  } catch (error) {
    // One repository's trouble does not hold up the others.
    if (!(error instanceof Fault) || context.signal.aborted) throw error;
    return { ...untouched, tasks: all(given, 'held', `${error.message} ${error.cure ?? ''}`.trim()) };
  }
}

/** Sets aside what the user has merged by hand, whether it is a candidate or what one is built on. */
async function withoutMerged(
  context: CommandContext,
  stacker: Stacker,
  given: Candidate[],
): Promise<{ merged: Candidate[]; candidates: Candidate[] }> {
  const done = new Set<string>();
  for (const folder of new Set(given.flatMap((candidate) => [candidate.folder, ...candidate.needs]))) {
    if (await isMerged(context, stacker, folder)) done.add(folder);
  }
  const candidates = given
    .filter(({ folder }) => !done.has(folder))
    .map((candidate) => ({ ...candidate, needs: candidate.needs.filter((need) => !done.has(need)) }));
  return { merged: given.filter(({ folder }) => done.has(folder)), candidates };
}

async function isMerged({ home, config, signal }: CommandContext, stacker: Stacker, folder: string): Promise<boolean> {
  const commit = commitOf(readState(home, folder));
  if (commit && (await stacker.isInTip(commit))) return true;
  // A branch is also deleted after a squash merge, which only the content shows.
  const task = readCandidate(home, config, folder, signal);
  if ('result' in task || !(await isDiscarded(task)) || !(await hasCommits(task))) return false;
  return (await stacker.stack([{ ...task, needs: [] }])).present.length > 0;
}

/** The overview is no guard here: a task may be named, and git may have failed to answer for it. */
async function withoutDiscarded(given: Candidate[]): Promise<{ unfit: LandResult[]; candidates: Candidate[] }> {
  const unfit: LandResult[] = [];
  const candidates: Candidate[] = [];
  for (const candidate of given) {
    const { id, source, commit } = candidate;
    const refuse = (detail: string): void => void unfit.push({ task_id: id, result: 'unfit', detail, with: [] });
    if (!(await hasCommits(candidate))) refuse('A commit of it is no longer in the repository');
    else if (await isDiscarded(candidate)) {
      refuse(`Its branch was deleted or reset. To land it after all, first run: git branch -f ${source} ${commit}`);
    } else candidates.push(candidate);
  }
  return { unfit, candidates };
}

/** Gates can run for long enough that the user changes their mind. */
async function findDiscardedSince(applied: Candidate[]): Promise<string | undefined> {
  const [first] = (await withoutDiscarded(applied)).unfit;
  return first && `The branch of ${first.task_id} was deleted or reset while the gates ran. Land again.`;
}
