import { parseTime } from '../../protocol/options.ts';
import { type State, THE_REMOTE } from '../../protocol/state.ts';
import type { AcceptedTask } from '../../protocol/task.ts';
import { type Home, taskPath } from '../../store/home.ts';
import type { Row } from '../../store/indexes/ledger.ts';
import { readRow, rowOf } from '../../store/indexes/rows.ts';
import { findDependency } from '../../store/intake/series.ts';
import { readinessOf } from '../../store/tasks/dependencies.ts';
import { readState, readTask } from '../../store/tasks/records.ts';
import { Fault } from '../../system/errors.ts';
import { statOf } from '../../system/files.ts';
import { someOf } from '../../system/text.ts';
import { type QueueStatus, readQueueStatus } from '../home.ts';

/** The rows of open tasks, oldest first, each queued one saying what it waits for right now. */
export function readLiveRows(home: Home, folders: Iterable<string>, queue: QueueStatus): Row[] {
  const rows = [...folders]
    .filter((folder) => statOf(taskPath(home, folder)))
    .map((folder) => {
      try {
        const [task, state] = [readTask(home, folder), readState(home, folder)];
        const row = rowOf(folder, task, state);
        if (state.state === 'pending') row.activity = whyWaiting(home, folder, task, state, queue);
        if (state.state === 'running' && !queue.agent_running) {
          row.interrupted = true;
          row.activity = 'Interrupted; it goes on when an agent starts';
        }
        return { row, drop: task.accepted.drop };
      } catch (error) {
        if (error instanceof Fault) return { row: readRow(home, folder), drop: '' };
        throw error;
      }
    });
  return rows.toSorted((a, b) => (a.drop < b.drop ? -1 : 1)).map(({ row }) => row);
}

/** One task's row as the overview would give it, before git is asked. */
export function readCurrentRow(home: Home, folder: string): Row {
  const row = readRow(home, folder);
  if (row.state !== 'pending' && row.state !== 'running') return row;
  return { ...row, ...readLiveRows(home, [folder], readQueueStatus(home))[0] };
}

function whyWaiting(home: Home, folder: string, task: AcceptedTask, state: State, queue: QueueStatus): string {
  const { depends_on = [], not_before } = { ...task, ...state.lead.options };
  const awaited = (state.work.base ? [] : depends_on).flatMap((name) => {
    const dependency = findDependency(home, name, folder);
    if (!dependency) return [`${name} (no such task yet)`];
    return readinessOf(home, dependency) === 'passed' ? [] : [name];
  });
  if (awaited.length > 0) return `Waits for ${someOf(awaited, 3)}`;
  if (not_before && parseTime(not_before) > Date.now()) return `Not before ${not_before}`;
  const backend = queue.pause?.backend;
  if (queue.held || (queue.pause && !backend)) return 'Waits for the queue, which is paused';
  if (state.waiting_for === THE_REMOTE) return `Waits for ${THE_REMOTE}`;
  if (!queue.agent_running) return 'Waits for an agent';
  return backend ? `Waits for its turn and a backend; ${backend} is paused` : 'Waits for its turn';
}
