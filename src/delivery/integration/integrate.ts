import type { CommandContext } from '../../gates/standalone.ts';
import { listChanges } from '../../git/diff.ts';
import { listBranches } from '../../git/refs.ts';
import { resolve } from '../../git/repo.ts';
import type { LandResult, StackPlace } from '../../protocol/landing.ts';
import { commitOf, describeProgress, isActive, tokensUsed } from '../../protocol/state.ts';
import type { Home } from '../../store/home.ts';
import { readRow } from '../../store/indexes/rows.ts';
import { removeMisfit } from '../../store/queue/misfits.ts';
import {
  listPassed,
  readStacks,
  type StackFile,
  stackName,
  unmarkPassed,
  writeStack,
} from '../../store/queue/stacks.ts';
import { readState } from '../../store/tasks/records.ts';
import { groupBy } from '../../system/collections.ts';
import { codeOf, Fault, messageOf } from '../../system/errors.ts';
import { digest } from '../../system/text.ts';
import { type Candidate, changeOf, readCandidate } from '../candidate.ts';
import { recordLanding, recordResolutions } from '../landed/record.ts';
import { type Plan, planLanding } from '../plan.ts';
import { followRenames } from '../targets.ts';
import { cancelResolutions } from './cancel.ts';
import { type Misfit, queueResolution, whyWithheld } from './queue-resolution.ts';
import { reopenDropped } from './reopen.ts';
import { readResolutions } from './resolutions.ts';

/** For one commit of a task. A branch that keeps moving over the same lines would otherwise cost tokens without end. */
const MOST_RESOLUTIONS = 3;

/**
 * Tries each branch's passed tasks together, as `land --preview` would, and queues a resolution for each that does not
 * fit. No branch of the user's moves. Returns the stacks that were tried anew.
 */
export async function integrate(context: CommandContext): Promise<StackFile[]> {
  const { home } = context;
  for (const [name, stack] of readStacks(home)) await reopenDropped(home, name, stack);
  const known = readStacks(home);
  const groups = groupBy(await followRenames(readPassed(context)), ({ repo, branch }) => stackName(repo.root, branch));
  // An emptied stack stays, since its tip is what shows a later reset.
  for (const [name, stack] of known) {
    if (!groups.has(name) && stack.tasks.length > 0) writeStack(home, { ...stack, key: null, tasks: [] });
  }
  const tried: StackFile[] = [];
  for (const [name, candidates] of groups) {
    const stack = await integrateBranch(context, candidates, known.get(name));
    if (!stack) continue;
    writeStack(home, stack);
    tried.push(stack);
  }
  return tried;
}

function readPassed({ home, config, signal }: CommandContext): Candidate[] {
  return listPassed(home).flatMap((folder) => {
    const { state, settled } = readRow(home, folder);
    const candidate =
      state === 'done' && (!settled || settled === 'landed') && readCandidate(home, config, folder, signal);
    if (candidate && 'repo' in candidate && candidate.settings.integrate) return candidate;
    // A repository that is away may come back.
    if (!(candidate && 'result' in candidate && candidate.result === 'held')) release(home, folder);
    return [];
  });
}

/** Undefined when nothing has changed since the `known` try. */
async function integrateBranch(
  context: CommandContext,
  candidates: [Candidate, ...Candidate[]],
  known: StackFile | undefined,
): Promise<StackFile | undefined> {
  const { home, config } = context;
  const [{ repo, branch }] = candidates;
  const file = { repo: repo.root, branch, tip: null, commit: null, tried_at: new Date().toISOString(), key: null };
  try {
    const standings = candidates.map((it) => standingOf(home, it));
    const key = digest([config, await listBranches(repo.store), standings]);
    if (known?.key === key) return undefined;
    const tip = await resolve(repo.store, `refs/heads/${branch}`);
    if (!tip) throw new Fault('base_not_found', `There is no branch ${branch} any more`);
    const plan = await planLanding(context, candidates, tip, 'any');
    recordResolutions(home, plan.stack.applied);
    await recordLanding(home, tip, plan.stack.present);
    const places = await placeTasks(home, plan, tip, standings);
    for (const { id, folder, commit } of candidates) {
      if (places.get(id)?.state === 'stacked') removeMisfit(home, folder);
      if (places.has(id) || plan.unverified.includes(id)) cancelResolutions(home, folder, commit);
      else release(home, folder);
    }
    const tasks = candidates.flatMap(({ id, commit }) => {
      const place = places.get(id);
      return place ? { task_id: id, commit, ...place } : [];
    });
    return { ...file, tip, commit: plan.trial.commit, key, tasks };
  } catch (error) {
    // One repository's trouble does not hold up the others.
    if (!(error instanceof Fault) || context.signal.aborted) throw error;
    const detail = `${error.message} ${error.cure ?? ''}`.trim();
    return {
      ...file,
      tasks: candidates.map(({ id, commit }) => ({ task_id: id, commit, state: 'held', detail, with: [] })),
    };
  }
}

