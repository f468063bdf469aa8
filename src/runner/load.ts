import { Base, type State } from '../protocol/state.ts';
import type { AcceptedTask } from '../protocol/task.ts';
import { type Home, taskPath } from '../store/home.ts';
import { withdrawOutcome } from '../store/outbox/outbox.ts';
import { listAttempts } from '../store/tasks/attempts.ts';
import {
  initialState,
  readHistory,
  readState,
  readTask,
  removeHalfWritten,
  setStateAside,
  writeState,
} from '../store/tasks/records.ts';
import { codeOf, messageOf } from '../system/errors.ts';
import { stop } from '../task/moves.ts';

export interface Loaded {
  task: AcceptedTask;
  state: State;
  /** Set while `task.json` cannot be read: the task can only be escalated. */
  damage?: string;
}

/** Reads a claimed task. A damaged state is set aside and rebuilt from the history, and the task is escalated. */
export function loadTask(home: Home, folder: string): Loaded {
  const record = tolerateDamage(() => readTask(home, folder));
  const task = typeof record === 'string' ? standIn(home, folder) : record;
  const stored = tolerateDamage(() => readState(home, folder));
  const state = typeof stored === 'string' ? rebuildState(home, folder, task, stored) : stored;
  if (state.state === 'running') removeHalfWritten(home, folder);
  return { task, state, damage: typeof record === 'string' ? record : undefined };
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
function rebuildState(home: Home, folder: string, task: AcceptedTask, problem: string): State {
  const history = readHistory(home, folder);
  const base = Base.safeParse(history.findLast((line) => line.base)?.base).data ?? null;
  withdrawOutcome(home, folder);
  const kept = setStateAside(home, folder);
  const state = stop(
    {
      ...initialState(task.task_id, task.accepted.at),
      updated_at: new Date().toISOString(),
      base,
      commits: base ? [...new Set(history.flatMap(({ commit }) => commit ?? []))] : [],
      attempt: (listAttempts(home, folder).at(-1) ?? -1) + 1,
    },
    {
      code: 'state_corrupt',
      message: `${problem}. It is kept as ${kept}`,
      cure: 'A retry goes on from the last commit, and checks everything again.',
    },
  );

  writeState(taskPath(home, folder), state, 'rebuilt');
  return state;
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
