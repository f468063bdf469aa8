import type { Config } from '../protocol/config.ts';
import { parseTime } from '../protocol/options.ts';
import { settingsAt } from '../protocol/settings.ts';
import { isActive } from '../protocol/state.ts';
import { isOpen } from '../runner/driver.ts';
import { type Home, taskPath } from '../store/home.ts';
import type { Marker } from '../store/indexes/open-tasks.ts';
import { isStaged } from '../store/outbox/outbox.ts';
import { readState, readTask } from '../store/tasks/records.ts';
import { Fault } from '../system/errors.ts';
import { statOf } from '../system/files.ts';
import { backendsAwaited } from '../task/fallback.ts';

/** The little that the scheduler remembers of an open task. */
export interface OpenTask extends Marker {
  /** What the task needs: a slot, only bookkeeping, its failed dependency to pass, Codex, or its deadline to come. */
  need: 'slot' | 'bookkeeping' | 'dependency' | 'codex' | 'deadline';
  /** The names by which other tasks may depend on it. */
  names: string[];
  /** The root of its repository, and its own folder there. */
  repo: string;
  place: string;
  isInPlace: boolean;
  hasBegun: boolean;
  /** Any one of these can take its next turn. With none, it needs no model to go on. */
  backends: string[];
  priority: number;
  /** Sorts by age. */
  drop: string;
  dependsOn: string[];
  /** Nothing is to be done before this time. */
  dueAt: number;
  updatedAt: number;
}

/** Undefined when the task's folder is not there, or not yet. */
export function readOpenTask(home: Home, config: Config, marker: Marker): OpenTask | undefined {
  if (!statOf(taskPath(home, marker.folder))) return undefined;
  const bookkeeping: OpenTask = {
    ...marker,
    need: 'bookkeeping',
    names: [],
    repo: '',
    place: '',
    isInPlace: false,
    hasBegun: false,
    backends: [],
    priority: 0,
    drop: '',
    dependsOn: [],
    dueAt: 0,
    updatedAt: 0,
  };
  try {
    const [task, state] = [readTask(home, marker.folder), readState(home, marker.folder)];
    const isDue = isActive(state) ? state.phase === 'report' : isStaged(home, marker.folder);
    if (isDue || !isOpen(state) || state.lead.replies.length !== marker.generation) return bookkeeping;
    const settings = settingsAt(task, config, state);
    const deadline = state.state === 'waiting' ? state.request?.deadline : undefined;
    return {
      ...marker,
      need: isActive(state) ? 'slot' : deadline ? 'deadline' : state.state === 'missing_cli' ? 'codex' : 'dependency',
      names: [task.task_id, task.accepted.series],
      repo: task.accepted.location.root,
      place: task.repo,
      isInPlace: settings.workspace === 'in_place',
      hasBegun: state.work.base !== null,
      backends: backendsAwaited(settings, state),
      priority: settings.priority,
      updatedAt: state.started_at ? Date.parse(state.updated_at) : 0,
      drop: task.accepted.drop,
      dependsOn: state.work.base && isActive(state) ? [] : settings.depends_on,
      dueAt: deadline ? Date.parse(deadline) : settings.not_before ? parseTime(settings.not_before) : 0,
    };
  } catch (error) {
    // Whoever claims a damaged task escalates it.
    if (error instanceof Fault) return bookkeeping;
    throw error;
  }
}
