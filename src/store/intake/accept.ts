import { join } from 'node:path';
import { setImmediate as yieldTurn } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { SCHEMA_VERSION } from '../../protocol/format.ts';
import { foldersFor, numbered } from '../../protocol/names.ts';
import { type AcceptedTask, Attachment, invalidTask, type Task } from '../../protocol/task.ts';
import { flush, makeFolder, parseOwn, readCache, remove, tryRename, writeJson } from '../../system/files.ts';
import { placeFor, type Taken } from '../handover.ts';
import { type Home, taskPath } from '../home.ts';
import { markOpen } from '../indexes/open-tasks.ts';
import { type AttachedFile, writeAttachments } from '../tasks/attachments.ts';
import { appendHistory, findTask, initialState, writeState } from '../tasks/records.ts';
import { readAttached } from './attach.ts';
import { moveRejectionAside } from './reject.ts';
import { isNameTaken, lastInSeries, noteLastInSeries, noteSpelling } from './series.ts';
import type { ValidTask } from './validate.ts';

export interface Acceptance {
  task_id: string;
  folder: string;
  /** The same task had been accepted before. */
  repeated: boolean;
}

/** A task with the files that it attaches. */
type Loaded = ValidTask & { files: AttachedFile[] };

export function draftsPath(home: Home): string {
  return join(home.agent, 'drafts');
}

/** Refuses the whole list if any given id already means another task. */
export function checkIds(home: Home, tasks: ValidTask[]): void {
  const seen = new Map<string, Task>();
  for (const { task } of tasks) {
    if (!task.task_id) continue;
    if (!isSame(seen.get(task.task_id) ?? task, task)) {
      throw invalidTask(`task_id: two tasks in the file are named "${task.task_id}"`);
    }
    seen.set(task.task_id, task);
    findSame(home, task, task.task_id);
  }
}

/** Gives each task its folder. After a crash the same drop comes again, `isRetaken`, and adds only what is missing. */
export async function acceptTasks(
  home: Home,
  tasks: ValidTask[],
  drop: Taken,
  { isRetaken, onAccepted }: { isRetaken: boolean; onAccepted: (acceptance: Acceptance) => void },
): Promise<void> {
  checkIds(home, tasks);
  const earlier = isRetaken ? dropsInSeries(home, drop.name) : new Map<string, string>();
  const dropIdAt = (index: number): string => `${drop.key}-${String(index).padStart(4, '0')}`;
  // What this very drop has made needs its originals no more, whatever has become of them.
  const isMade = ({ task_id: id }: Task, index: number): boolean => {
    const folder = isRetaken && id && findTask(home, id);
    return folder ? readStored(home, folder)?.accepted?.drop === dropIdAt(index) : earlier.has(dropIdAt(index));
  };
  const files = readAttached(
    home,
    tasks.map(({ task }, index) => (isMade(task, index) ? undefined : task)),
  );
  for (const [index, valid] of tasks.entries()) {
    const [dropId, loaded] = [dropIdAt(index), { ...valid, files: files[index] ?? [] }];
    const folder = earlier.get(dropId);
    const { task_id: id } = valid.task;
    if (folder) onAccepted({ task_id: folder, folder, repeated: true });
    else onAccepted(id ? acceptUnder(home, loaded, id, dropId) : acceptInSeries(home, loaded, drop.name, dropId));
    await yieldTurn();
  }
}

export function acceptNamed(home: Home, valid: ValidTask, id: string, drop: string): Acceptance {
  return acceptUnder(home, { ...valid, files: readAttached(home, [valid.task]).flat() }, id, drop);
}

function acceptUnder(home: Home, valid: Loaded, id: string, drop: string): Acceptance {
  for (const folder of foldersFor(id)) {
    const same = findSame(home, valid.task, id);
    if (same) return { task_id: id, folder: same, repeated: true };
    if (create(home, folder, valid, { id, series: '', drop })) return { task_id: id, folder, repeated: false };
  }
  const folder = findSame(home, valid.task, id);
  if (!folder) throw invalidTask(`task_id: the folder for "${id}" holds something else`);
  return { task_id: id, folder, repeated: true };
}

function acceptInSeries(home: Home, valid: Loaded, series: string, drop: string): Acceptance {
  for (let number = lastInSeries(home, series) + 1; ; number++) {
    const id = numbered(series, number);
    if (!create(home, id, valid, { id, series, drop })) continue;
    noteLastInSeries(home, series, number);
    return { task_id: id, folder: id, repeated: false };
  }
}

/** The folder is built aside and renamed into place, so it is whole or absent, and only one racer gets the name. */
function create(
  home: Home,
  folder: string,
  { task, location, resolves, files }: Loaded,
  names: { id: string; series: string; drop: string },
): boolean {
  if (isNameTaken(home, folder)) return false;
  const at = new Date().toISOString();
  const attachments = files.length > 0 ? files.map((file) => Attachment.parse(file)) : undefined;
  const record: AcceptedTask = {
    schema_version: SCHEMA_VERSION,
    task_id: names.id,
    ...task,
    accepted: { at, series: names.series, drop: names.drop, location, attachments, resolves },
  };
  const draft = makeFolder(placeFor(draftsPath(home), 'task').path);
  try {
    writeAttachments(draft, files);
    writeJson(join(draft, 'task.json'), record, { flushFolder: false });
    const state = initialState(names.id, at, describeWait(task));
    appendHistory(draft, state, 'accepted');
    writeState(draft, state);
    moveRejectionAside(home, folder);
    noteSpelling(home, folder);
    markOpen(home, { folder, generation: 0 });
    if (!tryRename(draft, taskPath(home, folder))) return false;
    flush(home.state);
    return true;
  } finally {
    remove(draft);
  }
}

function describeWait({ depends_on, not_before }: Task): string {
  const waits = [depends_on?.length && `${depends_on.join(', ')} to pass`, not_before].filter(Boolean);
  return waits.join(' and ') || 'a free slot';
}

function findSame(home: Home, task: Task, id: string): string | undefined {
  const folder = findTask(home, id);
  if (!folder) return undefined;
  const { accepted: _, schema_version: __, ...stored } = readStored(home, folder) ?? {};
  if (isSame(stored, task)) return folder;
  throw invalidTask(`task_id: "${id}" already names a different task. Choose another id, or leave it out`);
}

function isSame(stored: object, task: Task): boolean {
  return isDeepStrictEqual(parseOwn(JSON.stringify(stored)), parseOwn(JSON.stringify(task)));
}

function dropsInSeries(home: Home, series: string): Map<string, string> {
  const folders = Array.from({ length: lastInSeries(home, series) }, (_, index) => numbered(series, index + 1));
  return new Map(folders.map((folder) => [readStored(home, folder)?.accepted?.drop ?? '', folder]));
}

function readStored(home: Home, folder: string): Partial<AcceptedTask> | undefined {
  return readCache(taskPath(home, folder, 'task.json'));
}
