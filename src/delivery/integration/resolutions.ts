import { isAncestor } from '../../git/repo.ts';
import type { Clash } from '../../protocol/clash.ts';
import { numbered } from '../../protocol/names.ts';
import { commitOf, type State } from '../../protocol/state.ts';
import type { Home } from '../../store/home.ts';
import { findTask, readState, readTask } from '../../store/tasks/records.ts';
import { readStandings } from '../../workspace/start/landed.ts';
import { type Candidate, changeOf } from '../candidate.ts';

/** A task that the agent queued to put a clash right. */
export interface Resolution {
  folder: string;
  clash: Clash;
  state: State;
  drop: string;
}

interface Resolutions {
  resolutions: Resolution[];
  nextId: string;
}

/** The resolutions of a task's commit, oldest first, and the id for the next. */
export function readResolutions(home: Home, { folder, commit }: Pick<Candidate, 'folder' | 'commit'>): Resolutions {
  const { resolutions, nextId } = readAllResolutions(home, folder);
  return { resolutions: resolutions.filter(({ clash }) => clash.commit === commit), nextId };
}

/** The commit of the newest resolution that has passed. */
export function lastResolved(home: Home, candidate: Candidate): string | undefined {
  const last = lastPassed(home, candidate);
  return (last && commitOf(last.state)) ?? undefined;
}

export function lastPassed(home: Home, task: Pick<Candidate, 'folder' | 'commit'>): Resolution | undefined {
  return readResolutions(home, task).resolutions.findLast(({ state }) => state.state === 'done');
}

/** Those of all the task's commits. */
export function readAllResolutions(home: Home, folder: string): Resolutions {
  const resolutions: Resolution[] = [];
  for (let number = 1; ; number++) {
    const nextId = `${numbered('resolve', number)}.${folder}`;
    const found = findTask(home, nextId);
    if (!found) return { resolutions, nextId };
    const { resolves: clash, drop } = readTask(home, found).accepted;
    if (clash && findTask(home, clash.task_id) === folder) {
      resolutions.push({ folder: found, clash, drop, state: readState(home, found) });
    }
  }
}

/**
 * Gives each task the change of its newest resolution that has passed, and still applies. That holds only while every
 * task that it was fitted to is landing too, or has landed, with the same commit.
 */
export async function withResolutions(home: Home, candidates: Candidate[], tip: string): Promise<Candidate[]> {
  const byId = new Map(candidates.map((candidate) => [candidate.id, candidate]));
  const resolve = async (candidate: Candidate): Promise<Candidate> => {
    const isThere = async ({ task_id, commit }: Clash['with'][number]): Promise<boolean> => {
      if (byId.get(task_id)?.commit === commit) return true;
      const folder = findTask(home, task_id);
      if (!folder) return isAncestor(candidate.repo, commit, tip);
      const standings = await readStandings(home, candidate.repo, tip, new Map([[folder, readState(home, folder)]]));
      return standings.get(folder)?.landed === commit;
    };
    // A resolution of a follow-up alone is not the whole task, should the branch have lost the earlier part.
    const fitting: Resolution[] = [];
    for (const resolution of readResolutions(home, candidate).resolutions) {
      const { from, to } = resolution.clash;
      const isOfOne = fitting.some(({ state }) => commitOf(state) === to);
      if (isOfOne || from === changeOf(candidate).from) fitting.unshift(resolution);
    }
    for (const { clash, state, drop } of fitting) {
      const [to, branch] = [commitOf(state), state.work.branch?.name];
      if (state.state !== 'done' || !to || !(await Promise.all(clash.with.map(isThere))).every(Boolean)) continue;
      // The user turns a resolution down by deleting its branch.
      if (!(await isAncestor(candidate.repo, to, `refs/heads/${branch}`))) continue;
      return {
        ...candidate,
        // It was made on top of all that was stacked by then.
        drop,
        resolution: {
          id: state.task_id,
          from: clash.onto,
          to,
          with: clash.with,
          passedAt: Date.parse(state.updated_at),
        },
        needs: [...candidate.needs, ...clash.with.flatMap(({ task_id }) => byId.get(task_id)?.folder ?? [])],
      };
    }
    return candidate;
  };
  const resolved: Candidate[] = [];
  for (const candidate of candidates) resolved.push(await resolve(candidate));
  return resolved;
}
