import { findArrivals } from '../../git/history/arrivals.ts';
import { resolveAll } from '../../git/history/history.ts';
import type { State } from '../../protocol/state.ts';
import { loadConfig } from '../../store/config.ts';
import { type Home, taskPath } from '../../store/home.ts';
import type { Row } from '../../store/indexes/ledger.ts';
import { landingLocation, workOf } from '../../store/tasks/landing-notes.ts';
import { readState } from '../../store/tasks/records.ts';
import { Fault } from '../../system/errors.ts';
import { readCache } from '../../system/files.ts';
import { repoAt } from '../../workspace/open-repo.ts';

/** Looks for tasks of one repository in the history of `tip`. `status` loads this only when its cache has no answer. */
export async function searchRows(home: Home, rows: Row[], tip: string): Promise<Map<string, string>> {
  const tasks = rows.flatMap(({ folder }) => {
    try {
      // There may be thousands, so a state is checked only if it is in an older format.
      const stored = readCache<Partial<State>>(taskPath(home, folder, 'state.json'));
      const { task_id, work } = stored ?? {};
      const state = task_id && work?.commits ? { task_id, work } : stored && readState(home, folder);
      return state ? [{ folder, work: workOf(home, folder, state) }] : [];
    } catch (error) {
      if (error instanceof Fault) return [];
      throw error;
    }
  });
  const folder = tasks[0]?.folder;
  if (!folder) return new Map();
  const location = landingLocation(home, folder);
  const repo = repoAt(location, loadConfig(home).workspaces_dir, new AbortController().signal);
  const known = await resolveAll(
    repo.store,
    tasks.flatMap(({ work }) => work.commits),
  );
  const works = tasks.map(({ work }) => ({ ...work, commits: work.commits.filter((commit) => known.has(commit)) }));
  return findArrivals(repo, tip, works);
}
