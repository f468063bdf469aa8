import { posix } from 'node:path';
import { ancestors } from '../../ecosystems/sources.ts';
import type { Changed } from './affected.ts';
import { findMentions, stemOf } from './references.ts';

/** Also a bare "..", as in `file:..`, but not the end of an ellipsis. */
const PATH_UPWARDS = String.raw`(^|[^.[:alnum:]])\.\.(/[[:alnum:]_@./-]*|['"]|$)`;
/** These show the code or drive it from outside, and mostly need a network or a browser. */
const SITES = /(^|\/)(docs?|documentation|(web)?site|e2e)(\/|$)/i;

/** Of these other projects, those that lead by a relative path or a link into a project that the change reaches. */
export async function findDependents(change: Changed, projects: readonly string[]): Promise<string[]> {
  const { repo, commit, paths, files } = change;
  const candidates = projects.filter((folder) => !SITES.test(folder));
  if (candidates.length === 0 || files.length === 0) return [];
  const mentions = await findMentions(repo, commit, [PATH_UPWARDS]);
  if (!mentions) return candidates;

  const roots = [...projects, repo.folder].toSorted((a, b) => b.length - a.length);
  const ownerOf = (path: string): string => roots.find((root) => `${path}/`.startsWith(`${root}/`)) ?? '';
  const known = new Set(paths.flatMap((path) => [stemOf(path), ...ancestors(path)]));
  const edges = mentions.flatMap(([file, text]) => {
    const from = ownerOf(file);
    const path = /\.\.[^'"]*/.exec(text)?.[0];
    if (!path || !candidates.includes(from)) return [];
    // A script's paths count from where it is run, which is its project.
    const target = [posix.dirname(file), from]
      .map((folder) => posix.join(folder, path).replace(/^\.\/?$/, ''))
      .find((it) => known.has(stemOf(it)));
    return target === undefined ? [] : { from, to: ownerOf(target) };
  });
  const reached = new Set(files.map(ownerOf));
  for (const folder of reached) for (const { from, to } of edges) if (to === folder) reached.add(from);
  return candidates.filter((folder) => reached.has(folder));
}
