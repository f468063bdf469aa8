import { type Monorepo, memberOf, type Selection } from '../../ecosystems/monorepo.ts';
import type { Repo } from '../../git/repo.ts';
import { findOutsideUses } from './outside.ts';
import { type Edge, findReferences } from './references.ts';

/** A commit, with the paths of its files and of those that differ from the base's. */
export interface Changed {
  repo: Repo;
  commit: string;
  paths: readonly string[];
  files: readonly string[];
}

/** The packages that a change can reach, or a clause that says why that may be any of them. */
export async function selectPackages(
  { repo, commit, paths, files }: Changed,
  before: Monorepo,
  after: Monorepo | undefined,
): Promise<Selection | string> {
  const outline = (monorepo?: Monorepo): string =>
    JSON.stringify(monorepo?.members.map(({ name, folder }) => [name, folder]));
  if (!after || outline(before) !== outline(after)) return 'a package was added, removed or renamed';
  const { members } = after;
  if (new Set(members.map(({ name }) => name)).size < members.length) return 'two packages have the same name';
  if (members.some(({ name, folder }) => !/^[\w@./-]+$/.test(name + folder))) {
    return "a package's name or folder cannot be given as a filter";
  }
  const outside = files.find((path) => (memberOf(members, path)?.folder ?? after.root) === after.root);
  if (outside !== undefined) return `${outside} is outside the packages' folders`;
  const references = await findReferences(repo, commit, paths, members);
  if (!references) return 'the files could not be searched for references between packages';

  const declared = [...before.members, ...members].flatMap(({ folder, needs }) =>
    needs.map((to): Edge => [folder, to]),
  );
  const edges = [...declared, ...references];
  // A package that holds another may take that one's files for its own.
  const changed = members
    .filter((member) => files.some((path) => memberOf([member], path)))
    .map(({ folder }) => folder);
  const checked = follow(
    changed,
    edges.map(([from, to]) => [to, from]),
  );
  if (checked.size === members.length) return 'the change reaches every package';
  const uses = await findOutsideUses(repo, commit, after);
  const isContained = uses?.shared.every((folder) => !checked.has(folder));
  return { checked, built: follow([...checked, ...(uses?.tested ?? [])], edges), files, isContained };
}

function follow(start: Iterable<string>, edges: readonly Edge[]): Set<string> {
  const reached = new Set(start);
  for (const folder of reached) for (const [from, to] of edges) if (from === folder) reached.add(to);
  return reached;
}
