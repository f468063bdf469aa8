import type { Home } from '../client/home.ts';
import type { Row } from '../client/status/overview.ts';
import { lastPassed } from '../delivery/integration/resolutions.ts';
import type { LandingRun } from '../protocol/landing.ts';
import { commitOf } from '../protocol/state.ts';
import { readRow } from '../store/indexes/rows.ts';
import { hasMark, readRunTasks, requireRun, type RunTasks } from '../store/queue/landing-runs.ts';
import { stackName, readStacks } from '../store/queue/stacks.ts';
import { type PullRequestRecord, readPullRequest } from '../store/tasks/pull-requests.ts';
import { findTask, requireTask } from '../store/tasks/records.ts';
import { groupBy } from '../system/collections.ts';
import { readTail } from '../system/files.ts';
import { plain } from '../system/text.ts';
import type { KnownQueue } from './queue/known.ts';

const OUTPUT_BYTES = 16_000;

export interface RunView extends RunTasks {
  run: LandingRun;
  isStopping: boolean;
  /** By task id, for those that clash. */
  clashes: Record<string, { output: string; resolution?: string; isRedone: boolean }>;
  /** By task id, for those that are green. */
  refits: Record<string, Refit | undefined>;
}

/** A passed resolution, which lands in place of its task's own change once the tasks that it was fitted to are there. */
export interface Refit {
  task_id: string;
  commit: string | null;
  with: string[];
}

export interface BranchStack {
  repo: string | null;
  branch: string | null;
  /** In the order in which they land. */
  rows: Row[];
}

export interface PlaceView {
  /** That of the task's branch, if the task is ready to land. */
  stack: BranchStack | undefined;
  /** The end of what the gate printed, if the task breaks one. */
  output: string;
  resolutions: Row[];
}

export type PullRequestView = Pick<PullRequestRecord, 'number' | 'head' | 'base'> & {
  follow_ups: { items: number; isWaiting: boolean }[];
};

export async function runView(home: Home, known: KnownQueue, id: string): Promise<RunView> {
  const run = requireRun(home, id);
  const tasks = readRunTasks(home, id);
  const results = tasks.landings.flatMap((landing) => landing.tasks);
  const green = results.filter(({ result, task_id }) => result === 'green' && findTask(home, task_id));
  const refits = Object.fromEntries(
    green.map(({ task_id, commit = null }) => [task_id, refitOf(home, task_id, commit)]),
  );
  const clashing = results.filter(({ result }) => result === 'conflict' || result === 'breaks');
  const ready = clashing.length > 0 ? (await known.overview()).groups.land : [];
  const clashes = clashing.map(({ task_id, log }): [string, RunView['clashes'][string]] => {
    const folder = findTask(home, task_id);
    const resolution = ready.find((row) => row.folder === folder)?.stack?.resolution;
    const isRedone = folder !== undefined && readRow(home, folder).settled === 'redone';
    return [task_id, { output: outputOf(log), resolution, isRedone }];
  });
  return { ...tasks, run, refits, isStopping: hasMark(home, id, 'stop'), clashes: Object.fromEntries(clashes) };
}

export function refitOf(home: Home, id: string, commit: string | null): Refit | undefined {
  const last = commit ? lastPassed(home, { folder: requireTask(home, id), commit }) : undefined;
  if (!last) return undefined;
  const { state, clash } = last;
  return { task_id: state.task_id, commit: commitOf(state), with: clash.with.map(({ task_id }) => task_id) };
}

export async function stacksView(home: Home, known: KnownQueue): Promise<BranchStack[]> {
  return stacksOf(home, (await known.overview()).groups.land);
}

export async function placeView(home: Home, known: KnownQueue, id: string): Promise<PlaceView> {
  const folder = requireTask(home, id);
  const { groups } = await known.overview();
  const own = groups.land.find((row) => row.folder === folder);
  const { task_id } = own ?? readRow(home, folder);
  const neighbours = groups.land.filter((row) => row.repo === own?.repo && row.base_branch === own.base_branch);
  return {
    stack: stacksOf(home, neighbours)[0],
    output: outputOf(own?.stack?.log),
    resolutions: Object.values(groups).flatMap((rows) => rows.filter(({ resolves }) => resolves === task_id)),
  };
}

export function pullRequestView(home: Home, id: string): PullRequestView | null {
  const record = readPullRequest(home, requireTask(home, id));
  if (!record) return null;
  const follow_ups = record.follow_ups.map(({ about, text }) => ({ items: about.length, isWaiting: Boolean(text) }));
  return { number: record.number, head: record.head, base: record.base, follow_ups };
}

function stacksOf(home: Home, ready: Row[]): BranchStack[] {
  const files = readStacks(home);
  return [...groupBy(ready.toReversed(), ({ repo, base_branch }) => `${repo} ${base_branch}`).values()].map((rows) => {
    const [{ repo, base_branch: branch }] = rows;
    const tried = files.get(stackName(repo ?? '', branch ?? ''))?.tasks ?? [];
    const order = new Map(tried.map(({ task_id }, index) => [task_id, index]));
    const indexOf = ({ task_id }: Row): number => order.get(task_id) ?? order.size;
    return { repo, branch, rows: rows.toSorted((a, b) => indexOf(a) - indexOf(b)) };
  });
}

function outputOf(log: string | undefined): string {
  return log ? plain(readTail(log, OUTPUT_BYTES)).trim() : '';
}
