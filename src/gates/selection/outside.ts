import { posix } from 'node:path';
import { memberOf, type Monorepo } from '../../ecosystems/monorepo.ts';
import type { Repo } from '../../git/repo.ts';
import { findMentions, literal, nameIn, patternsFor } from './references.ts';

/** The folders of the packages that files outside every package use. */
export interface OutsideUses {
  /** By a test, which still runs and needs them built. */
  tested: string[];
  /** By a tool's config or by other code, such as a setup file, which the checks of any package may load. */
  shared: string[];
}

const TEST = /[._-](test|spec)\.[cm]?[jt]sx?$/;
const MAY_BE_LOADED =
  /\.[cm]?[jt]sx?$|(^|\/)(package\.json|[^/]*(eslint|prettier|biome|jest|vitest|mocha|babel)[^/]*)$/;
/** Code that shows or measures the packages. No check of theirs loads it. */
const SHOWCASE = /^(docs?|website|examples?|bench(marks?)?|\.github)\//;

/** Undefined if the commit cannot be searched. */
export async function findOutsideUses(
  repo: Repo,
  commit: string,
  { root, members }: Monorepo,
): Promise<OutsideUses | undefined> {
  const pathOf = (folder: string): string => posix.relative(root, folder) || '.';
  const folders = members.map(({ folder }) => literal(pathOf(folder))).join('|');
  const names = members.flatMap(({ importedAs }) => importedAs);
  const mentions = await findMentions(repo, commit, [`[/'"](${folders})[/'"]`, ...patternsFor(names)]);
  if (!mentions) return undefined;
  const uses: OutsideUses = { tested: [], shared: [] };
  for (const [file, text] of mentions.filter(([path]) => !memberOf(members, path) && MAY_BE_LOADED.test(path))) {
    const used = members.filter(
      ({ folder, importedAs }) =>
        importedAs.includes(nameIn(text)) || `/${text.replaceAll(/['"]/g, '/')}/`.includes(`/${pathOf(folder)}/`),
    );
    if (TEST.test(file)) uses.tested.push(...used.map(({ folder }) => folder));
    else if (!SHOWCASE.test(posix.relative(root, file))) uses.shared.push(...used.map(({ folder }) => folder));
  }
  return uses;
}
