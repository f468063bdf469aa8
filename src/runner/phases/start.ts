import { type Base, headOf } from '../../protocol/state.ts';
import { commandLine } from '../../store/home.ts';
import { findDependency } from '../../store/intake/series.ts';
import { isMergedInto } from '../../store/tasks/pull-requests.ts';
import { readState, readTask } from '../../store/tasks/records.ts';
import { withRedos } from '../../store/tasks/redos.ts';
import { Fault } from '../../system/errors.ts';
import { combine, pinBase, type Start } from '../../workspace/start/base.ts';
import { readStanding, readStandings } from '../../workspace/start/landed.ts';
import { pinRemoteBase } from '../../workspace/start/remote-base.ts';
import type { TaskRun } from '../run.ts';

/** The task's own base, with its dependencies' work on top. */
export async function findStart(run: TaskRun): Promise<Start> {
  const { settings, repo } = run;
  const { resolves } = run.task.accepted;
  if (resolves) {
    return { commit: resolves.onto, trusted: resolves.tip, branch: resolves.branch, dependencies: [], resolves };
  }
  const fetched = await pinRemoteBase(repo, run.task, settings, run.services.config);
  const own = fetched ?? (await pinBase(repo, run.task.accepted.location, settings));
  const all = settings.workspace === 'in_place' ? [] : await readDependencies(run, own.branch, fetched?.commit);
  // What has landed is in the branch already, and may have been changed there since.
  const unlanded = all.filter(({ isLanded }) => !isLanded);
  const listed = (list: Dependency[]): Base['dependencies'] =>
    list.map(({ name, commit }) => ({ task_id: name, commit }));
  const built = {
    dependencies: listed(unlanded),
    ...(unlanded.length < all.length && { landed_dependencies: listed(all.filter(({ isLanded }) => isLanded)) }),
  };
  const [first, ...rest] = unlanded;
  if (!first) return { ...own, trusted: own.commit, ...built };
  if (settings.base === undefined && unlanded.length === all.length) {
    return {
      commit: await combine(repo, first, rest, first.trusted),
      trusted: first.trusted,
      branch: first.branch,
      ...built,
    };
  }
  return {
    commit: await combine(repo, { name: 'the base', commit: own.commit }, unlanded, own.commit),
    trusted: own.commit,
    branch: own.branch,
    ...built,
  };
}

interface Dependency extends Omit<Start, 'dependencies'> {
  name: string;
  isLanded: boolean;
}

/** The passed work of the dependencies in this repository. The others only had to finish first. */
async function readDependencies(run: TaskRun, onBranch: string | null, remoteTip?: string): Promise<Dependency[]> {
  const { home } = run.services;
  const dependencies: Dependency[] = [];
  for (const name of run.settings.depends_on) {
    const named = findDependency(home, name, run.folder);
    // A task that has been redone is replaced, as soon as the new one has passed.
    const folder = named && withRedos(home, named, run.folder).findLast((it) => readState(home, it).state === 'done');
    const state = folder ? readState(home, folder) : undefined;
    if (!folder || !state?.work.base) {
      throw new Fault('dependency_failed', `It depends on ${name}, which has not passed`);
    }
    const resolved = state.work.base.resolves?.task_id;
    if (resolved) {
      const cure = `Name ${resolved} in depends_on instead.`;
      throw new Fault('dependency_conflict', `It depends on ${name}, which lands only as part of ${resolved}`, cure);
    }
    const hasWork = state.work.commits.length > 0 || state.work.base.dependencies.length > 0;
    if (!hasWork || readTask(home, folder).accepted.location.git_dir !== run.repo.gitDir) continue;
    const { trusted, branch } = state.work.base;
    const commit = headOf(state);
    // The forge has the last word on a pull request, which the local branch may not have pulled yet.
    const isMerged = isMergedInto(home, folder, onBranch);
    const standing = isMerged
      ? undefined
      : remoteTip
        ? (await readStandings(home, run.repo, remoteTip, new Map([[folder, state]]))).get(folder)
        : await readStanding(home, run.repo, folder, state, onBranch);
    if (standing?.arrivedAs && standing.landed !== commit) {
      const cure = `Land it again (${commandLine(home, 'land', state.task_id)}) and retry, or drop it from depends_on.`;
      throw new Fault('dependency_conflict', `It depends on ${name}, which was reverted on ${onBranch}`, cure);
    }
    dependencies.push({
      name: state.task_id,
      commit,
      trusted,
      branch,
      isLanded: isMerged || standing?.landed === commit,
    });
  }
  return dependencies;
}
