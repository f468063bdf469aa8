import { type LandReport, landTasks } from '../delivery/land.ts';
import type { CommandContext } from '../gates/standalone.ts';
import { requireTask } from '../store/tasks/records.ts';
import { readOverview } from './overview.ts';

/** Lands the named tasks, or all that are ready. */
export async function landByIds(
  context: CommandContext,
  ids: string[] | 'all',
  options: { preview: boolean },
): Promise<LandReport> {
  const { home } = context;
  const folders =
    ids === 'all'
      ? (await readOverview(home)).groups.land.map(({ folder }) => folder)
      : ids.map((id) => requireTask(home, id));
  return landTasks(context, folders, options);
}
