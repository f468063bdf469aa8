import { listChanges } from '../../git/diff.ts';
import { findArrivals, findInEffect, hasChange, type Work } from '../../git/history/arrivals.ts';
import { findBranch, readLog, readTouches, resolveAll } from '../../git/history/history.ts';
import type { Repo } from '../../git/repo.ts';
import type { State } from '../../protocol/state.ts';
import type { Home } from '../../store/home.ts';
import { readNotes, workOf } from '../../store/tasks/landing-notes.ts';

/** How much of a task a branch has. */
export interface Standing {
  /** The commit that brought the task's current commit to the branch, even if that was reverted later. */
  arrivedAs: string | undefined;
  /** The commit of the task whose change the branch has now. */
  landed: string | undefined;
}

/** Asks git what `tip` has of each task. By folder. */
export async function readStandings(
  home: Home,
  repo: Repo,
  tip: string,
  states: Map<string, State>,
): Promise<Map<string, Standing>> {
  const all = [...states].map(([folder, state]) => ({ folder, state, work: workOf(home, folder, state) }));
  const known = await resolveAll(
    repo.store,
    all.flatMap(({ work }) => work.commits),
  );
  // An earlier commit of a task may have been collected as garbage.
  const withKnown = (work: Work): Work => ({ ...work, commits: work.commits.filter((commit) => known.has(commit)) });
  const arrivals = await findArrivals(
    repo,
    tip,
    all.map(({ work }) => withKnown(work)),
  );
  const standings = new Map<string, Standing>();
  for (const { folder, state, work } of all) {
    const commit = work.commits.at(-1) ?? '';
    const arrivedAs = arrivals.get(commit);
    let landed = await findInEffect(repo, tip, withKnown(work), arrivals);
    if (!known.has(commit)) {
      // Only the notes are left to tell. A task in place has no branch that would have kept its commit.
      if (work.hints[commit] !== undefined || state.work.base?.in_place) landed = commit;
    } else if (state.work.base?.in_place && (await isCommitted(repo, work.base, commit, tip))) landed = commit;
    standings.set(folder, { arrivedAs, landed });
  }
  return standings;
}

/** What a branch has of one task: by default, the branch that it is meant for. */
export async function readStanding(
  home: Home,
  repo: Repo,
  folder: string,
  state: State,
  branch = readNotes(home, folder).branch ?? state.work.base?.branch,
): Promise<Standing | undefined> {
  const found = branch ? await findBranch(repo.store, branch) : undefined;
  return found && (await readStandings(home, repo, found.tip, new Map([[folder, state]]))).get(folder);
}

/** The user commits edits that were made in place together with their own, so any trace of them counts. */
async function isCommitted(repo: Repo, base: string, commit: string, tip: string): Promise<boolean> {
  if (await hasChange(repo, commit, base, tip)) return false;
  const paths = (await listChanges(repo, base, commit)).map(({ path }) => path);
  const since = await readTouches(repo.store, await readLog(repo.store, [tip, `^${base}`]));
  return [...since.values()].some((files) => paths.some((path) => files.has(path)));
}
