import type { CommandContext } from '../gates/standalone.ts';
import { findHandMade, findStranded } from '../git/hand-made.ts';
import type { LandResult } from '../protocol/landing.ts';
import { commandLine } from '../store/home.ts';
import { readState, readTask, requireTask } from '../store/tasks/records.ts';
import { shellQuote } from '../system/text.ts';
import { repoAt } from '../workspace/open-repo.ts';
import type { Candidate } from './candidate.ts';

/** Why a passed task cannot land, if that would leave out commits made by hand. */
export async function refuseUnverified(
  { home, config, signal }: CommandContext,
  folder: string,
): Promise<LandResult | undefined> {
  const state = readState(home, folder);
  if (state.state !== 'done') return undefined;
  const { task_id, work } = state;
  const repo = repoAt(readTask(home, folder).accepted.location, config.workspaces_dir, signal);
  const refusal = (detail: string): LandResult => ({ task_id, result: 'unfit', detail, with: [] });
  if (await findHandMade(repo, state)) {
    const retry = commandLine(home, 'retry', task_id);
    return refusal(`${work.branch?.name} has commits made by hand that are not verified yet. Run: ${retry}`);
  }
  const stranded = await findStranded(repo, state);
  if (!stranded) return undefined;
  return refusal(
    `${stranded} has commits made by hand that ${work.branch?.name} lacks. Merge them into it and retry, or set them ` +
      `aside with: git branch -m ${shellQuote(stranded)} ${shellQuote(`kept/${stranded}`)}`,
  );
}

/** The same for tasks that are about to land and their resolutions, since the user may commit while the gates run. */
export async function findUnverified(context: CommandContext, landing: Candidate[]): Promise<string | undefined> {
  for (const { folder, resolution } of landing) {
    const refusal =
      (await refuseUnverified(context, folder)) ??
      (resolution && (await refuseUnverified(context, requireTask(context.home, resolution.id))));
    if (refusal) return refusal.detail;
  }
  return undefined;
}
