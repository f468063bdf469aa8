import { git, type GitPlace, splitNul } from '../git.ts';

// Each function here asks git once or twice, however many commits it is given.

export interface Logged {
  commit: string;
  parent: string | undefined;
  /** When it was authored, which a rebase keeps, and when it was committed. In seconds. */
  authored: number;
  committed: number;
  /** The ids in its `Intray-Task:` trailers. A squash may have several, and indents them. */
  tasks: string[];
  /** Whether it is outside the range, and listed only as the parent of a commit inside. */
  isBoundary: boolean;
}

/** What a commit did to a file: the mode and blob that it left, and how many lines it added and removed. */
export interface Touch {
  after: string;
  lines: string;
}

/** The commits in a range, children first and otherwise newest first. */
export async function readLog(place: GitPlace, revisions: string[], flags: string[] = []): Promise<Logged[]> {
  const format = ['--no-commit-header', '--format=%m %H %at %ct %P%n%B%x00', '--date-order'];
  const input = `${revisions.join('\n')}\n`;
  return splitNul(await git(place, ['rev-list', ...format, ...flags, '--stdin'], { input })).map((record) => {
    const [mark, commit = '', authored, committed, parent] = record.trimStart().split('\n', 1).join('').split(' ');
    return {
      commit,
      parent: parent || undefined,
      authored: Number(authored),
      committed: Number(committed),
      tasks: [...record.matchAll(/^[ \t]*Intray-Task: (.*?)\s*$/gm)].map(([, id = '']) => id),
      isBoundary: mark === '-',
    };
  });
}

/** The commit that each name means. One that git does not have is left out. */
export async function resolveAll(place: GitPlace, names: Iterable<string>): Promise<Map<string, string>> {
  const asked = [...new Set(names)];
  if (asked.length === 0) return new Map();
  const answers = await git(place, ['cat-file', '--batch-check=%(objectname)'], { input: `${asked.join('\n')}\n` });
  return new Map(answers.split('\n').flatMap((line, at) => (/^[\da-f]+$/.test(line) ? [[asked[at] ?? '', line]] : [])));
}

/** Sorts commits by whether `tip` has them in its history. `outside` also has their ancestors, down to that history. */
export async function splitByHistory(
  place: GitPlace,
  commits: Iterable<string>,
  tip: string,
): Promise<{ inside: Set<string>; outside: Map<string, Logged> }> {
  const known = [...(await resolveAll(place, commits)).keys()];
  const listed = known.length > 0 ? await readLog(place, [...known, `^${tip}`], ['--boundary']) : [];
  const outside = new Map(listed.map((logged) => [logged.commit, logged]));
  return { inside: new Set(known.filter((commit) => outside.get(commit)?.isBoundary ?? true)), outside };
}

/** By commit and path, how each commit differs from the one that is given as its parent. */
export async function readTouches(
  place: GitPlace,
  commits: Pick<Logged, 'commit' | 'parent'>[],
): Promise<Map<string, Map<string, Touch>>> {
  const input = [...new Set(commits.map(({ commit, parent }) => (parent ? `${commit} ${parent}\n` : `${commit}\n`)))];
  const flags = ['--stdin', '--always', '--root', '-r', '-z', '--no-renames', '--raw', '--numstat'];
  const fields = splitNul(await git(place, ['diff-tree', ...flags], { input: input.join('') }));
  const all = new Map<string, Map<string, Touch>>();
  let files = new Map<string, Touch>();
  for (let at = 0; at < fields.length; at++) {
    const field = fields[at] ?? '';
    const [, lines, path] = /^(\S+\t\S+)\t(.*)$/s.exec(field) ?? [];
    if (field.startsWith(':')) {
      const [, mode, , blob] = field.split(' ');
      files.set(fields[++at] ?? '', { after: `${mode} ${blob}`, lines: '' });
    } else if (lines && path) files.set(path, { after: files.get(path)?.after ?? '', lines });
    else all.set(field, (files = new Map<string, Touch>()));
  }
  return all;
}

/** A branch by the name that it has now: its reflog follows it through `git branch -m`. */
export async function findBranch(place: GitPlace, name: string): Promise<{ branch: string; tip: string } | undefined> {
  const tipOf = async (branch: string): Promise<{ branch: string; tip: string } | undefined> => {
    const [tip] = (await resolveAll(place, [`refs/heads/${branch}`])).values();
    return tip ? { branch, tip } : undefined;
  };
  const found = await tipOf(name);
  if (found) return found;
  const flags = ['-g', '--branches', '--no-show-signature', '--format=%gD', '-F'];
  const listed = await git(place, ['log', ...flags, `--grep-reflog=Branch: renamed refs/heads/${name} to `]);
  const [renamed, other] = new Set([...listed.matchAll(/^(?:refs\/heads\/)?(.+)@\{/gm)].map(([, branch]) => branch));
  return renamed && !other ? tipOf(renamed) : undefined;
}
