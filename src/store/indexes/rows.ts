import type { Outcome } from '../../protocol/outcome.ts';
import { commitOf, isActive, secondsRun, type State, tokensUsed, updatedAt } from '../../protocol/state.ts';
import type { AcceptedTask } from '../../protocol/task.ts';
import { codeOf, messageOf } from '../../system/errors.ts';
import { oneLine, titleOf } from '../../system/text.ts';
import type { Home } from '../home.ts';
import { addNotes, type LandingNotes, readNotes } from '../tasks/landing-notes.ts';
import { pullRequestField } from '../tasks/pull-requests.ts';
import { readState, readTask } from '../tasks/records.ts';
import { appendRow, type Row } from './ledger.ts';

export function rowOf(folder: string, task: AcceptedTask, state: State): Row {
  return {
    task_id: state.task_id,
    folder,
    title: titleOf(task.prompt, 80),
    state: state.state,
    verdict: state.verdict,
    reason: state.reason && {
      code: state.reason.code,
      message: oneLine(state.request?.questions[0] ?? state.reason.message),
    },
    repo: task.accepted.location.root,
    base_branch: state.work.base?.branch ?? null,
    branch: state.work.branch?.name ?? null,
    commit: commitOf(state),
    diffstat: state.work.change?.diffstat ?? null,
    ...(state.work.base?.in_place && { in_place: true }),
    ...(task.accepted.resolves && { resolves: task.accepted.resolves.task_id }),
    seconds: Math.round(secondsRun(updatedAt(state, new Date().toISOString()))),
    tokens: tokensUsed(state),
    updated_at: state.updated_at,
    ...(isActive(state) && { activity: state.waiting_for ?? state.activity, progress: state.progress }),
  };
}

/** The row of something that has no readable task behind it. */
export function faultRow(folder: string, reason: Outcome['reason'], at: string): Row {
  return {
    task_id: folder,
    folder,
    title: '',
    state: 'error',
    verdict: 'BLOCKED',
    reason: reason ? { code: reason.code, message: oneLine(reason.message) } : null,
    repo: null,
    base_branch: null,
    branch: null,
    commit: null,
    diffstat: null,
    seconds: 0,
    tokens: 0,
    updated_at: at,
  };
}

/** Reads a row from the task's own files, without asking git. */
export function readRow(home: Home, folder: string): Row {
  try {
    const row = rowOf(folder, readTask(home, folder), readState(home, folder));
    const notes = readNotes(home, folder);
    const settled = row.state === 'done' && notes.commit === row.commit && notes.how;
    return { ...withTarget(row, notes), ...pullRequestField(home, folder), ...(settled && { settled }) };
  } catch (error) {
    return faultRow(
      folder,
      { code: codeOf(error) ?? 'state_corrupt', message: messageOf(error) },
      new Date().toISOString(),
    );
  }
}

/** The row with the branch and the repository that the user has named for landing. */
export function withTarget(row: Row, { branch, location }: LandingNotes): Row {
  return { ...row, base_branch: branch ?? row.base_branch, repo: location?.root ?? row.repo };
}

/** Records that a passed commit needs no more attention. Git has the last word on `landed`. */
export function settle(
  home: Home,
  folder: string,
  commit: string | null,
  how: Row['settled'],
  more: LandingNotes = {},
): void {
  addNotes(home, folder, { ...more, commit, how });
  const row = readRow(home, folder);
  // A retry may have moved the task on meanwhile.
  if (row.settled) appendRow(home, row);
}
