import type { CommandContext } from '../gates/standalone.ts';
import { listChanges } from '../git/diff.ts';
import { resolve } from '../git/repo.ts';
import type { LandResult } from '../protocol/landing.ts';
import { Fault } from '../system/errors.ts';
import { someOf } from '../system/text.ts';
import { type Candidate, changeOf } from './candidate.ts';
import { advance, isHalfLanded, recover, type Target } from './checkout/advance.ts';
import { findLocalChanges, type LocalChange } from './checkout/local-changes.ts';
import { type Plan, planLanding, withoutDiscarded } from './plan.ts';
import { signCommits } from './sign.ts';
import type { Recall } from './trial.ts';
import { refuseUnverified } from './unverified.ts';

/** How often a landing is worked out, on a branch that moves each time. */
const MOST_TRIES = 3;

/** What became of a plan. The tasks that the user's own files hold up are among its `leftOut`. */
export interface Moved extends Plan {
  from: string;
  /** The plan's commit, or the same tree with signatures. */
  to: string;
  moved: boolean;
  /** Why the stack cannot land now, with the next step. */
  obstacle: string | undefined;
}

type Candidates = [Candidate, ...Candidate[]];
type Options = { preview: boolean; recall: Recall };

/** Works out what lands on the branch's tip and, unless `preview`, moves the branch there. */
export async function moveBranch(context: CommandContext, given: Candidates, options: Options): Promise<Moved> {
  const [{ repo, branch }] = given;
  const target = { home: context.home, repo, branch };
  if (!options.preview) await recover(target);
  for (let tries = 1; ; tries++) {
    const from = await resolve(repo.store, `refs/heads/${branch}`);
    if (!from) throw new Fault('base_not_found', `There is no branch ${branch} any more.`, 'Put it back.');
    const plan = await planAroundLocalChanges(context, target, given, from, options);
    context.signal.throwIfAborted();
    const unmoved = (obstacle?: string): Moved => ({ ...plan, from, to: plan.trial.commit, moved: false, obstacle });
    if (plan.redOnTip) return unmoved(`${plan.redOnTip}. Mend that, then land again.`);
    if (options.preview || plan.stack.applied.length === 0) return unmoved();
    try {
      const to = await signCommits(repo, from, plan.trial.commit);
      const changed =
        (await refuseUnverified(context, plan.stack.applied))[0]?.detail ??
        (await findDiscardedSince(plan.stack.applied));
      if (changed) return unmoved(changed);
      if (await advance(target, from, to)) return { ...unmoved(), to, moved: true };
    } catch (error) {
      if (!(error instanceof Fault) || context.signal.aborted) throw error;
      return unmoved(`${error.message} ${error.cure ?? ''}`.trim());
    }
    if (tries === MOST_TRIES) {
      return unmoved(`${branch} moved while the gates ran, ${tries} times in a row. Land again when it is quiet.`);
    }
    context.say(`${branch} has moved, so the tasks are tried on its new tip`);
  }
}

/** Leaves out the tasks that would overwrite the user's uncommitted work, and gates the rest without them. */
async function planAroundLocalChanges(
  context: CommandContext,
  target: Target,
  given: Candidates,
  tip: string,
  options: Options,
): Promise<Plan> {
  const plan = await planLanding(context, given, tip, options.recall);
  const { stack, trial, redOnTip, unfit, leftOut } = plan;
  // A preview leaves the files of a killed landing where they are, and they are not the user's.
  if (redOnTip || stack.applied.length === 0 || (options.preview && isHalfLanded(target))) return plan;
  const local = await findLocalChanges(target.repo, target.branch, tip, trial.commit);
  if (local.length === 0) return plan;

  const held = await findHeld(stack.applied, local);
  const decided = new Set([...unfit, ...leftOut, ...held].map(({ task_id }) => task_id));
  const [first, ...others] = given.filter(({ id }) => !decided.has(id));
  if (!first) {
    const none = { stack: { ...stack, commit: tip, applied: [] }, trial: { commit: tip } };
    return { ...plan, ...none, leftOut: [...leftOut, ...held] };
  }
  const rest = await planAroundLocalChanges(context, target, [first, ...others], tip, options);
  return { ...rest, unfit: [...unfit, ...rest.unfit], leftOut: [...leftOut, ...rest.leftOut, ...held] };
}

/** The tasks that write where the user has a change, and those built on them. It is never none. */
async function findHeld(applied: Candidate[], local: LocalChange[]): Promise<LandResult[]> {
  const hold = ({ id }: Candidate, detail: string): LandResult => ({ task_id: id, result: 'held', detail, with: [] });
  const held = new Map<string, LandResult>();
  for (const candidate of applied) {
    const { from, to } = changeOf(candidate);
    const paths = new Set((await listChanges(candidate.repo, from, to)).map(({ path }) => path));
    const own = local.filter(({ blocks }) => paths.has(blocks));
    const under = candidate.needs.flatMap((need) => held.get(need)?.task_id ?? []);
    if (own.length > 0) held.set(candidate.folder, hold(candidate, describeLocal(own)));
    else if (under.length > 0) {
      held.set(candidate.folder, hold(candidate, `It is built on ${someOf(under, 3)}, and lands when that does.`));
    }
  }
  // The file is one that the branch has renamed, or a lockfile that the stack as a whole changes.
  return held.size > 0 ? [...held.values()] : applied.map((candidate) => hold(candidate, describeLocal(local)));
}

function describeLocal(local: LocalChange[]): string {
  const files = someOf([...new Set(local.map(({ file }) => file))], 5);
  return `It would overwrite your uncommitted ${files}. Commit, stash or move that, then land again.`;
}

/** Gates can run for long enough that the user changes their mind. */
async function findDiscardedSince(applied: Candidate[]): Promise<string | undefined> {
  const [first] = (await withoutDiscarded(applied)).unfit;
  return first && `The branch of ${first.task_id} was deleted or reset while the gates ran. Land again.`;
}
