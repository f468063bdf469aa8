import { findHandMade } from '../../git/history/hand-made.ts';
import { loadConfig } from '../../store/config.ts';
import type { Home } from '../../store/home.ts';
import { readState, readTask } from '../../store/tasks/records.ts';
import { repoAt } from '../../workspace/open-repo.ts';

/** The tip of the task's branch, if it holds commits made by hand that it has not adopted. */
export async function readHandMade(home: Home, folder: string): Promise<string | undefined> {
  const { location } = readTask(home, folder).accepted;
  const repo = repoAt(location, loadConfig(home).workspaces_dir, new AbortController().signal);
  return findHandMade(repo, readState(home, folder));
}
