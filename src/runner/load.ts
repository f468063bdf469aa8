import { Base, type State } from '../protocol/state.ts';
import type { AcceptedTask } from '../protocol/task.ts';
import { type Home, taskPath } from '../store/home.ts';
import { withdrawOutcome } from '../store/outbox/outbox.ts';
import { listAttempts } from '../store/tasks/attempts.ts';
import { migrateBase } from '../store/tasks/migrate.ts';
import {
  initialState,
  readHistory,
  readState,
  readTask,
  removeHalfWritten,
  setStateAside,
} from '../store/tasks/records.ts';
import { codeOf, messageOf } from '../system/errors.ts';
import type { EventOf } from '../task/events.ts';

export interface Loaded {
  task: AcceptedTask;
  state: State;
  /** Set when `state.json` was damaged: `state` is then a new one, and this must be recorded first. */
  rebuilt?: EventOf<'rebuilt'>;
  /** Set while `task.json` cannot be read: the task can only be escalated. */
  damage?: string;
}

/** Reads a claimed task. A damaged state is set aside, to be rebuilt from the history, and the task is escalated. */
export function loadTask(home: Home, folder: string): Loaded {
  const record = tolerateDamage(() => readTask(home, folder));
  const [task, damage] = typeof record === 'string' ? [standIn(home, folder), record] : [record];
  const state = tolerateDamage(() => readState(home, folder));
  if (typeof state === 'string') {
    return { task, damage, state: initialState(task.task_id, task.accepted.at), rebuilt: rebuild(home, folder, state) };
  }
  if (state.state === 'running') removeHalfWritten(home, folder);
  return { task, damage, state };
}

function tolerateDamage<T>(read: () => T): T | string {
  try {
    return read();
  } catch (error) {
    if (codeOf(error) === 'state_corrupt') return messageOf(error);
    throw error;
  }
}

/** Keeps the base and the commits, which git can vouch for, and none of the evidence. */
function rebuild(home: Home, folder: string, problem: string): EventOf<'rebuilt'> {
  const history = readHistory(home, folder);
  const base = Base.safeParse(migrateBase(history.findLast((line) => line.base)?.base)).data ?? null;
  withdrawOutcome(home, folder);
  return {
    type: 'rebuilt',
    base,
    commits: base ? [...new Set(history.flatMap(({ commit }) => commit ?? []))] : [],
    attempt: (listAttempts(home, folder).at(-1) ?? -1) + 1,
    reason: {
      code: 'state_corrupt',
      message: `${problem}. It is kept as ${setStateAside(home, folder)}`,
      cure: 'A retry goes on from the last commit, and checks everything again.',
    },
  };
}

function standIn(home: Home, folder: string): AcceptedTask {
  const root = taskPath(home, folder);
  const location = { root, folder: '', git_dir: null, head: null };
  return {
    task_id: folder,
    prompt: '(task.json cannot be read)',
    repo: root,
    accepted: { at: new Date().toISOString(), series: '', drop: '', location },
  };
}
