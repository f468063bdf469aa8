import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { query, useLive } from '../client.ts';
import { Size } from '../parts.tsx';

interface Line {
  kind: 'added' | 'removed' | 'same' | 'hunk';
  before?: number;
  after?: number;
  text: string;
}

interface FileDiff {
  name: string;
  note: string;
  lines: Line[];
}

/** Beyond this many lines in all, files start folded. */
const OPEN_LINES = 1500;

export function Diff({ id, commit }: { id: string; commit: string }): VNode {
  const { data, error } = useLive<{ text: string; isCut: boolean }>(query('diff', { id, commit }), { isLive: false });
  const files = useMemo(() => parse(data?.text ?? ''), [data?.text]);
  let lines = 0;
  return (
    <>
      {(error || data?.text === '') && <p class="faint">{error ?? 'Nothing has changed.'}</p>}
      {files.map((file) => (
        <File key={`${commit} ${file.name}`} file={file} startsOpen={(lines += file.lines.length) <= OPEN_LINES} />
      ))}
      {data?.isCut && <p class="callout ask">The diff goes on beyond this. “intray diff” prints all of it.</p>}
    </>
  );
}

function File({ file, startsOpen }: { file: FileDiff; startsOpen: boolean }): VNode {
  const [isOpen, setOpen] = useState(startsOpen);
  const count = (kind: Line['kind']): number => file.lines.filter((line) => line.kind === kind).length;
  return (
    <details class="card file" open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <code>{file.name}</code> <span class="faint">{file.note}</span>{' '}
        <Size diffstat={{ files: 1, insertions: count('added'), deletions: count('removed') }} />
      </summary>
      {isOpen &&
        file.lines.map(({ kind, before, after, text }) => (
          <div class={`line ${kind}`}>
            <span>{before}</span>
            <span>{after}</span>
            <code>{text}</code>
          </div>
        ))}
    </details>
  );
}

function parse(patch: string): FileDiff[] {
  // Direction overrides can make code read as what it is not, so they are shown.
  const visible = patch.replace(
    /[\u202a-\u202e\u2066-\u2069]/g,
    (mark) => `[U+${mark.charCodeAt(0).toString(16).toUpperCase()}]`,
  );
  return visible
    .split(/(?:^|\n)diff --git /)
    .slice(1)
    .map((section) => {
      const start = section.indexOf('\n@@ ');
      const head = start < 0 ? section : section.slice(0, start);
      const names = head.split('\n', 1)[0] ?? '';
      const from = /^rename from (.*)/m.exec(head)?.[1];
      const notes = [
        /^(new|deleted) file/m.exec(head)?.[1],
        from && `renamed from ${from}`,
        /^new mode \d+/m.exec(head)?.[0],
        head.includes('\nGIT binary patch') && 'binary',
      ];
      const name = /^rename to (.*)/m.exec(head)?.[1] ?? names.slice((names.length + 1) / 2).replace(/^("?)b\//, '$1');
      let [before, after] = [0, 0];
      const lines = (start < 0 ? [] : section.slice(start + 1).split('\n')).filter(Boolean).map((text): Line => {
        const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(text);
        if (hunk) [before, after] = [Number(hunk[1]), Number(hunk[2])];
        if (text.startsWith('+')) return { kind: 'added', after: after++, text };
        if (text.startsWith('-')) return { kind: 'removed', before: before++, text };
        return text.startsWith(' ') ? { kind: 'same', before: before++, after: after++, text } : { kind: 'hunk', text };
      });
      return { name, note: notes.filter(Boolean).join(', '), lines };
    });
}
