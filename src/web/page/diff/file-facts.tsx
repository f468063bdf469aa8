import type { VNode } from 'preact';
import type { ListedFile } from '../../../client/diff-files.ts';
import type { Diffstat } from '../../../protocol/evidence.ts';
import { reveal } from './tokens.tsx';

const KINDS: Record<string, string> = {
  '100644': 'file',
  '100755': 'executable',
  '120000': 'symlink',
  '160000': 'submodule',
};

export function FileName({ path }: { path: string }): VNode {
  const cut = path.lastIndexOf('/') + 1;
  return (
    <span class="file-name">
      <span class="faint">{reveal(path.slice(0, cut))}</span>
      <span>{reveal(path.slice(cut))}</span>
    </span>
  );
}

export function sizeOf({ insertions, deletions }: ListedFile): Diffstat | null {
  return insertions + deletions > 0 ? { files: 1, insertions, deletions } : null;
}

/** What has changed about a file, apart from its lines. */
export function describeFile({ path, oldPath, oldMode, newMode, isBinary }: ListedFile): string[] {
  const [before, after] = [oldMode, newMode].map((mode) => mode && (KINDS[mode] ?? mode));
  return [
    oldPath !== path && `renamed from ${oldPath}`,
    before && after && `${before} → ${after}`,
    !before && after && `new ${after}`,
    before && !after && `deleted ${before}`,
    isBinary && 'binary',
  ].filter((note) => typeof note === 'string');
}
