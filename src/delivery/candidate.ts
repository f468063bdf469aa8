import { basename } from 'node:path';
import { nameGates } from '../gates/names.ts';
import type { Repo } from '../git/repo.ts';
import type { Clash } from '../protocol/clash.ts';
import type { Config } from '../protocol/config.ts';
import type { Gate } from '../protocol/evidence.ts';
import type { LandResult } from '../protocol/landing.ts';
import { type Settings, settingsAt } from '../protocol/settings.ts';
import { type Base, commitOf, describeProgress, isActive, type State } from '../protocol/state.ts';
import type { Location } from '../protocol/task.ts';
import { commandLine, type Home } from '../store/home.ts';
import { readNotes } from '../store/tasks/landing-notes.ts';
import { readPullRequest } from '../store/tasks/pull-requests.ts';
import { readState, readTask } from '../store/tasks/records.ts';
import { statOf } from '../system/files.ts';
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
  state: State;
  /** Where the user has said that the repository is now. */
  location: Location | undefined;
  previewed: string | undefined;
  /** A task that was reverted lands again only if the user names it. */
  isNamed: boolean;
  /** From git, once it is planned: the commit of the task whose change the branch has. Only the rest is to land. */
  landed?: string;
  /** From git too: the commit that took the task's own to the branch. */
  arrivedAs?: string;
  gates: Gate[];
  /** Whether its lead allowed or approved weaker checks. */
  mayWeaken: boolean;
  /** The folders of the tasks that it was built on and that the branch lacks, once it is planned. */
  needs: string[];
  drop: string;
  /** The passed task that made this one's change again, to fit those that it clashed with. */
  resolution?: { id: string; with: Clash['with']; passedAt: number } & Span;
}

/** What the user has said of where tasks are to land. */
export interface Target {
  onto?: string;
  location?: Location;
  isNamed?: boolean;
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
export function readCandidate(
  home: Home,
  config: Config,
  folder: string,
  signal: AbortSignal,
  target: Target = {},
): Candidate | LandResult {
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
  if (state.state !== 'done' || !base) {
    const next = isActive(state) ? commandLine(home, 'wait', id) : commandLine(home, 'show', id);
    return outcome('unfit', `It ${describeProgress(state)}. Only a task that has passed can land: ${next}`);
  }
  if (base.resolves) return outcome('unfit', `It lands as part of ${base.resolves.task_id}`);
  if (!commit) return outcome('already', 'It changed nothing');
  if (base.in_place) return outcome('already', 'It was done in place');
  if (readPullRequest(home, folder)) return outcome('unfit', 'It is delivered by pull request');
  const notes = readNotes(home, folder);
  const own = task.accepted.location;
  if (!own.git_dir) return outcome('unfit', `Its folder has no git. Apply its patch: ${commandLine(home, 'diff', id)}`);
  const location = target.location ? { ...target.location, folder: own.folder, head: own.head } : notes.location;
  const repo = repoAt(location ?? own, config.workspaces_dir, signal);
  // Git finds the main work tree by itself, unless the git folder is kept apart from it.
  const knowsItsFolder = basename(repo.gitDir) === '.git';
  if (!statOf(repo.gitDir) || (!statOf(repo.root) && !knowsItsFolder)) {
    const command = commandLine(home, 'land', id, '--repo PATH');
    const detail = `There is no repository at ${repo.root}. Put it back, or say where it is: ${command}`;
    return { ...outcome('held', detail), asks: 'repo' };
  }
  const branch = target.onto ?? notes.branch ?? base.branch;
  if (!branch) return askForBranch(home, id, 'It did not start from a local branch');

  const settings = settingsAt(task, config, state);
  const defined = gatesOf(settings, state.work.base);
  // The config may have changed since the task passed. A version 1 state has only the results.
  const gates =
    state.evidence?.gates?.ran ??
    (state.evidence?.gates?.results ?? []).flatMap(
      ({ name, command }) =>
        defined.find((gate) => gate.name === name && gate.command === command) ?? nameGates([{ name, command }]),
    );
  return {
    id,
    folder,
    repo,
    settings,
    base,
    branch,
    source: state.work.branch?.name,
    commit,
    state,
    location,
    previewed: notes.previewed,
    isNamed: target.isNamed ?? false,
    gates,
    mayWeaken:
      settings.allow.includes('check_changes') ||
      state.lead.approvals.some((given) => given.subject === 'check_changes' && given.commit === commit),
    needs: [],
    drop: task.accepted.drop,
  };
}

export function askForBranch(home: Home, id: string, why: string): LandResult {
  const detail = `${why}. Name the branch to land on: ${commandLine(home, 'land', id, '--onto BRANCH')}`;
  return { task_id: id, result: 'unfit', detail, with: [], asks: 'onto' };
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
