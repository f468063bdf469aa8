import type { CommandContext } from '../gates/standalone.ts';
import { resolve } from '../git/repo.ts';
import type { Landing, LandReport, LandResult } from '../protocol/landing.ts';
import { commandLine } from '../store/home.ts';
import { groupBy } from '../system/collections.ts';
import { Fault } from '../system/errors.ts';
import { askForBranch, type Candidate, isSuccess, readCandidate, type Target } from './candidate.ts';
import { recordLanding, recordMisfits, recordPreview, recordTarget } from './landed/record.ts';
import { moveBranch } from './move.ts';
import { followRenames, refuseIfChanged, type Seen } from './targets.ts';
import type { Recall } from './trial.ts';

/** Tries passed tasks together on the tips of their branches and, unless `preview`, fast-forwards to the green set. */
export async function landTasks(
  context: CommandContext,
  folders: readonly string[],
  options: Seen & {
    preview: boolean;
    recall: Recall;
    target?: Target;
    onLanding: (landing: Landing) => void;
  },
): Promise<LandReport> {
  const { home, config } = context;
  const read = [...new Set(folders)]
    .map((folder) => readCandidate(home, config, folder, context.signal, options.target))
    .map((it) => ('result' in it || options.preview ? it : refuseIfChanged(context, it, options)));
  const others = read.filter((it) => 'result' in it);
  const branches = groupBy(
    await followRenames(read.filter((it) => 'repo' in it)),
    ({ repo, branch }) => `${repo.gitDir} ${branch}`,
  );
  for (const { task_id, detail } of others) context.say(`Leaving out ${task_id}. ${detail}`);
  const landings: Landing[] = [];
  const add = (landing: Landing): void => {
    landings.push(landing);
    options.onLanding(landing);
  };
  for (const [, candidates] of [...branches].toSorted(([a], [b]) => (a < b ? -1 : 1))) {
    add(await landOnBranch(context, candidates, options));
  }
  if (others.length > 0) add({ repo: null, branch: null, from: null, to: null, moved: false, tasks: others });
  const complete = landings.every(({ tasks }) => tasks.every(isSuccess));
  return { preview: options.preview, complete, landings };
}

async function landOnBranch(
  context: CommandContext,
  given: [Candidate, ...Candidate[]],
  { preview, recall }: { preview: boolean; recall: Recall },
): Promise<Landing> {
  const { home } = context;
  const [{ repo, branch }] = given;
  const all = (list: Candidate[], result: LandResult['result'], detail: string): LandResult[] =>
    list.map(({ id, commit }) => ({
      task_id: id,
      result,
      detail,
      with: [],
      ...((result === 'green' || result === 'landed') && { commit }),
    }));
  const tip = await resolve(repo.store, `refs/heads/${branch}`);
  const untouched = { repo: repo.root, branch, from: tip ?? null, to: null, moved: false };
  if (!tip) {
    const tasks = given.map(({ id }) => askForBranch(home, id, `There is no branch ${branch}`));
    return { ...untouched, tasks };
  }

  try {
    const { merged, unfit, stack, leftOut, from, to, moved, obstacle } = await moveBranch(context, given, {
      preview,
      recall,
    });
    const present = [...merged, ...stack.present];
    const misfits = given.filter(({ id }) => leftOut.some(({ task_id }) => task_id === id));
    recordTarget(home, preview ? misfits.filter(({ base }) => !base.branch) : misfits);
    if (preview) recordPreview(home, stack.applied);
    else await recordLanding(home, from, [...present, ...(moved ? stack.applied : [])]);
    const tasks = [
      ...all(stack.applied, obstacle ? 'held' : moved ? 'landed' : 'green', obstacle ?? ''),
      ...all(present, 'already', `${branch} has its change`),
      ...unfit,
      // A task that only lacks one that was not named is as good as ever.
      ...leftOut.map((outcome) =>
        outcome.result !== 'held' && outcome.with.every((other) => given.some(({ id }) => id === other))
          ? { ...outcome, redo: commandLine(home, 'redo', outcome.task_id) }
          : outcome,
      ),
    ];
    recordMisfits(home, given, tasks, moved ? to : from);
    return { ...untouched, from, to, moved, tasks };
  } catch (error) {
    // One repository's trouble does not hold up the others.
    if (!(error instanceof Fault) || context.signal.aborted) throw error;
    return { ...untouched, tasks: all(given, 'held', `${error.message} ${error.cure ?? ''}`.trim()) };
  }
}
