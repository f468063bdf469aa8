import { basename, dirname, join } from 'node:path';
import { deleteRefs, listRefs, writeRef } from '../git/refs.ts';
import { type Repo, resolve } from '../git/repo.ts';
import { isActive, type State } from '../protocol/state.ts';
import { Fault } from '../system/errors.ts';
import { DAY_MS, listPaths, makeFolder, readCache, readText, statOf, writeAtomic } from '../system/files.ts';
import { digest } from '../system/text.ts';

/** A file in the pool that names its repository, which is how housekeeping finds the holds. */
const GIT_DIR = 'git-dir';

/** A task, by its repository and the path of its folder. */
interface Holder {
  repo: Repo;
  path: string;
}

/**
 * `commit-N` holds the task's commit number N, from 0, or the base until that commit is made on it. `before-N` holds an
 * in-place task's folder as it was before the edits of that commit. `undo-TIME` holds the folder as an undo found it.
 */
type HoldName = `${'commit' | 'before' | 'undo'}-${number}`;

/** A hold is a ref under refs/intray/, which keeps a commit from `git gc` and is no branch. */
export async function hold(task: Holder, name: HoldName, commit: string): Promise<void> {
  const { pool, gitDir } = task.repo;
  if (!statOf(join(pool, GIT_DIR))) writeAtomic(join(makeFolder(pool), GIT_DIR), gitDir);
  await writeRef(task.repo, refOf(task.path, name), commit);
}

export function readHold({ repo, path }: Holder, name: HoldName): Promise<string | undefined> {
  return resolve(repo.store, refOf(path, name));
}

export async function releaseHolds({ repo, path }: Holder): Promise<void> {
  await deleteRefs(repo.store, await listRefs(repo.store, refOf(path, '*')));
}

/** Releases the holds of tasks that are gone, or that ended more than `days` ago. Their branches stay. */
export async function expireHolds(tasksFolder: string, workspacesDir: string, days: number): Promise<void> {
  const prefix = prefixOf(tasksFolder);
  const isExpired = (ref: string): boolean => {
    const path = join(tasksFolder, ref.slice(prefix.length, ref.lastIndexOf('@')));
    const state = readCache<State>(join(path, 'state.json'));
    if (!state) return !statOf(path);
    const hasEnded = !isActive(state) && state.state !== 'waiting';
    return hasEnded && Date.now() - Date.parse(state.finished_at ?? '') > days * DAY_MS;
  };
  for (const gitDir of listPaths(workspacesDir).flatMap((pool) => readText(join(pool, GIT_DIR)) ?? [])) {
    const store = { cwd: gitDir, gitDir };
    try {
      await deleteRefs(store, (await listRefs(store, prefix)).filter(isExpired));
    } catch (error) {
      // A repository that is gone or locked is tried again next time.
      if (!(error instanceof Fault && error.code === 'git_failed')) throw error;
    }
  }
}

function refOf(taskPath: string, name: string): string {
  return `${prefixOf(dirname(taskPath))}${basename(taskPath)}@${name}`;
}

/** Several homes may work on one repository, with tasks of the same name. */
function prefixOf(tasksFolder: string): string {
  return `refs/intray/${digest([tasksFolder], 8)}/`;
}
