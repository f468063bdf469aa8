import { SCHEMA_VERSION } from '../../protocol/format.ts';
import type { Outcome } from '../../protocol/outcome.ts';
import { commitOf, isActive, secondsRun, type State, tokensUsed, updatedAt } from '../../protocol/state.ts';
import type { AcceptedTask } from '../../protocol/task.ts';
import { codeOf, messageOf } from '../../system/errors.ts';
import { readCache, writeJson } from '../../system/files.ts';
import { oneLine, titleOf } from '../../system/text.ts';
import { type Home, taskPath } from '../home.ts';
import { pullRequestField } from '../tasks/pull-requests.ts';
import { readState, readTask } from '../tasks/records.ts';
import { appendRow, type Row } from './ledger.ts';

interface Settlement {
  commit: string | null;
  how: Row['settled'];
}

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

/** Reads a row from the task's own files. */
export function readRow(home: Home, folder: string): Row {
  try {
    const row = {
      ...rowOf(folder, readTask(home, folder), readState(home, folder)),
      ...pullRequestField(home, folder),
    };
    const settlement = row.state === 'done' ? readCache<Settlement>(taskPath(home, folder, 'settled.json')) : undefined;
    return settlement?.commit === row.commit ? { ...row, settled: settlement.how } : row;
  } catch (error) {
    return faultRow(
      folder,
      { code: codeOf(error) ?? 'state_corrupt', message: messageOf(error) },
      new Date().toISOString(),
    );
  }
}

/** The commit of this task that has landed, which a retry may have built on since. */
export function landedCommit(home: Home, folder: string): string | undefined {
  const settlement = readCache<Settlement>(taskPath(home, folder, 'settled.json'));
  return (settlement?.how === 'landed' && settlement.commit) || undefined;
}

/** Records that a passed commit needs no more attention. */
export function settle(home: Home, folder: string, commit: string | null, how: Row['settled']): void {
  const row = readRow(home, folder);
  // A retry may have moved the task on meanwhile.
  if (row.state !== 'done' || row.commit !== commit) return;
  writeJson(taskPath(home, row.folder, 'settled.json'), { schema_version: SCHEMA_VERSION, commit: row.commit, how });
  appendRow(home, { ...row, settled: how });
}
