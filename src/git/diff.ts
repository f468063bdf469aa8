import type { Diffstat } from '../protocol/evidence.ts';
import { rememberRecent } from '../system/recent.ts';
import { git, splitNul } from './git.ts';
import type { Repo } from './repo.ts';

/** A rename is a deletion and an addition, so that both of its sides are seen. */
export interface ChangedFile {
  path: string;
  /** Blob ids; null where the file does not exist. */
  before: string | null;
  after: string | null;
  insertions: number;
  deletions: number;
}

const recent = rememberRecent<ChangedFile[]>(32);

export function listChanges(repo: Repo, from: string, to: string): Promise<ChangedFile[]> {
  return recent(`${from} ${to}`, async () => {
    if (from === to) return [];
    const fields = splitNul(
      await git(repo.store, ['diff-tree', '-r', '-z', '--no-renames', '--raw', '--numstat', from, to]),
    );
    // Two fields a file for --raw, then one a file for --numstat.
    const count = fields.length / 3;
    const blob = (id = ''): string | null => (/^0*$/.test(id) ? null : id);
    return Array.from({ length: count }, (_, index) => {
      const [, , before, after] = fields[index * 2]?.split(' ') ?? [];
      const [insertions, deletions] = fields[count * 2 + index]?.split('\t') ?? [];
      const path = fields[index * 2 + 1] ?? '';
      return {
        path,
        before: blob(before),
        after: blob(after),
        insertions: Number(insertions) || 0,
        deletions: Number(deletions) || 0,
      };
    });
  });
}

/** The totals that git gives, in which a renamed file counts once, and only for the lines that changed. */
export async function readDiffstat(repo: Repo, from: string, to: string): Promise<Diffstat> {
  const changes = await listChanges(repo, from, to);
  if (changes.some(({ before }) => !before) && changes.some(({ after }) => !after)) {
    const line = await git(repo.store, ['diff-tree', '-r', '-M', '--shortstat', from, to]);
    const count = (word: string): number => Number(new RegExp(`(\\d+) ${word}`).exec(line)?.[1] ?? 0);
    return { files: count('file'), insertions: count('insertion'), deletions: count('deletion') };
  }
  const sum = (key: 'insertions' | 'deletions'): number => changes.reduce((total, change) => total + change[key], 0);
  return { files: changes.length, insertions: sum('insertions'), deletions: sum('deletions') };
}

/** Writes a patch that `git apply` takes, of any size. Without `binary` it is for reading, and has more context. */
export async function writePatch(
  repo: Pick<Repo, 'store'>,
  from: string,
  to: string,
  path: string,
  { binary = true } = {},
): Promise<void> {
  await git(repo.store, ['diff-tree', '-p', '-M', ...(binary ? ['--binary'] : ['-U12']), from, to], { into: path });
}
