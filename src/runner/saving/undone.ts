import { listChanges, readDiffstat } from '../../git/diff.ts';
import { baseOf, type Change } from '../../protocol/state.ts';
import { readStanding } from '../../workspace/start/landed.ts';
import type { TaskRun } from '../run.ts';

/** A follow-up that puts everything back is the same as its base. It is a change all the same if the work has landed. */
export async function withUndone(run: TaskRun, commit: string, change: Change): Promise<Change> {
  const { services, repo, folder, state } = run;
  if (change.files.length > 0 || state.work.commits.length === 0 || baseOf(state).in_place) return change;
  const undoes = (await readStanding(services.home, repo, folder, state))?.landed;
  if (!undoes) return change;
  const changes = await listChanges(repo, undoes, commit);
  return {
    ...change,
    files: changes.map(({ path }) => path),
    diffstat: await readDiffstat(repo, undoes, commit),
    undoes,
  };
}
