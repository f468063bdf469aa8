import { seriesOf } from '../../protocol/names.ts';
import { readDrop } from '../../protocol/reading/drop.ts';
import { readJsonc } from '../../protocol/reading/jsonc.ts';
import { invalidTask } from '../../protocol/task.ts';
import { loadConfig } from '../../store/config.ts';
import { placeFor, type Taken } from '../../store/handover.ts';
import { createHome, type Home } from '../../store/home.ts';
import { ensureIndexes } from '../../store/indexes/open-tasks.ts';
import { type Acceptance, acceptTasks, checkIds } from '../../store/intake/accept.ts';
import { findDependency } from '../../store/intake/series.ts';
import { validateTasks } from '../../store/intake/validate.ts';
import { readTask } from '../../store/tasks/records.ts';
import { Fault } from '../../system/errors.ts';
import { remove, writeJson } from '../../system/files.ts';

export type { Acceptance };

/**
 * Drops tasks and takes them in at once, as an agent would, so that the caller learns their ids or what is wrong
 * whether or not an agent is running.
 */
export async function submitTasks(home: Home, name: string, value: unknown): Promise<Acceptance[]> {
  const drop = readDrop(readJsonc(Buffer.from(JSON.stringify(value, refuseLossy))));
  if (!('tasks' in drop)) throw invalidTask('This is a reply, not a task');
  const tasks = await validateTasks(home, loadConfig(home), drop.tasks);
  await ensureIndexes(createHome(home));
  checkIds(home, tasks);
  const file = holdInInbox(
    home,
    name,
    tasks.map(({ task }) => task),
  );
  const accepted: Acceptance[] = [];
  try {
    await acceptTasks(home, tasks, file, { isRetaken: false, onAccepted: (acceptance) => accepted.push(acceptance) });
  } catch (error) {
    // The caller hears of the refusal, so no agent is to take the file over.
    if (error instanceof Fault && accepted.length === 0) remove(file.path);
    throw error;
  }
  remove(file.path);
  return accepted;
}

/** JSON would turn NaN into null, and so a limit into none. */
function refuseLossy(key: string, value: unknown): unknown {
  const isLossy = typeof value === 'bigint' || (typeof value === 'number' && !Number.isFinite(value));
  if (isLossy) throw invalidTask(`${key} is ${value}, which JSON cannot hold`);
  return value;
}

/** The names in a task's `depends_on` that no task has yet. */
export function findUnknownDependencies(home: Home, folder: string): string[] {
  return (readTask(home, folder).depends_on ?? []).filter((name) => !findDependency(home, name, folder));
}

/** Writes a file into the inbox as this process's own. If the process dies, an agent takes the file over. */
export function holdInInbox(home: Home, name: string, value: unknown): Taken {
  const file = placeFor(home.inbox, seriesOf(name));
  writeJson(file.path, value);
  return file;
}
