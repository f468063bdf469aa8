import { isLockfile } from '../../ecosystems/index.ts';
import { listChanges } from '../../git/diff.ts';
import { readBlobs, type Repo } from '../../git/repo.ts';
import type { Clash } from '../../protocol/clash.ts';
import type { Finding } from '../../protocol/findings.ts';
import { oneLine } from '../../system/text.ts';

const MARKER = /^(<{7}|>{7})( |$)/;
const WORD = /[\p{L}\p{N}_]+|\S/gu;

/** One file's trimmed lines: before either side changed it, as each side left it, and as it was resolved. */
interface Versions {
  path: string;
  isConflicted: boolean;
  start: string[];
  task: string[];
  branch: string[];
  resolved: string[];
}

/** What a resolution lost of either side. `merged` is git's own merge, so files that still equal it lost nothing. */
export async function findDroppedWork(repo: Repo, clash: Clash, merged: string, commit: string): Promise<Finding[]> {
  const edited = (await listChanges(repo, merged, commit)).map(({ path }) => path);
  const paths = [...new Set([...clash.conflicts, ...edited])].filter(
    (path) => !isLockfile(path) && !path.includes('\n'),
  );
  const commits = [clash.from, clash.to, clash.onto, commit];
  const blobs = await readBlobs(
    repo,
    paths.flatMap((path) => commits.map((id) => `${id}:${path}`)),
  );
  return compareVersions(
    paths.map((path) => {
      const linesAt = (id: string): string[] =>
        (blobs.get(`${id}:${path}`)?.toString() ?? '').split('\n').map((line) => line.trim());
      return {
        path,
        isConflicted: clash.conflicts.includes(path),
        start: linesAt(clash.from),
        task: linesAt(clash.to),
        branch: linesAt(clash.onto),
        resolved: linesAt(commit),
      };
    }),
    clash.task_id,
  );
}

function compareVersions(files: readonly Versions[], taskId: string): Finding[] {
  // Work that is not kept word for word can only be in lines that the resolver wrote, in whichever file.
  const written = files.flatMap(({ task, branch, resolved }) => without(resolved, [...task, ...branch]));
  return files.flatMap((file): Finding[] => {
    const { path, task, branch, resolved } = file;
    const marker = without(resolved, [...task, ...branch]).find((line) => MARKER.test(line));
    if (marker) {
      return [
        { kind: 'work_dropped', file: path, line: resolved.indexOf(marker) + 1, message: 'A conflict marker is left' },
      ];
    }
    return [
      ...judgeSide(file, { name: taskId, own: task, other: branch }, written),
      ...judgeSide(file, { name: 'the branch', own: branch, other: task }, written),
    ];
  });
}

/** A side's work is dropped if no trace of it is left, and altered if only some is. */
function judgeSide(
  { path, isConflicted, start, resolved }: Versions,
  { name, own, other }: { name: string; own: string[]; other: string[] },
  written: string[],
): Finding[] {
  const found = (isDropped: boolean, message: string): Finding[] => [
    { kind: isDropped ? 'work_dropped' : 'work_altered', file: path, line: null, message },
  ];
  const removed = without(start, own);
  const lost = without(own, [...start, ...resolved, ...written]);
  // The words by which this side's lines differ both from those that they replaced and from the other side's.
  const telling = without(wordsOf(lost), wordsOf([...removed, ...without(other, start)]));
  const missing = without(telling, wordsOf(written));
  const quoted = (lines: string[], words: string[]): string =>
    oneLine(lines.find((line) => wordsOf([line]).some((word) => words.includes(word))) ?? lines[0] ?? '');
  if (missing.length > 0) {
    // Mending a joint failure often means replacing a whole line, such as the only use of a name that was changed.
    const wasReplaced = !isConflicted && without(resolved, [...start, ...own, ...other]).length > 0;
    return found(
      missing.length === telling.length && !wasReplaced,
      `This line from ${name} is gone: ${quoted(lost, missing)}`,
    );
  }

  const wasTakenWhole = resolved.join('\n') === other.join('\n');
  const gone = without(wordsOf(removed), wordsOf(own));
  const back = without(gone, without(gone, wordsOf(resolved)));
  const restored = without(removed, without(removed, resolved));
  if (back.length > 0 || restored.length > 0) {
    return found(wasTakenWhole && written.length === 0, `What ${name} took out is back: ${quoted(removed, back)}`);
  }
  // Such a line may only have changed the order of its words, or the other side may have made the same change.
  const isUntraced = lost.length > 0 && telling.length === 0 && without(wordsOf(lost), wordsOf(start)).length === 0;
  return isUntraced ? found(false, `This line from ${name} is gone: ${oneLine(lost[0] ?? '')}`) : [];
}

function wordsOf(lines: readonly string[]): string[] {
  return [...new Set(lines.flatMap((line) => line.match(WORD) ?? []))];
}

function without(items: readonly string[], others: readonly string[]): string[] {
  const excluded = new Set(others);
  return items.filter((item) => item !== '' && !excluded.has(item));
}
