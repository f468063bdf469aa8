import { type Base, describeProgress, type State } from '../protocol/state.ts';
import { commandLine, type Home } from '../store/home.ts';
import { findTask, readState } from '../store/tasks/records.ts';
import { withRedos } from '../store/tasks/redos.ts';
import { shellQuote } from '../system/text.ts';
import type { Standing } from '../workspace/start/landed.ts';

/** A task that another is built on. */
export interface Dependency {
  folder: string;
  /** The commit of it that was built on. */
  commit: string;
  /** It, and then each task that has redone it. The last is the one that is still to land. */
  states: Map<string, State>;
}

/** A dependency that changed nothing itself stands for what it was built on. */
export function dependenciesOf(home: Home, base: Base): Dependency[] {
  return [...base.dependencies, ...(base.landed_dependencies ?? [])].flatMap(({ task_id, commit }) => {
    const folder = findTask(home, task_id);
    if (!folder) return [];
    const { work } = readState(home, folder);
    if (work.base && !work.commits.includes(commit)) return dependenciesOf(home, work.base);
    return [{ folder, commit, states: new Map(withRedos(home, folder).map((it) => [it, readState(home, it)])) }];
  });
}

/** The folders of the tasks that must land first: those of which the branch has nothing as new as was built on. */
export function findNeeds(dependencies: Dependency[], standings: Map<string, Standing>): string[] {
  return dependencies.flatMap(({ commit, states }) => {
    const isMet = [...states].some(([folder, { work }]) => {
      const landed = standings.get(folder)?.landed;
      return landed !== undefined && work.commits.indexOf(landed) >= work.commits.indexOf(commit);
    });
    return isMet ? [] : [...states.keys()].slice(-1);
  });
}

/** The way on for a task that is built on one which is not landing. */
export function describeWayOn(home: Home, id: string, need: string): string {
  const state = readState(home, findTask(home, need) ?? need);
  if (state.work.base?.in_place) return `Commit the edits that ${need} made in your folder, and land again`;
  if (state.state === 'done') return `To land both, run: ${commandLine(home, 'land', need, shellQuote(id))}`;
  return `${need} ${describeProgress(state)}. Land again once it has passed`;
}
