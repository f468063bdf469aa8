import type { CommandContext } from '../gates/standalone.ts';
import { findBranch } from '../git/history/history.ts';
import type { LandResult } from '../protocol/landing.ts';
import { commandLine } from '../store/home.ts';
import { readNotes } from '../store/tasks/landing-notes.ts';
import { groupBy } from '../system/collections.ts';
import { Fault } from '../system/errors.ts';
import type { Candidate } from './candidate.ts';
import { lastResolved } from './integration/resolutions.ts';

/** Gives each task its branch by the name that it has now. */
export async function followRenames(candidates: Candidate[]): Promise<Candidate[]> {
  const followed: Candidate[] = [];
  for (const own of groupBy(candidates, ({ repo, branch }) => `${repo.gitDir} ${branch}`).values()) {
    const [{ repo, branch }] = own;
    const found = await findBranch(repo.store, branch).catch((error: unknown) => {
      // Landing on that branch meets the same fault, and reports it.
      if (!(error instanceof Fault)) throw error;
    });
    followed.push(...own.map((candidate) => ({ ...candidate, branch: found?.branch ?? branch })));
  }
  return followed;
}

/** What the caller saw, by task id: each task's commit, and the commit of its resolution if it had one. */
export interface Seen {
  commits?: Record<string, string>;
  resolutions?: Map<string, string | undefined>;
}

/** Refuses a task whose commit or resolution is not the one that the caller has named, or else that the last preview showed. */
export function refuseIfChanged(
  { home }: CommandContext,
  candidate: Candidate,
  { commits: seen, resolutions }: Seen,
): Candidate | LandResult {
  const { id, folder, commit, previewed } = candidate;
  const expected = seen ? (Object.hasOwn(seen, id) ? seen[id] : undefined) : (previewed ?? commit);
  const isResolvedAnew = resolutions?.has(id)
    ? resolutions.get(id) !== lastResolved(home, candidate)
    : previewed === commit && readNotes(home, folder).previewed_resolution !== lastResolved(home, candidate);
  if (expected === commit && !isResolvedAnew) return candidate;
  const unseen = seen ? 'Its commit is not one that you named' : 'It has changed since its preview';
  const why = expected === commit ? 'It has a new resolution since its preview' : unseen;
  const detail = `${why}. See it again first: ${commandLine(home, 'land', id, '--preview')}`;
  return { task_id: id, result: 'changed', detail, with: [] };
}
