import { join } from 'node:path';
import { SCHEMA_VERSION } from '../../protocol/format.ts';
import type { PullRequestStatus } from '../../protocol/pull-request.ts';
import { listFolder, makeFolder, readCache, remove, writeAtomic, writeJson } from '../../system/files.ts';
import { type Home, taskPath } from '../home.ts';

/** `pull-request.json` in a task's folder. */
export interface PullRequestRecord extends PullRequestStatus {
  number: number | null;
  /** Its branch on the remote, and the branch that it is to be merged into. */
  head: string | null;
  base: string | null;
  pushes: Push[];
  /** Written before a push, so that after a crash the commit is known for intray's own. */
  pushing?: Push;
  /** Someone else has pushed to the branch, so it is never rewritten. */
  is_shared?: true;
  /** A commit of the task that an earlier pull request merged. Only what came after it is in this one. */
  merged_before?: string;
  /** `text` stays until the task has taken it in, as the reply with that `key`. */
  follow_ups: { key: string; about: string[]; text?: string }[];
  /** How many replies the task had when the pull request ended. A PASS after a later one gets a new pull request. */
  ended_after?: number;
  /** Digests of the work and its target: as last tried, and as last brought to the forge. */
  tried?: string;
  delivered?: string;
  /** A digest of the problem that the lead's hook has heard of. */
  told?: string;
  /** How many polls in a row brought nothing new. */
  quiet_polls: number;
  next_poll_at: string;
}

export interface Push {
  /** The task's commit that passed. */
  passed: string;
  /** The commit that brings it to the remote, and the commit of the target under it. */
  commit: string;
  onto: string;
}

export function newPullRequest(): PullRequestRecord {
  return {
    state: 'pending',
    url: null,
    problem: null,
    number: null,
    head: null,
    base: null,
    pushes: [],
    follow_ups: [],
    quiet_polls: 0,
    next_poll_at: new Date().toISOString(),
  };
}

export function readPullRequest(home: Home, folder: string): PullRequestRecord | undefined {
  return readCache<PullRequestRecord>(recordPath(home, folder));
}

export function writePullRequest(home: Home, folder: string, record: PullRequestRecord): void {
  writeJson(recordPath(home, folder), { schema_version: SCHEMA_VERSION, ...record });
}

export function removePullRequest(home: Home, folder: string): void {
  remove(recordPath(home, folder));
}

/** To spread into what is said of a task. */
export function pullRequestField(home: Home, folder: string): { pull_request?: PullRequestStatus } {
  const record = readPullRequest(home, folder);
  return record ? { pull_request: { state: record.state, url: record.url, problem: record.problem } } : {};
}

export function isMergedInto(home: Home, folder: string, branch: string | null): boolean {
  const record = readPullRequest(home, folder);
  return record?.state === 'merged' && record.base === branch;
}

/** Marks a task that has passed, so that the agent finds the pull requests to tend without reading every task. */
export function watchPullRequest(home: Home, folder: string): void {
  if (!readPullRequest(home, folder)) writePullRequest(home, folder, newPullRequest());
  writeAtomic(join(makeFolder(pullRequestsPath(home, 'watched')), folder), '');
}

export function listWatched(home: Home): string[] {
  return listFolder(pullRequestsPath(home, 'watched'));
}

export function unwatchPullRequest(home: Home, folder: string): void {
  remove(pullRequestsPath(home, 'watched', folder));
}

export function pullRequestsPath(home: Home, ...parts: string[]): string {
  return join(home.agent, 'pull-requests', ...parts);
}

function recordPath(home: Home, folder: string): string {
  return taskPath(home, folder, 'pull-request.json');
}
