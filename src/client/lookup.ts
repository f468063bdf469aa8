import { setTimeout as sleep } from 'node:timers/promises';
import { safeName } from '../protocol/names.ts';
import type { PullRequestStatus } from '../protocol/pull-request.ts';
import { isActive, type State } from '../protocol/state.ts';
import { TAKEN_PREFIX } from '../store/handover.ts';
import type { Home } from '../store/home.ts';
import { listWaiting } from '../store/intake/markdown-drops.ts';
import { isStaged, readOutbox, readOutcome, type StoredOutcome } from '../store/outbox/outbox.ts';
import { pullRequestField } from '../store/tasks/pull-requests.ts';
import { findTask, readState, unknownTask } from '../store/tasks/records.ts';
import { listFolder } from '../system/files.ts';

/** A task, or a file that was rejected, as a lead sees it. */
export interface TaskStatus {
  folder: string;
  /** Absent for a rejected file. */
  state?: State;
  /** Absent while the task is queued or running. */
  stored?: StoredOutcome;
  /** The branch that holds its work so far. */
  branch?: string;
  pull_request?: PullRequestStatus;
}

const POLL_MS = 40;

export function lookUp(home: Home, id: string): TaskStatus {
  const folder = findTask(home, id);
  if (folder) {
    const state = readState(home, folder);
    return {
      folder,
      state,
      branch: state.work.branch?.name,
      ...pullRequestField(home, folder),
      stored: isActive(state) ? undefined : readOutcome(home, folder),
    };
  }
  const stored = safeName(id) === id ? readOutbox(home, id) : undefined;
  if (!stored) throw unknownTask(home, id);
  return { folder: id, stored };
}

/** Waits until a task has ended or needs its lead, or until `signal` aborts. */
export async function waitFor(
  home: Home,
  id: string,
  signal: AbortSignal,
  onState: (state: State) => void,
): Promise<TaskStatus> {
  for (let polls = 0; ; polls++) {
    // The task may be a file that has just been dropped.
    const isComing =
      !signal.aborted &&
      !findTask(home, id) &&
      ((await listWaiting(home)).length > 0 || listFolder(home.inbox).some((name) => name.startsWith(TAKEN_PREFIX)));
    if (!isComing) {
      const status = lookUp(home, id);
      if (status.state) onState(status.state);
      // The outbox follows the state by a moment, unless the agent died just then.
      if (signal.aborted || (status.stored && !isStaged(home, status.folder))) return status;
    }
    await sleep(Math.min(POLL_MS + polls, 250));
  }
}