/** The task is no longer one to stack. */
function release(home: Home, folder: string): void {
  cancelResolutions(home, folder);
  unmarkPassed(home, folder);
}

function standingOf(home: Home, candidate: Candidate): string {
  const { resolutions } = readResolutions(home, candidate);
  return digest([
    candidate.id,
    candidate.commit,
    resolutions.map(({ state }) => isActive(state) || [state.state, commitOf(state)]),
  ]);
}

/** The place of each task that is still to land, by its id. `standings` are from before the plan was made. */
async function placeTasks(home: Home, plan: Plan, tip: string, standings: string[]): Promise<Map<string, StackPlace>> {
  const { stack, trial, leftOut, candidates, redOnTip } = plan;
  const places = new Map<string, StackPlace>();
  for (const { id, resolution } of stack.applied) {
    const partners = resolution?.with.map(({ task_id }) => task_id) ?? [];
    places.set(id, {
      state: redOnTip ? 'held' : 'stacked',
      detail: redOnTip ?? '',
      with: partners,
      resolution: resolution?.id,
    });
  }
  const misfits = leftOut.flatMap((outcome): Misfit[] => {
    const candidate = candidates.find(({ id }) => id === outcome.task_id);
    const partners = stack.applied.filter(({ id }) => outcome.with.includes(id));
    if (candidate && outcome.result !== 'needs') {
      return [{ candidate, outcome, partners, stacked: stack.applied, onto: trial.commit, tip }];
    }
    places.set(outcome.task_id, placeOf('needs', outcome));
    return [];
  });

  // Two resolutions of one file would only clash with each other, so the second waits for the first.
  const busyFiles = new Set<string>();
  const isAtWork = ({ candidate }: Misfit): number =>
    Number(readResolutions(home, candidate).resolutions.some(({ state }) => isActive(state)));
  for (const misfit of misfits.toSorted((a, b) => isAtWork(b) - isAtWork(a))) {
    const { from, to } = changeOf(misfit.candidate);
    const files = (await listChanges(misfit.candidate.repo, from, to)).map(({ path }) => path);
    const place = await placeMisfit(home, misfit, standings, { mustWait: files.some((path) => busyFiles.has(path)) });
    if (place.state === 'resolving') for (const path of files) busyFiles.add(path);
    places.set(misfit.candidate.id, place);
  }
  return places;
}

/** Queues a resolution, unless one is under way or the task has had its share. */
async function placeMisfit(
  home: Home,
  misfit: Misfit,
  standings: string[],
  { mustWait }: { mustWait: boolean },
): Promise<StackPlace> {
  const { candidate, outcome } = misfit;
  const { resolutions, nextId } = readResolutions(home, candidate);
  const last = resolutions.at(-1)?.state;
  const unresolved = (why: string): StackPlace => ({ ...placeOf('clash', outcome, why), resolution: last?.task_id });
  // One that passed while the gates ran is not in the plan. The next round stacks it.
  const isOutdated = !standings.includes(standingOf(home, candidate));
  if (last && (isActive(last) || isOutdated)) return { ...placeOf('resolving', outcome), resolution: last.task_id };
  if (last && last.state !== 'done') return unresolved(`${last.task_id} ${describeProgress(last)}`);
  if (resolutions.length >= MOST_RESOLUTIONS) return unresolved(`It has had its ${MOST_RESOLUTIONS} resolutions`);
  const limit = candidate.settings.max_tokens;
  const states = [readState(home, candidate.folder), ...resolutions.map(({ state }) => state)];
  const tokensLeft = limit && limit - states.reduce((sum, state) => sum + tokensUsed(state), 0);
  if (tokensLeft !== undefined && tokensLeft <= 0) return unresolved('Its max_tokens is used up');
  const withheld = whyWithheld(misfit);
  if (withheld) return unresolved(withheld);
  if (mustWait) return placeOf('resolving', outcome, 'Another clash in its files is resolved first');
  try {
    await queueResolution(home, nextId, misfit, tokensLeft);
  } catch (error) {
    // An attachment's copy may have been deleted, which must not hold up the rest of the stack.
    if (codeOf(error) === 'invalid_task') return unresolved(messageOf(error));
    throw error;
  }
  return { ...placeOf('resolving', outcome), resolution: nextId };
}

function placeOf(state: StackPlace['state'], outcome: LandResult, why?: string): StackPlace {
  const { detail, files, log } = outcome;
  return { state, detail: why ? `${detail}. ${why}` : detail, with: outcome.with, files, log };
}
