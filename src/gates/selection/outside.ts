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
const MAY_BE_LOADED = /\.[cm]?[jt]sx?$|(eslint|prettier|biome|jest|vitest|mocha|babel)[^/]*$/;
/** Code that shows, measures or bundles the packages. No test or linter of theirs loads it. */
const NOT_CHECKS = /^((docs?|website|examples?|bench(marks?)?|\.github)\/|(rollup|rolldown|tsup|tsdown)\.config\.)/;

/** Undefined if the commit cannot be searched. */
export async function findOutsideUses(
  repo: Repo,
  commit: string,
  { root, members }: Monorepo,
): Promise<OutsideUses | undefined> {
  const pathOf = (folder: string): string => posix.relative(root, folder) || '.';
  const folders = members.map(({ folder }) => literal(pathOf(folder))).join('|');
  const names = members.flatMap(({ importedAs }) => importedAs);
  // A pattern such as "lib/**" or "lib/" only chooses files, as a linter's overrides do, and loads none.
  const paths = `(/(${folders})/|[/'"\` ](${folders})(/[^'"\`* ]+)?)(['"\`]|$)`;
  const mentions = await findMentions(repo, commit, [paths, ...patternsFor(names)]);
  if (!mentions) return undefined;
  const uses: OutsideUses = { tested: [], shared: [] };
  for (const [file, text] of mentions.filter(([path]) => !memberOf(members, path) && MAY_BE_LOADED.test(path))) {
    const used = members.filter(
      ({ folder, importedAs }) =>
        importedAs.includes(nameIn(text)) || `/${text.replaceAll(/['"` ]/g, '/')}/`.includes(`/${pathOf(folder)}/`),
    );
    if (TEST.test(file)) uses.tested.push(...used.map(({ folder }) => folder));
    else if (!NOT_CHECKS.test(posix.relative(root, file))) uses.shared.push(...used.map(({ folder }) => folder));
  }
  return uses;
}
