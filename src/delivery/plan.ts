import type { CommandContext } from '../gates/standalone.ts';
import type { LandResult } from '../protocol/landing.ts';
import { commitOf } from '../protocol/state.ts';
import { readState } from '../store/tasks/records.ts';
import { bisect } from './bisect.ts';
import { type Candidate, hasCommits, inLandingOrder, isDiscarded, readCandidate } from './candidate.ts';
import { withResolutions } from './integration/resolutions.ts';
import { type Stack, Stacker } from './stack.ts';
import type { Recall, Trial } from './trial.ts';

/** What landing some tasks on a tip would come to. */
export interface Plan {
  /** Those that were tried, each with its resolution if it has one. */
  candidates: Candidate[];
  /** Those that the user has merged by hand. */
  merged: Candidate[];
  unfit: LandResult[];
  stack: Stack;
  trial: Trial;
  /** Those that do not fit the stack. */
  leftOut: LandResult[];
  /** Says so if a gate fails on the branch itself, so that the stack cannot be judged. */
  redOnTip: string | undefined;
}

/** Finds the tasks that are green together on `tip`. `land` and the agent's integration share this, so they agree. */
export async function planLanding(
  context: CommandContext,
  given: [Candidate, ...Candidate[]],
  tip: string,
  recall: Recall,
): Promise<Plan> {
  const [{ repo, branch }] = given;
  const stacker = new Stacker(repo, tip);
  const { merged, candidates: unmerged } = await withoutMerged(context, stacker, given);
  const { unfit, candidates: fit } = await withoutDiscarded(unmerged);
  const candidates = inLandingOrder(await withResolutions(context.home, fit, tip));
  const { stack, trial, leftOut } = await bisect(context, stacker, candidates, recall);
  const redOnTip =
    trial.redOnTip && `The ${trial.redOnTip.name} gate fails on ${branch} itself (${trial.redOnTip.log})`;
  return { candidates, merged, unfit, stack, trial, leftOut, redOnTip };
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
export async function withoutDiscarded(given: Candidate[]): Promise<{ unfit: LandResult[]; candidates: Candidate[] }> {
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
