import { join } from 'node:path';
import { findBranch } from '../../git/history/history.ts';
import { commitOf } from '../../protocol/state.ts';
import { invalidTask } from '../../protocol/task.ts';
import { loadConfig } from '../../store/config.ts';
import { type Home, taskPath } from '../../store/home.ts';
import { settle } from '../../store/indexes/rows.ts';
import type { Acceptance } from '../../store/intake/accept.ts';
import { pathsOfCopies } from '../../store/tasks/attachments.ts';
import { readNotes } from '../../store/tasks/landing-notes.ts';
import { isMergedInto } from '../../store/tasks/pull-requests.ts';
import { findTask, readState, readTask, requireTask } from '../../store/tasks/records.ts';
import { redoName, withRedos } from '../../store/tasks/redos.ts';
import { paragraphs, section } from '../../system/text.ts';
import { repoAt } from '../../workspace/open-repo.ts';
import { readStanding } from '../../workspace/start/landed.ts';
import { submitTasks } from './submit.ts';

/** Queues a passed task again, as a new task on the tip of its base branch. */
export async function redoTask(home: Home, id: string): Promise<Acceptance[]> {
  const folder = requireTask(home, id);
  const original = readTask(home, folder);
  const { accepted, task_id: __, not_before: ___, ...task } = original;
  const state = readState(home, folder);
  const commit = commitOf(state);
  const [{ base }, notes] = [state.work, readNotes(home, folder)];
  const target = notes.branch ?? base?.branch;
  if (state.state !== 'done' || !commit || !base || !target || base.in_place) {
    throw invalidTask(
      `${id} has no passed commit on a branch to redo`,
      '`intray retry` goes on with a task that has not passed.',
    );
  }
  const { location = accepted.location } = notes;
  const repo = repoAt(location, loadConfig(home).workspaces_dir, new AbortController().signal);
  const branch = (await findBranch(repo.store, target))?.branch ?? target;
  if (
    isMergedInto(home, folder, branch) ||
    (await readStanding(home, repo, folder, state, branch))?.landed === commit
  ) {
    throw invalidTask(`${id} has landed, so there is nothing to redo`);
  }
  // The new task asks git which of these have landed.
  const depends_on = [...base.dependencies, ...(base.landed_dependencies ?? [])].flatMap(({ task_id }) => {
    const dependency = findTask(home, task_id);
    const last = dependency && withRedos(home, dependency).at(-1);
    return last ? readState(home, last).task_id : [];
  });
  const prompt = paragraphs(
    task.prompt,
    section('What the lead has said since', state.lead.notes),
    `This was done once, as commit ${commit} (see \`git show ${commit}\`), but that no longer fits the branch. Do it again on the code as it is now, and keep what others have changed.`,
  );
  const queued = await submitTasks(home, redoName(folder), {
    ...task,
    ...state.lead.options,
    prompt,
    attachments: pathsOfCopies(taskPath(home, folder), original),
    depends_on,
    base: `refs/heads/${branch}`,
    repo: join(location.root, location.folder),
  });
  settle(home, folder, commit, 'redone');
  return queued;
}
