import { nameGates } from '../gates/names.ts';
import { isAncestor, type Repo, resolve } from '../git/repo.ts';
import type { Clash } from '../protocol/clash.ts';
import type { Config } from '../protocol/config.ts';
import type { Gate } from '../protocol/evidence.ts';
import type { LandResult } from '../protocol/landing.ts';
import { type Settings, settingsAt } from '../protocol/settings.ts';
import { type Base, commitOf, describeProgress } from '../protocol/state.ts';
import type { Home } from '../store/home.ts';
import { landedCommit, readRow } from '../store/indexes/rows.ts';
import { readPullRequest } from '../store/tasks/pull-requests.ts';
import { findTask, readState, readTask } from '../store/tasks/records.ts';
import { gatesOf } from '../task/contract.ts';
import { repoAt } from '../workspace/open-repo.ts';

/** A passed task that could land. */
export interface Candidate {
  id: string;
  folder: string;
  repo: Repo;
  settings: Settings;
  base: Base;
  /** The branch to land on. */
  branch: string;
  /** The task's own branch. */
  source: string | undefined;
  commit: string;
  /** Whether it has adopted commits made by hand, which then land one by one. */
  isTakenOver: boolean;
  /** An earlier commit of the task that has landed. Only what came after it is still to land. */
  landed: string | undefined;
  gates: Gate[];
  /** Whether its lead allowed or approved weaker checks. */
  mayWeaken: boolean;
  /** The folders of the tasks that it was built on, less those that have landed. */
  needs: string[];
  drop: string;
  /** The passed task that made this one's change again, to fit those that it clashed with. */
  resolution?: { id: string; with: Clash['with'] } & Span;
}

/** A change: what differs between two commits. */
export interface Span {
  from: string;
  to: string;
}

/** What landing the task would apply. */
export function changeOf({ resolution, landed, base, commit }: Candidate): Span {
  return resolution ? { from: resolution.from, to: resolution.to } : { from: landed ?? base.commit, to: commit };
}

export function isSuccess({ result }: LandResult): boolean {
  return result === 'landed' || result === 'green' || result === 'already';
}

/** The task as a candidate, or why it is none. */
export function readCandidate(home: Home, config: Config, folder: string, signal: AbortSignal): Candidate | LandResult {
  const [task, state] = [readTask(home, folder), readState(home, folder)];
  const {
    task_id: id,
    work: { base },
  } = state;
  const commit = commitOf(state);
  const outcome = (result: LandResult['result'], detail: string): LandResult => ({
    task_id: id,
    result,
    detail,
    with: [],
  });
  if (state.state !== 'done' || !base) return outcome('unfit', `It ${describeProgress(state)}`);
  if (base.resolves) return outcome('unfit', `It lands as part of ${base.resolves.task_id}`);
  if (!commit) return outcome('already', 'It changed nothing');
  if (base.in_place) return outcome('already', 'It was done in place');
  if (readPullRequest(home, folder)) return outcome('unfit', 'It is delivered by pull request');
  if (!base.branch) return outcome('unfit', 'Its base is not a local branch');
  if (readRow(home, folder).settled === 'landed') return outcome('already', 'It has landed before');

  const settings = settingsAt(task, config, state);
  const defined = gatesOf(settings, state.work.base);
  // The config may have changed since the task passed. A version 1 state has only the results.
  const gates =
    state.evidence?.gates?.ran ??
    (state.evidence?.gates?.results ?? []).flatMap(
      ({ name, command }) =>
        defined.find((gate) => gate.name === name && gate.command === command) ?? nameGates([{ name, command }]),
    );
  const repo = repoAt(task.accepted.location, config.workspaces_dir, signal);
  return {
    id,
    folder,
    repo,
    settings,
    base,
    branch: base.branch,
    source: state.work.branch?.name,
    commit,
    isTakenOver: state.work.adopted !== undefined,
    landed: landedCommit(home, folder),
    gates,
    mayWeaken:
      settings.allow.includes('check_changes') ||
      state.lead.approvals.some((given) => given.subject === 'check_changes' && given.commit === commit),
    needs: unlandedUnder(home, base),
    drop: task.accepted.drop,
  };
}

/** Whether git still has every commit that landing the task takes. */
export async function hasCommits({ repo, commit, landed }: Candidate): Promise<boolean> {
  for (const needed of landed ? [commit, landed] : [commit]) {
    if (!(await resolve(repo.store, `${needed}^{commit}`))) return false;
  }
  return true;
}

/** Whether the user has deleted the task's branch, or moved it off the commit that passed. */
export async function isDiscarded({ repo, source, commit }: Candidate): Promise<boolean> {
  return source !== undefined && !(await isAncestor(repo, commit, `refs/heads/${source}`));
}

/** A dependency that changed nothing itself stands for what it was built on. */
function unlandedUnder(home: Home, base: Base): string[] {
  return base.dependencies.flatMap(({ task_id }) => {
    const folder = findTask(home, task_id);
    if (!folder || readRow(home, folder).settled === 'landed') return [];
    const state = readState(home, folder);
    return state.work.commits.length === 0 && state.work.base ? unlandedUnder(home, state.work.base) : [folder];
  });
}

/** Oldest first, but each waits for what it needs. */
export function inLandingOrder(candidates: Candidate[]): Candidate[] {
  const waiting = new Map(candidates.toSorted((a, b) => (a.drop < b.drop ? -1 : 1)).map((it) => [it.folder, it]));
  const ordered: Candidate[] = [];
  for (let placed = true; placed;) {
    placed = false;
    for (const candidate of waiting.values()) {
      if (candidate.needs.some((need) => waiting.has(need))) continue;
      ordered.push(candidate);
      placed = waiting.delete(candidate.folder);
      break;
    }
  }
  // Two resolutions can each have been fitted to the other's task. The stack then says what each one needs.
  return [...ordered, ...waiting.values()];
}
