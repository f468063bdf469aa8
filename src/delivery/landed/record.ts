import { readLog } from '../../git/history/history.ts';
import type { LandResult } from '../../protocol/landing.ts';
import type { Home } from '../../store/home.ts';
import { appendRow } from '../../store/indexes/ledger.ts';
import { readRow, settle } from '../../store/indexes/rows.ts';
import { removeMisfit, writeMisfit } from '../../store/queue/misfits.ts';
import { addNotes, readNotes } from '../../store/tasks/landing-notes.ts';
import { oneLine } from '../../system/text.ts';
import { type Candidate, isSuccess } from '../candidate.ts';
import { lastResolved } from '../integration/resolutions.ts';
import { noteArrivals } from './landed-rows.ts';

/** Notes which commit took each task to the branch, which was at `tip` before. Git can later check that at no cost. */
export async function recordLanding(home: Home, tip: string, tasks: Candidate[]): Promise<void> {
  const [first] = tasks;
  if (!first) return;
  const { repo, branch } = first;
  // The commits are read from the branch, since signing makes them anew.
  const added = await readLog(repo.store, [`refs/heads/${branch}`, `^${tip}`]);
  const arrivals: Record<string, string> = {};
  for (const { id, folder, commit, arrivedAs, location } of tasks) {
    const own = added.find((logged) => logged.tasks.includes(oneLine(id, 1000)));
    arrivals[commit] = own?.commit ?? arrivedAs ?? added[0]?.commit ?? tip;
    const landed_as = { ...readNotes(home, folder).landed_as, [commit]: arrivals[commit] };
    settle(home, folder, commit, 'landed', { landed_as, branch, location, previewed: undefined });
  }
  noteArrivals(home, repo.root, branch, arrivals);
}

export function recordPreview(home: Home, tasks: Candidate[]): void {
  for (const task of tasks) {
    const { folder, commit, previewed } = task;
    const previewed_resolution = lastResolved(home, task);
    if (previewed === commit && readNotes(home, folder).previewed_resolution === previewed_resolution) continue;
    addNotes(home, folder, { previewed: commit, previewed_resolution });
  }
}

/** Notes the tasks that clash, so that they do not look ready while no agent is there to find that out. */
export function recordMisfits(home: Home, tasks: Candidate[], results: LandResult[], tip: string): void {
  const outcomes = new Map(results.map((outcome) => [outcome.task_id, outcome]));
  for (const { id, folder, commit, repo, branch } of tasks) {
    const outcome = outcomes.get(id);
    if (outcome && isSuccess(outcome)) removeMisfit(home, folder);
    if (outcome?.result !== 'conflict' && outcome?.result !== 'breaks') continue;
    const { detail, files, log } = outcome;
    const place = { state: 'clash' as const, detail, with: outcome.with, files, log };
    writeMisfit(home, folder, { commit, repo: repo.root, branch, tip, place });
  }
}

/** Notes each task's resolution, so that merging its branch by hand counts as landing the task. */
export function recordResolutions(home: Home, tasks: Candidate[]): void {
  for (const { folder, commit, resolution } of tasks) {
    const resolved_as = resolution && readNotes(home, folder).resolved_as;
    if (!resolution || resolved_as?.[commit] === resolution.to) continue;
    addNotes(home, folder, { resolved_as: { ...resolved_as, [commit]: resolution.to } });
  }
}

/** Keeps the target that the user has named for tasks that did not fit it, since `redo` starts from there. */
export function recordTarget(home: Home, tasks: Candidate[]): void {
  for (const { folder, base, branch, location } of tasks) {
    const notes = readNotes(home, folder);
    if (branch === (notes.branch ?? base.branch) && location?.root === notes.location?.root) continue;
    addNotes(home, folder, { branch, location });
    appendRow(home, readRow(home, folder));
  }
}
