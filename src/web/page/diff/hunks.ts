import { type ChangeData, type HunkData, parseDiff } from 'react-diff-view';
import type { FileText } from '../../../client/diff-files.ts';

export interface Patch {
  hunks: HunkData[];
  /** What the lines alone would not show. */
  remarks: string[];
  /** Carriage returns are marked only where some lines lack them. */
  showsReturns: boolean;
  hasContext: boolean;
}

/** Unchanged lines that are not shown, by their old numbers, without `end`. */
export interface Gap {
  start: number;
  end: number;
}

const BLOCK_LINES = 100;
const CONTEXT_LINES = 3;

export function readPatch({ patch, isLatin1 }: FileText): Patch {
  // A change of type has two parts: the old file's deletion and the new one's addition.
  const parts = parseDiff(patch);
  const hunks = parts.flatMap((part) => part.hunks);
  const changes = hunks.flatMap((hunk) => hunk.changes);
  const before = changes.filter(({ type }) => type !== 'insert');
  const after = changes.filter(({ type }) => type !== 'delete');
  const [isOldEnded, isNewEnded] = [parts[0]?.oldEndingNewLine, parts.at(-1)?.newEndingNewLine];
  const ends = [lineEndsOf(before, isOldEnded), lineEndsOf(after, isNewEnded)];
  const encodings = [isLatin1.old, isLatin1.new].map((is) => (is ? 'Latin-1' : 'UTF-8'));
  const isTwoSided = before.length > 0 && after.length > 0;
  const endsDiffer = ends.every(Boolean) && ends[0] !== ends[1];
  const remarks = [
    endsDiffer && `Line ends: ${ends.join(' → ')}`,
    isTwoSided && isLatin1.old !== isLatin1.new && `Encoding: ${encodings.join(' → ')}`,
    (isLatin1.old || isLatin1.new) && 'Lines that are not UTF-8 are read as Latin-1.',
    !isOldEnded && isNewEnded && 'The old file had no newline at its end.',
    isOldEnded && !isNewEnded && 'The new file has no newline at its end.',
  ];
  return {
    hunks,
    remarks: remarks.filter((remark) => typeof remark === 'string'),
    showsReturns: endsDiffer || ends.includes('mixed'),
    hasContext: changes.some(({ type }) => type === 'normal'),
  };
}

/** The gap before a hunk, or after the last. Until the file's length is known, that one has no end. */
export function gapBefore(hunks: HunkData[], place: number, length = Infinity): Gap | undefined {
  const [previous, next] = [hunks[place - 1], hunks[place]];
  const start = previous ? previous.oldStart + previous.oldLines : 1;
  const end = next ? next.oldStart : length + 1;
  const hasEnded = !next && previous?.changes.slice(-CONTEXT_LINES).some(({ type }) => type !== 'normal');
  return start < end && !hasEnded ? { start, end } : undefined;
}

/** Cuts a hunk into blocks, so that only those near the screen need be drawn. */
export function cutIntoBlocks(hunk: HunkData, layout: 'unified' | 'split'): HunkData[] {
  const changes = layout === 'split' ? pairUp(hunk.changes) : hunk.changes;
  const blocks: HunkData[] = [];
  for (let start = 0, end = 0; start < changes.length; start = end) {
    end = start + BLOCK_LINES;
    if (changes[end - 1]?.type === 'delete' && changes[end]?.type === 'insert') end++;
    blocks.push({ ...hunk, changes: changes.slice(start, end) });
  }
  return blocks;
}

/** Puts each added line straight after the removed line that it replaces. */
export function pairUp(changes: ChangeData[]): ChangeData[] {
  let [run, counts] = [0, { insert: 0, delete: 0 }];
  const ranked = changes.map((change, index) => {
    if (change.type !== 'normal') return { change, rank: run + counts[change.type]++ };
    [run, counts] = [index + 1, { insert: 0, delete: 0 }];
    return { change, rank: index };
  });
  return ranked.toSorted((a, b) => a.rank - b.rank).map(({ change }) => change);
}

function lineEndsOf(lines: ChangeData[], isEnded: boolean | undefined): string | undefined {
  const ended = isEnded ? lines : lines.slice(0, -1);
  const kinds = new Set(ended.map(({ content }) => (content.endsWith('\r') ? 'CRLF' : 'LF')));
  return kinds.size > 1 ? 'mixed' : [...kinds][0];
}
