import { git, splitNul } from './git.ts';

/** One file of a patch. */
export interface PatchedFile {
  path: string;
  /** Differs from `path` after a rename. */
  oldPath: string;
  /** Modes are given only for a file that is new, is deleted or changes its mode. */
  oldMode?: string;
  newMode?: string;
  oldBlob?: string;
  newBlob?: string;
  isBinary: boolean;
  insertions: number;
  deletions: number;
  /** The file's own part of the patch. */
  bytes: Buffer;
}

/** Cuts a patch into its files. Git names and counts them, and needs no repository for that. */
export async function splitPatch(patch: Buffer): Promise<PatchedFile[]> {
  if (patch.length === 0) return [];
  const counts = await readCounts(patch);
  // In reverse, git gives the names from before the renames, last file first.
  const reversed = patch.includes('\nrename from ') ? (await readCounts(patch, '--reverse')).toReversed() : counts;
  const files: PatchedFile[] = [];
  let [start, fileStart] = [0, 0];
  for (const [index, { path, added, removed }] of counts.entries()) {
    // No line of content can start like this, since each has a prefix.
    const end = patch.indexOf('\ndiff --git ', start) + 1 || patch.length;
    const [head = ''] = patch.toString('latin1', start, Math.min(end, start + 50_000)).split('\n@@ ', 1);
    const [, oldBlob, newBlob] = /\nindex (?:0+|(\w+))\.\.(?:0+\b|(\w+))/.exec(head) ?? [];
    // Git writes a change of type as a deletion and then an addition.
    const previous = files.at(-1);
    const deleted = previous?.path === path && !previous.newBlob && !oldBlob ? files.pop() : undefined;
    if (!deleted) fileStart = start;
    files.push({
      path,
      oldPath: reversed[index]?.path ?? path,
      oldMode: deleted?.oldMode ?? /\n(?:old|deleted file) mode (\d+)/.exec(head)?.[1],
      newMode: /\nnew (?:file )?mode (\d+)/.exec(head)?.[1],
      oldBlob: deleted?.oldBlob ?? oldBlob,
      newBlob,
      isBinary: added === '-' || deleted?.isBinary === true,
      insertions: Number(added) || 0,
      deletions: deleted?.deletions ?? (Number(removed) || 0),
      bytes: patch.subarray(fileStart, end),
    });
    start = end;
  }
  return files;
}

async function readCounts(
  patch: Buffer,
  ...flags: string[]
): Promise<{ path: string; added: string; removed: string }[]> {
  const output = await git({ cwd: '/' }, ['apply', '--numstat', '-z', '--whitespace=nowarn', ...flags], {
    input: patch,
  });
  return splitNul(output).map((record) => {
    const [added = '', removed = '', ...name] = record.split('\t');
    return { path: name.join('\t'), added, removed };
  });
}
