import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { expandFromRawCode, type HunkData } from 'react-diff-view';
import type { FileList, FileText, ListedFile } from '../../../client/diff-files.ts';
import { call, query, useOnce } from '../client.ts';
import { Size } from '../parts.tsx';
import { type Commenting, useLineComments } from './comments.tsx';
import { describeFile, FileName, sizeOf } from './file-facts.tsx';
import { cutIntoBlocks, type Gap, gapBefore, readPatch } from './hunks.ts';
import { Images, imageTypeOf } from './images.tsx';
import { Lines } from './lines.tsx';
import { addressOf, WhenNear } from './loading.tsx';
import { reveal } from './tokens.tsx';

interface Props extends Commenting {
  id: string;
  list: FileList;
  file: ListedFile;
  index: number;
  layout: 'unified' | 'split';
}

/** Among other files, one that is larger than either of these starts folded. */
const [FOLDED_LINES, FOLDED_BYTES] = [1000, 200_000];
const MORE_LINES = 20;

export function File(props: Props): VNode {
  const { id, list, file, index } = props;
  const lines = file.insertions + file.deletions;
  const isLarge = list.files.length > 1 && !file.isBinary && (lines > FOLDED_LINES || file.size > FOLDED_BYTES);
  const [isOpen, setOpen] = useState(!isLarge);
  const hasImages = !list.isKept && imageTypeOf(file) !== undefined;
  return (
    <details class="changed-file" open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <FileName path={file.path} />
        {[...describeFile(file), ...(isLarge && !isOpen ? ['large, so folded'] : [])].map((note) => (
          <span class="file-note">{reveal(note)}</span>
        ))}
        <Size diffstat={sizeOf(file)} />
      </summary>
      {isOpen && (hasImages || lines > 0) && (
        <WhenNear lines={lines + 8}>
          {hasImages && <Images file={file} address={addressOf(id, list, index)} />}
          {lines > 0 && <Text {...props} />}
        </WhenNear>
      )}
    </details>
  );
}

function Text(props: Props): VNode {
  const { id, list, file, index, layout } = props;
  const address = addressOf(id, list, index);
  const { data: text, error } = useOnce<FileText>(query('diff/file', address));
  const patch = useMemo(() => text && readPatch(text), [text]);
  const [more, setMore] = useState<{ hunks?: HunkData[]; source?: string[]; error?: string }>({});
  const hunks = more.hunks ?? patch?.hunks;
  const blocks = useMemo(() => hunks?.map((hunk) => cutIntoBlocks(hunk, layout)) ?? [], [hunks, layout]);
  const { widgets, onPick } = useLineComments(props, list, file.path);
  if (error) return <p class="file-remark">{error}</p>;
  if (!patch || !hunks) return <WhenNear lines={file.insertions + file.deletions + 8} />;

  const expand = async (start: number, end: number): Promise<void> => {
    try {
      const source = more.source ?? (await call<string[]>(query('diff/old', address)));
      const stop = Math.min(end, source.length + 1);
      setMore({ source, hunks: start < stop ? expandFromRawCode(hunks, source, start, stop) : hunks });
    } catch (failure) {
      setMore({ ...more, error: (failure as Error).message });
    }
  };
  const canExpand = !list.isKept && patch.hasContext;
  const gapAt = (place: number): VNode | null => {
    const gap = gapBefore(hunks, place, more.source?.length);
    const isEnd = place === hunks.length;
    if (!gap || (isEnd && !canExpand)) return null;
    const heading = hunks[place]?.content.replace(/^@@.*?@@/, '') ?? '';
    return <GapBar gap={gap} isEnd={isEnd} heading={heading} onExpand={canExpand ? expand : undefined} />;
  };
  return (
    <>
      {[...patch.remarks, ...(more.error ? [more.error] : [])].map((remark) => (
        <p class="file-remark">{remark}</p>
      ))}
      {blocks.map((parts, place) => (
        <>
          {gapAt(place)}
          {parts.map((block) => (
            <WhenNear lines={block.changes.length}>
              <Lines hunk={block} path={file.path} showsReturns={patch.showsReturns} {...{ layout, widgets, onPick }} />
            </WhenNear>
          ))}
        </>
      ))}
      {gapAt(hunks.length)}
    </>
  );
}

function GapBar(props: {
  gap: Gap;
  isEnd: boolean;
  heading: string;
  onExpand?: (start: number, end: number) => Promise<void>;
}): VNode {
  const { gap, isEnd, heading, onExpand } = props;
  const { start, end } = gap;
  const button = (label: string, from: number, to: number): VNode => (
    <button type="button" onClick={() => void onExpand?.(from, to)}>
      {label}
    </button>
  );
  const isLong = end - start > MORE_LINES;
  const count = end - start === 1 ? '1 line' : `${end - start} lines`;
  return (
    <div class="file-gap">
      {onExpand && isLong && start > 1 && button('↓ More below', start, start + MORE_LINES)}
      {onExpand && isLong && !isEnd && button('↑ More above', end - MORE_LINES, end)}
      {onExpand ? button(isEnd ? 'Show the rest' : `Show ${count}`, start, end) : <span>{count} left out</span>}
      <code>{reveal(heading)}</code>
    </div>
  );
}
