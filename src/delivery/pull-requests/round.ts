import { RemoteOutage } from '../../git/remote.ts';
import { hasEnded } from '../../protocol/pull-request.ts';
import { deliveryOf } from '../../protocol/settings.ts';
import { taskPath } from '../../store/home.ts';
import { appendRow } from '../../store/indexes/ledger.ts';
import { readRow } from '../../store/indexes/rows.ts';
import {
  listWatched,
  pullRequestsPath,
  removePullRequest,
  unwatchPullRequest,
} from '../../store/tasks/pull-requests.ts';
import { Fault, messageOf } from '../../system/errors.ts';
import { readCache, statOf, writeJson } from '../../system/files.ts';
import { digest, oneLine } from '../../system/text.ts';
import { ForgeError } from '../forges/forge.ts';
import { openForge } from '../forges/index.ts';
import { finish } from './finish.ts';
import { postFollowUp } from './follow-up.ts';
import { findTarget } from './target.ts';
import { noteProblem } from './tell-lead.ts';
import { tend } from './tend.ts';
import { type Context, readRedactor, readWatched, save, type Watched } from './watched.ts';

const FIRST_POLL_MS = 30_000;
const LONGEST_POLL_MS = 15 * 60_000;

export const TOKEN_CURE =
  "Give the agent a token that may read the repository and write its pull requests, and check the config's forge settings.";

const TURNED_OFF = {
  message: 'The config no longer asks for pull requests here, so this one is neither followed nor pushed to',
  cure: 'Set "deliver": "pull_request" again until it is merged or closed.',
};

/** About an hour of polls. A mistyped address or a bad certificate looks like an outage, and never ends. */
const PATIENT_POLLS = 8;

/** By repository: a rate limit or an outage, during which nobody asks its forge. */
type Waits = Record<string, { until: string; message: string }>;

/** Tends each pull request that is due, one at a time, as forges ask of their clients. */
export async function tendPullRequests(context: Context): Promise<void> {
  const began = Date.now();
  // A change to one pull request makes those that are stacked on it due.
  for (let isBusy = true; isBusy;) {
    isBusy = false;
    for (const folder of listWatched(context.home)) {
      try {
        if (!statOf(taskPath(context.home, folder))) unwatchPullRequest(context.home, folder);
        else if (await tendIfDue(readWatched(context, folder), began)) isBusy = true;
      } catch (error) {
        context.signal.throwIfAborted();
        context.log.error({ task: folder, err: error }, 'Cannot tend its pull request');
      }
    }
  }
}

/** Returns whether it was due. */
async function tendIfDue(watched: Watched, began: number): Promise<boolean> {
  const { home, config, signal, task, state, repo, record } = watched;
  const isWanted = deliveryOf(task.repo, config).deliver === 'pull_request';
  const isWithdrawn = record.state === 'pending' && (!isWanted || readRow(home, watched.folder).settled);
  if (isWithdrawn) withdraw(watched);
  if (hasEnded(record)) finish(watched);
  if (isWithdrawn || hasEnded(record)) return false;
  const isTurnedOff = record.problem?.message === TURNED_OFF.message;
  if (!isWanted && !isTurnedOff) noteProblem(watched, TURNED_OFF);
  if (!isWanted || postFollowUp(watched)) return false;

  const target = findTarget(watched);
  const key = digest([state.state === 'done' && state.lead.replies.length, target]);
  const isNew = key !== record.tried || isTurnedOff;
  if (!isNew && Date.parse(record.next_poll_at) > began) return false;
  const wait = readWaits(watched)[repo.root];
  if (wait && Date.parse(wait.until) > Date.now()) {
    if (record.state === 'pending' && !record.problem) save(watched, { problem: { message: wait.message } });
    return false;
  }

  const quiet_polls = isNew ? 0 : record.quiet_polls + 1;
  const nextAt = Date.now() + Math.min(FIRST_POLL_MS * 2 ** quiet_polls, LONGEST_POLL_MS);
  let problem: Watched['record']['problem'];
  try {
    problem = await tend(watched, await openForge(task.repo, config, signal), target, key);
  } catch (error) {
    signal.throwIfAborted();
    problem = problemOf(watched, error, nextAt);
  }
  noteProblem(watched, problem);
  save(watched, { tried: key, quiet_polls, next_poll_at: new Date(nextAt).toISOString() });
  return true;
}

/** An outage also makes the whole repository wait. */
function problemOf(watched: Watched, error: unknown, nextAt: number): Watched['record']['problem'] {
  const message = oneLine(readRedactor(watched)(messageOf(error)), 1000);
  const retryAt = error instanceof ForgeError ? error.retryAt : error instanceof RemoteOutage ? nextAt : undefined;
  if (retryAt !== undefined) {
    const wait = { until: new Date(Math.max(retryAt, nextAt)).toISOString(), message };
    writeJson(waitsPath(watched), { ...readWaits(watched), [watched.repo.root]: wait });
    const { delivered, tried, quiet_polls } = watched.record;
    const isOverdue = delivered !== tried && quiet_polls >= PATIENT_POLLS;
    return { message, ...(isOverdue && { cure: 'This has lasted a long time. Run `intray doctor`.' }) };
  }
  if (error instanceof ForgeError) return { message, cure: TOKEN_CURE };
  if (error instanceof Fault) return { message, cure: error.cure ?? 'Mend what the message names.' };
  watched.log.error({ task: watched.state.task_id, err: error }, 'Unexpected error');
  return { message, cure: "The agent's log has the details." };
}

/** The config no longer asks for the pull request, or another task redoes the work. The task is a local one again. */
function withdraw({ home, folder, state }: Watched): void {
  removePullRequest(home, folder);
  if (state.state === 'done') appendRow(home, readRow(home, folder));
  unwatchPullRequest(home, folder);
}

function readWaits(context: Context): Waits {
  return readCache<Waits>(waitsPath(context)) ?? {};
}

function waitsPath({ home }: Context): string {
  return pullRequestsPath(home, 'waits.json');
}
