import { landTasks } from '../delivery/land.ts';
import { commandContext } from '../gates/standalone.ts';
import type { LandReport } from '../protocol/landing.ts';
import { loadConfig } from '../store/config.ts';
import type { Home } from '../store/home.ts';
import { findFolder, locate } from '../store/intake/locate.ts';
import { requireTask } from '../store/tasks/records.ts';
import type { LandOptions } from './api/types.ts';
import { readOverview } from './status/overview.ts';

/** Lands the named tasks, or all that are ready. */
export async function landByIds(
  home: Home,
  ids: readonly string[] | 'all',
  { preview = false, onto, repo, commits, signal = new AbortController().signal, onProgress }: LandOptions,
): Promise<LandReport> {
  const context = commandContext(home, loadConfig(home), signal, onProgress);
  const folders =
    ids === 'all'
      ? (await readOverview(home)).groups.land.map(({ folder }) => folder)
      : ids.map((id) => requireTask(home, id));
  const location = repo === undefined ? undefined : await locate(findFolder(repo, '.'));
  const target = { onto: onto?.replace(/^refs\/heads\//, ''), location, isNamed: ids !== 'all' };
  return landTasks(context, folders, { preview, recall: ids === 'all' ? 'any' : 'green', target, commits });
}
