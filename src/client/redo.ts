import { seriesOf } from '../protocol/names.ts';
import { commitOf } from '../protocol/state.ts';
import { invalidTask } from '../protocol/task.ts';
import { type Home, taskPath } from '../store/home.ts';
import { landedCommit, readRow, settle } from '../store/indexes/rows.ts';
import type { Acceptance } from '../store/intake/accept.ts';
import { pathsOfCopies } from '../store/tasks/attachments.ts';
import { isMergedInto } from '../store/tasks/pull-requests.ts';
import { findTask, readState, readTask, requireTask } from '../store/tasks/records.ts';
import { paragraphs, section } from '../system/text.ts';
import { submitTasks } from './submit.ts';

/** Queues a passed task again, as a new task on the tip of its base branch. */
export async function redoTask(home: Home, id: string): Promise<Acceptance[]> {
  const folder = requireTask(home, id);
  const original = readTask(home, folder);
  const { accepted: _, task_id: __, not_before: ___, ...task } = original;
  const state = readState(home, folder);
  const commit = commitOf(state);
  if (state.state !== 'done' || !commit || !state.work.base?.branch || state.work.base.in_place) {
    throw invalidTask(
      `${id} has no passed commit on a branch to redo`,
      '`intray retry` goes on with a task that has not passed.',
    );
  }
  if (landedCommit(home, folder) === commit || isMergedInto(home, folder, state.work.base.branch)) {
    throw invalidTask(`${id} has landed, so there is nothing to redo`);
  }
  const depends_on = state.work.base.dependencies.flatMap(({ task_id }) => {
    const dependency = findTask(home, task_id);
    const settled = dependency && readRow(home, dependency).settled;
    return settled === 'landed' ? [] : settled === 'redone' ? [redoName(dependency ?? '')] : [task_id];
  });
  const prompt = paragraphs(
    task.prompt,
    section('What the lead has said since', state.lead.notes),
    `This was done once, as commit ${commit} (see \`git show ${commit}\`), but that no longer fits the branch. Do it again on the code as it is now, and keep what others have changed.`,
  );
  const accepted = await submitTasks(home, redoName(folder), {
    ...task,
    ...state.lead.options,
    prompt,
    attachments: pathsOfCopies(taskPath(home, folder), original),
    depends_on,
    base: `refs/heads/${state.work.base.branch}`,
  });
  settle(home, folder, commit, 'redone');
  return accepted;
}

function redoName(folder: string): string {
  return seriesOf(`redo-${folder}`);
}
