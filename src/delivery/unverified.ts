import type { CommandContext } from '../gates/standalone.ts';
import { findHandMade, findStranded } from '../git/history/hand-made.ts';
import { resolveAll } from '../git/history/history.ts';
import type { Repo } from '../git/repo.ts';
import type { LandResult } from '../protocol/landing.ts';
import { commitOf, type State } from '../protocol/state.ts';
import { commandLine, type Home } from '../store/home.ts';
import { readState, requireTask } from '../store/tasks/records.ts';
import { shellQuote } from '../system/text.ts';
import type { Candidate } from './candidate.ts';

/** Refuses the tasks of one repository whose branches, or whose resolutions' branches, hold unverified commits. */
export async function refuseUnverified({ home }: CommandContext, candidates: Candidate[]): Promise<LandResult[]> {
  const tasks = candidates.flatMap(({ id, repo, folder, resolution }) =>
    [folder, ...(resolution ? [requireTask(home, resolution.id)] : [])].map((own) => ({
      id,
      repo,
      state: readState(home, own),
    })),
  );
  const refOf = ({ work }: State): string => `refs/heads/${work.branch?.name}`;
  const tips =
    tasks[0] &&
    (await resolveAll(
      tasks[0].repo.store,
      tasks.map(({ state }) => refOf(state)),
    ));
  const refusals: LandResult[] = [];
  for (const { id, repo, state } of tasks) {
    const hasMoved = tips?.get(refOf(state)) !== commitOf(state);
    const detail = (hasMoved && (await describeHandMade(home, repo, state))) || (await describeStranded(repo, state));
    if (detail) refusals.push({ task_id: id, result: 'unfit', detail, with: [] });
  }
  return refusals;
}

async function describeHandMade(home: Home, repo: Repo, state: State): Promise<string | undefined> {
  const retry = commandLine(home, 'retry', state.task_id);
  return (
    (await findHandMade(repo, state)) &&
    `${state.work.branch?.name} has commits made by hand that are not verified yet. Run: ${retry}`
  );
}

async function describeStranded(repo: Repo, state: State): Promise<string | undefined> {
  const stranded = await findStranded(repo, state);
  return (
    stranded &&
    `${stranded} has commits made by hand that ${state.work.branch?.name} lacks. Merge them into it and retry, or set them ` +
      `aside with: git branch -m ${shellQuote(stranded)} ${shellQuote(`kept/${stranded}`)}`
  );
}
