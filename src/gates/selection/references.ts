import { posix } from 'node:path';
import { type Member, memberOf } from '../../ecosystems/monorepo.ts';
import { ancestors } from '../../ecosystems/sources.ts';
import { git, splitNul, tryGit } from '../../git/git.ts';
import { readTexts, type Repo } from '../../git/repo.ts';

/** Who needs whom, by folders. */
export type Edge = [from: string, to: string];

const PATH_UPWARDS = String.raw`(\.\./)+[[:alnum:]_@.-][[:alnum:]_@./-]*`;
/** Prose and lockfiles, which name every package and use none. */
const UNREAD = ['*.md', '*.rst', '*.lock', '*-lock.json', '*-lock.yaml'].map((glob) => `:(exclude)${glob}`);

/**
 * The dependencies that no manifest declares: a relative path or a link into a sibling, or an import of its name.
 * Undefined if the commit cannot be searched.
 */
export async function findReferences(
  repo: Repo,
  commit: string,
  paths: readonly string[],
  members: readonly Member[],
): Promise<Edge[] | undefined> {
  const names = members.flatMap(({ importedAs }) => importedAs);
  const mentions = await findMentions(repo, commit, [PATH_UPWARDS, ...patternsFor(names)]);
  if (!mentions) return undefined;
  const known = new Set(paths.flatMap((path) => [stemOf(path), ...ancestors(path)]));
  const reachedBy = (path: string): Member[] => {
    const holder = memberOf(members, path);
    return holder ? [holder] : members.filter(({ folder }) => folder.startsWith(posix.join(path, '/')));
  };
  return mentions.flatMap(([file, text]) => {
    const from = memberOf(members, file) ?? members.find(({ folder }) => folder === '');
    if (!from) return [];
    const fromFile = posix.join(posix.dirname(file), text);
    // A script's paths count from where it is run, which is its package.
    const targets = known.has(stemOf(fromFile)) ? [fromFile] : [fromFile, posix.join(from.folder, text)];
    const needed = text.startsWith('../')
      ? targets.flatMap(reachedBy)
      : members.filter(({ importedAs }) => importedAs.includes(nameIn(text)));
    return needed.map(({ folder }): Edge => [from.folder, folder]);
  });
}

/** Each match of these patterns, and each link's target. Undefined if the commit cannot be searched. */
export async function findMentions(
  repo: Repo,
  commit: string,
  patterns: string[],
): Promise<(readonly [file: string, text: string])[] | undefined> {
  const options = ['-I', '-z', '-o', '-E', '--no-color', '--no-line-number', '--no-column', '--full-name'];
  const { exitCode, stdout } = await tryGit(repo.store, ['grep', ...options, '-f', '-', commit, '--', ...UNREAD], {
    input: patterns.join('\n'),
  });
  if (exitCode !== 0 && exitCode !== 1) return undefined;
  const matches = [...stdout.toString().matchAll(/[\da-f]+:([^\0]+)\0(.*)\n/g)].map(
    ([, file = '', text = '']) => [file, text] as const,
  );
  return [...matches, ...(await readLinks(repo, commit))];
}

export function stemOf(path: string): string {
  return path.replace(/(\.\w+|\/)$/, '');
}

/** A name such as "@app/lib" counts wherever it is. One such as "server" may be any word, and counts only in an import. */
export function patternsFor(names: string[]): string[] {
  const literals = names.map(literal);
  const [long, short] = [true, false].map((hasSlash) =>
    literals.filter((it) => it.includes('/') === hasSlash).join('|'),
  );
  return [
    ...(long ? [`(${long})([^[:alnum:]_.-]|$)`] : []),
    ...(short ? [`(from|import|require|resolve|extends"?:)[ (]*['"](${short})['"/]`] : []),
  ];
}

/** The name that one of `patternsFor` has matched. */
export function nameIn(match: string): string {
  return match.replace(/^.*?['"](?=.)/, '').replace(/[^\w]$/, '');
}

export function literal(text: string): string {
  return text.replaceAll(/[.*+?^$(){}|[\\]/g, '\\$&');
}

async function readLinks(repo: Repo, commit: string): Promise<(readonly [file: string, target: string])[]> {
  const links = splitNul(await git(repo.store, ['ls-tree', '-r', '-z', '--full-tree', commit])).flatMap((entry) => {
    const [, id, path] = /^120000 blob (\w+)\t(.*)/s.exec(entry) ?? [];
    return id && path ? { id, path } : [];
  });
  const textOf = await readTexts(
    repo,
    links.map(({ id }) => id),
  );
  return links.map(({ id, path }) => [path, posix.normalize(textOf(id))]);
}
