import type { Work } from '../../git/history/arrivals.ts';
import { SCHEMA_VERSION } from '../../protocol/format.ts';
import type { State } from '../../protocol/state.ts';
import type { Location } from '../../protocol/task.ts';
import { readCache, writeJson } from '../../system/files.ts';
import { oneLine } from '../../system/text.ts';
import { type Home, taskPath } from '../home.ts';
import type { Row } from '../indexes/ledger.ts';
import { readTask } from './records.ts';

/** `settled.json`: what `land` and `redo` did and were told. Whether the work is on its branch now is for git to say. */
export interface LandingNotes {
  /** The commit that was last settled, and how. */
  commit?: string | null;
  how?: Row['settled'];
  /** By the task's commit, the commit that took it to the branch. */
  landed_as?: Record<string, string>;
  /** By the task's commit, that of its resolution in the stack, which the user may merge by hand. */
  resolved_as?: Record<string, string>;
  /** The commit that the last preview showed, until the task lands. */
  previewed?: string;
  /** The commit of the task's resolution at that time. */
  previewed_resolution?: string;
  /** The branch and the repository that the user has named, in place of the task's own. */
  branch?: string;
  location?: Location;
}

export function readNotes(home: Home, folder: string): LandingNotes {
  return readCache<LandingNotes>(taskPath(home, folder, 'settled.json')) ?? {};
}

/** The repository that a task is to land in: the one that the user has named, or else its own. */
export function landingLocation(home: Home, folder: string): Location {
  return readNotes(home, folder).location ?? readTask(home, folder).accepted.location;
}

/** The folder is flushed only for a redo. If a power cut loses any other note, git is asked again. */
export function addNotes(home: Home, folder: string, notes: LandingNotes): void {
  const all = { schema_version: SCHEMA_VERSION, ...readNotes(home, folder), ...notes };
  writeJson(taskPath(home, folder, 'settled.json'), all, { flushFolder: notes.how === 'redone' });
}

/** What git is to look for on a branch. */
export function workOf(home: Home, folder: string, { task_id, work }: Pick<State, 'task_id' | 'work'>): Work {
  const { commit, how, landed_as, resolved_as } = readNotes(home, folder);
  return {
    id: oneLine(task_id, 1000),
    base: work.base?.commit ?? '',
    commits: work.commits,
    hints: { ...(how === 'landed' && commit && { [commit]: null }), ...landed_as },
    resolutions: resolved_as,
  };
}
