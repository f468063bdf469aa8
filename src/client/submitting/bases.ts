import { settingsAt } from '../../protocol/settings.ts';
import { loadConfig } from '../../store/config.ts';
import type { Home } from '../../store/home.ts';
import { readState, readTask } from '../../store/tasks/records.ts';
import { Fault } from '../../system/errors.ts';
import { digest, someOf } from '../../system/text.ts';
import { repoAt } from '../../workspace/open-repo.ts';
import { findBaseNotes } from '../../workspace/start/base-notes.ts';
import { pinRef } from '../../workspace/start/pin-ref.ts';

/** What a task starts from, as a phrase, and the sentences that its user should read about that. */
export interface BaseWords {
  from: string;
  notes: string[];
}

/** Describes each distinct base of the tasks. One that git cannot tell of is left out: the task's own run says why. */
export async function describeBases(home: Home, folders: readonly string[]): Promise<BaseWords[]> {
  const described = new Map<string, BaseWords | undefined>();
  for (const folder of folders) {
    try {
      const [config, task, state] = [loadConfig(home), readTask(home, folder), readState(home, folder)];
      const { base: named, workspace, depends_on } = settingsAt(task, config, state);
      const [{ location }, { base }] = [task.accepted, state.work];
      const isFolder = workspace === 'in_place' || named === 'working-tree';
      const key = digest([location, base?.commit, named, isFolder, depends_on.length > 0]);
      if (!location.git_dir || described.has(key)) continue;
      described.set(key, undefined);

      const repo = repoAt(location, config.workspaces_dir, new AbortController().signal);
      const ref = isFolder ? 'HEAD' : (named ?? location.head ?? 'HEAD');
      const { branch, commit } = base ? { ...base, commit: base.trusted } : await pinRef(repo, ref);
      const others = base?.dependencies.map(({ task_id }) => task_id) ?? depends_on;
      const from = [
        `${branch ?? (isFolder ? 'HEAD' : (named ?? 'HEAD'))} at ${commit.slice(0, 10)}`,
        isFolder && 'with your uncommitted work',
        others.length > 0 && `with the work of ${base ? someOf(others, 3) : 'what it depends on'}`,
      ];
      const notes = (await findBaseNotes(repo, branch, config)).map(({ message, cure }) =>
        base ? message : `${message} ${cure}`,
      );
      described.set(key, { from: from.filter(Boolean).join(', '), notes });
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
    }
  }
  return [...described.values()].filter((words) => words !== undefined);
}
