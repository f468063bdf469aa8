import type { Logger } from 'pino';
import type { Repo } from '../../git/repo.ts';
import { type Config, namedVariables } from '../../protocol/config.ts';
import { hasEnded } from '../../protocol/pull-request.ts';
import { deliveryOf, settingsAt } from '../../protocol/settings.ts';
import { commitOf, type State } from '../../protocol/state.ts';
import type { AcceptedTask } from '../../protocol/task.ts';
import { type Redact, redactor } from '../../sandbox/redact.ts';
import type { Home } from '../../store/home.ts';
import {
  newPullRequest,
  type PullRequestRecord,
  readPullRequest,
  writePullRequest,
} from '../../store/tasks/pull-requests.ts';
import { readState, readTask } from '../../store/tasks/records.ts';
import { copyPaths, readCopies } from '../../workspace/copies.ts';
import { repoAt } from '../../workspace/open-repo.ts';

export interface Context {
  home: Home;
  config: Config;
  log: Logger;
  signal: AbortSignal;
}

/** A task whose pull request is tended. */
export interface Watched extends Context {
  folder: string;
  task: AcceptedTask;
  state: State;
  repo: Repo;
  remote: string;
  record: PullRequestRecord;
}

export function readWatched(context: Context, folder: string): Watched {
  const { home, config, signal } = context;
  const [task, state] = [readTask(home, folder), readState(home, folder)];
  const repo = repoAt(task.accepted.location, config.workspaces_dir, signal);
  const record = currentRecord(readPullRequest(home, folder) ?? newPullRequest(), state);
  return { ...context, folder, task, state, repo, remote: deliveryOf(task.repo, config).remote, record };
}

/** Changes the record, on disk too. */
export function save({ home, folder, record }: Watched, changes: Partial<PullRequestRecord>): void {
  writePullRequest(home, folder, Object.assign(record, changes));
}

/** Others read a pull request, so here a secret stays one even if the lead wrote it in the task. */
export function readRedactor({ config, repo, task, state }: Watched): Redact {
  return redactor(namedVariables(config), readCopies(repo, copyPaths(repo, settingsAt(task, config, state).copy)));
}

/** A task that its lead has retried since its pull request ended starts a new one. */
function currentRecord(record: PullRequestRecord, state: State): PullRequestRecord {
  if (!hasEnded(record) || state.state !== 'done' || state.lead.replies.length <= (record.ended_after ?? 0)) {
    return record;
  }
  if (record.state === 'merged' && commitOf(state) === record.pushes.at(-1)?.passed) return record;
  const merged_before = record.state === 'merged' ? record.pushes.at(-1)?.passed : record.merged_before;
  return { ...newPullRequest(), merged_before };
}
