import type { CommandContext } from '../gates/standalone.ts';
import { resolveAll } from '../git/history/history.ts';
import { isAncestor } from '../git/repo.ts';
import type { LandResult } from '../protocol/landing.ts';
import type { Home } from '../store/home.ts';
import { gatesOf } from '../task/contract.ts';
import { readStandings } from '../workspace/start/landed.ts';
import { bisect } from './bisect.ts';
import { type Candidate, inLandingOrder } from './candidate.ts';
import { withResolutions } from './integration/resolutions.ts';
import { dependenciesOf, findNeeds } from './needs.ts';
import { type Stack, Stacker } from './stack.ts';
import type { Recall, Trial } from './trial.ts';
import { refuseUnverified } from './unverified.ts';

/** What landing some tasks on a tip would come to. */
export interface Plan {
  /** Those that were tried, each with its resolution if it has one. */
  candidates: Candidate[];
  /** Those that the branch has already. */
  merged: Candidate[];
  unfit: LandResult[];
  /** The ids of the unfit tasks that only wait for commits made by hand to be verified. */
  unverified: string[];
  stack: Stack;
  trial: Trial;
  /** Those that do not fit the stack. */
  leftOut: LandResult[];
  /** Says so if a gate fails on the branch itself, so that the stack cannot be judged. */
  redOnTip: string | undefined;
}

type Tried = Pick<Plan, 'candidates' | 'stack' | 'trial' | 'leftOut'>;

/** Finds the tasks that are green together on `tip`. `land` and the agent's integration share this, so they agree. */
export async function planLanding(
  context: CommandContext,
  given: [Candidate, ...Candidate[]],
  tip: string,
  recall: Recall,
): Promise<Plan> {
  const [{ repo, branch }] = given;
  const unverified = await refuseUnverified(context, given);
  const isVerified = ({ id }: Candidate): boolean => !unverified.some(({ task_id }) => task_id === id);
  const { merged, candidates: unmerged } = await withoutMerged(context.home, given, tip);
  const { unfit, candidates: fit } = await withoutDiscarded(unmerged.filter(isVerified));
  const resolved = await withResolutions(context.home, fit, tip);
  unverified.push(
    ...(await refuseUnverified(
      context,
      resolved.filter(({ resolution }) => resolution),
    )),
  );
  const stacker = await Stacker.on(repo, tip);
  const tryOut = async (list: Candidate[]): Promise<Tried> => {
    const candidates = inLandingOrder(list);
    return { candidates, ...(await bisect(context, stacker, candidates, recall)) };
  };
  const { candidates, stack, trial, leftOut } = await withoutOutdated(
    await tryOut(resolved.filter(isVerified)),
    fit,
    tryOut,
  );
  const redOnTip =
    trial.redOnTip && `The ${trial.redOnTip.name} gate fails on ${branch} itself (${trial.redOnTip.log})`;
  return {
    candidates,
    merged: merged.filter(isVerified),
    unfit: [...unverified, ...unfit],
    unverified: unverified.map(({ task_id }) => task_id),
    stack,
    trial,
    leftOut,
    redOnTip,
  };
}

/** The branch may have lost what a resolution was fitted to, as by a revert. Then the task's own change fits again. */
async function withoutOutdated(
  first: Tried,
  originals: Candidate[],
  tryOut: (list: Candidate[]) => Promise<Tried>,
): Promise<Tried> {
  let best = first;
  for (const original of originals) {
    const index = best.candidates.findIndex(({ id, resolution }) => id === original.id && resolution);
    const clashes = best.leftOut.some(({ task_id, result }) => task_id === original.id && result !== 'needs');
    if (index < 0 || !clashes) continue;
    const tried = await tryOut(best.candidates.with(index, original));
    if (tried.leftOut.length < best.leftOut.length) best = tried;
  }
  return best;
}

/** Asks git what the tip has of each task and of what it is built on, and sets aside those that have nothing left. */
async function withoutMerged(
  home: Home,
  given: [Candidate, ...Candidate[]],
  tip: string,
): Promise<{ merged: Candidate[]; candidates: Candidate[] }> {
  const tasks = given.map((candidate) => ({ candidate, dependencies: dependenciesOf(home, candidate.base) }));
  const states = new Map([
    ...tasks.flatMap(({ dependencies }) => dependencies.flatMap((dependency) => [...dependency.states])),
    ...given.map(({ folder, state }) => [folder, state] as const),
  ]);
  const standings = await readStandings(home, given[0].repo, tip, states);
  const all = tasks.map(({ candidate, dependencies }): Candidate => {
    const { folder, gates, settings, base } = candidate;
    const standing = standings.get(folder);
    // Its gates were chosen for its difference from the base, which leaves out whatever a follow-up puts back.
    const more = standing?.landed ? gatesOf(settings, base) : [];
    return { ...candidate, ...standing, gates: [...gates, ...more], needs: findNeeds(dependencies, standings) };
  });
  const isMerged = ({ commit, landed, arrivedAs, isNamed }: Candidate): boolean =>
    landed === commit || (arrivedAs !== undefined && !isNamed);
  return { merged: all.filter(isMerged), candidates: all.filter((candidate) => !isMerged(candidate)) };
}

/** The overview is no guard here: a task may be named, and git may have failed to answer for it. */
export async function withoutDiscarded(given: Candidate[]): Promise<{ unfit: LandResult[]; candidates: Candidate[] }> {
  const unfit: LandResult[] = [];
  const candidates: Candidate[] = [];
  const names = given.flatMap(({ commit, source }) => [commit, `refs/heads/${source}`]);
  const known = given[0] && (await resolveAll(given[0].repo.store, names));
  for (const candidate of given) {
    const { id, repo, source, commit } = candidate;
    const refuse = (detail: string): void => void unfit.push({ task_id: id, result: 'unfit', detail, with: [] });
    const head = source === undefined ? commit : known?.get(`refs/heads/${source}`);
    if (!known?.has(commit)) {
      refuse(`Its commit is not in ${repo.root}. Its patch is kept, and \`intray diff\` prints it`);
    } else if (head !== commit && !(head && (await isAncestor(repo, commit, head)))) {
      refuse(`Its branch was deleted or reset. To land it after all, first run: git branch -f ${source} ${commit}`);
    } else candidates.push(candidate);
  }
  return { unfit, candidates };
}
