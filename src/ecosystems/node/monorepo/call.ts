import { posix } from 'node:path';
import picomatch from 'picomatch';
import type { Selection } from '../../monorepo.ts';
import type { Sources } from '../../sources.ts';
import type { Package } from './members.ts';

/** What narrowing one call of a program goes by. */
export interface Context {
  sources: Sources;
  root: string;
  members: Package[];
  selection: Selection;
  /** The root's scripts through which the call was reached. */
  scripts: string[];
}

/** A call's arguments, sorted. */
export interface Arguments {
  positional: string[];
  /** The values of the options that choose packages. */
  filters: string[];
  /** The other options, as they were written. */
  kept: string[];
}

/** The options of a program that are understood. Each pattern is for an option's name. */
export interface Options {
  flags: RegExp;
  valued?: RegExp;
  filter?: RegExp;
}

/** Scripts that check a package, and leave nothing that another package needs. */
const ONLY_CHECKS = /^(test|lint|type-?check|check|format|fmt|prettier)\b/;

/** Undefined if there is any other option, since that may change which packages run. */
export function sortArguments(words: readonly string[], { flags, valued, filter }: Options): Arguments | undefined {
  const sorted: Arguments = { positional: [], filters: [], kept: [] };
  const rest = [...words];
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    const [name = '', attached] = word.split(/=(.*)/);
    if (!word.startsWith('-')) sorted.positional.push(word);
    else if (filter?.test(name)) sorted.filters.push(attached ?? rest.shift() ?? '');
    else if (valued?.test(name)) sorted.kept.push(word, ...rest.splice(0, attached === undefined ? 1 : 0));
    else if (flags.test(name)) sorted.kept.push(word);
    else return undefined;
  }
  return sorted;
}

/** The selected packages that these scripts are to run in, among those that the call's own filters choose. */
export function choose(context: Context, scripts: string[], filters: string[] = []): Package[] | undefined {
  const { members, selection } = context;
  const matches = filters.map((filter) => matching(context, filter.replace(/^!/, '')));
  // A filter that matches nothing is in a form that is not understood here, such as "app..." or "[main]".
  if (matches.some((found) => found.length === 0)) return undefined;
  const having = (isNegated: boolean): Package[][] =>
    matches.filter((_, index) => filters[index]?.startsWith('!') === isNegated);
  const [included, excluded] = [having(false), having(true).flat()];
  const wanted = scripts.every((script) => ONLY_CHECKS.test(script)) ? selection.checked : selection.built;
  return members.filter(
    (member) =>
      wanted.has(member.folder) &&
      (included.length === 0 || included.flat().includes(member)) &&
      !excluded.includes(member),
  );
}

export function pathOf({ root }: Context, { folder }: Package): string {
  return `./${posix.relative(root, folder)}`;
}

function matching(context: Context, filter: string): Package[] {
  if (!/^[\w@*./-]+$/.test(filter) || filter.includes('..')) return [];
  if (filter.startsWith('./')) {
    const isMatch = picomatch(filter.replace(/\/$/, ''));
    return context.members.filter((member) => isMatch(pathOf(context, member).slice(2)));
  }
  // In a name, a star matches the slash after the scope too.
  const name = new RegExp(`^${filter.replaceAll('.', '\\.').replaceAll(/\*+/g, '.*')}$`);
  return context.members.filter((member) => name.test(member.name));
}
