import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { computeNewLineNumber, computeOldLineNumber, getChangeKey } from 'react-diff-view';
import type { FileList, FileText } from '../../../client/diff-files.ts';
import { query, useOnce } from '../client.ts';
import { readPatch } from './hunks.ts';
import { Lines } from './lines.tsx';
import { addressOf } from './loading.tsx';

const AROUND = 4;

interface Place {
  line?: number | null;
  /** Whether the line is counted in the file as it was. */
  isOld: boolean;
}

/**
 * A few lines of a task's diff, around a line or else at the first change. It is empty if the diff does
 * not have that place. Give it the task's commit as its key.
 */
export function CodeExcerpt({ id, file, ...place }: Place & { id: string; file: string }): VNode | null {
  const { data: list } = useOnce<FileList>(query('diff', { id, since: 'own' }));
  const index = list?.files.findIndex(({ path, oldPath }) => path === file || oldPath === file) ?? -1;
  if (!list || index < 0 || list.files[index]?.isBinary) return null;
  return (
    <Excerpt
      source={query('diff/file', addressOf(id, list, index))}
      path={file}
      {...place}
      isOld={place.isOld || !list.files[index]?.newBlob}
    />
  );
}

function Excerpt({ source, path, line, isOld }: Place & { source: string; path: string }): VNode | null {
  const { data: text } = useOnce<FileText>(source);
  const excerpt = useMemo(() => {
    const patch = text && readPatch(text);
    const numberOf = isOld ? computeOldLineNumber : computeNewLineNumber;
    for (const hunk of patch?.hunks ?? []) {
      const at = hunk.changes.findIndex((it) => (line ? numberOf(it) === line : it.type !== 'normal'));
      const change = hunk.changes[at];
      if (!patch || !change) continue;
      return {
        hunk: { ...hunk, changes: hunk.changes.slice(Math.max(0, at - AROUND), at + AROUND + 1) },
        selected: line ? [getChangeKey(change)] : [],
        showsReturns: patch.showsReturns,
      };
    }
    return undefined;
  }, [text, line, isOld]);
  if (!excerpt) return null;
  return (
    <div class="code-excerpt">
      <Lines {...excerpt} path={path} layout="unified" />
    </div>
  );
}
