import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { type ChangeData, type ChangeEventArgs, Diff, type GutterOptions, type HunkData } from 'react-diff-view';
import { lazily } from '../lazy.ts';
import { renderToken, tokensOf } from './tokens.tsx';

interface Props {
  hunk: HunkData;
  path: string;
  layout: 'unified' | 'split';
  showsReturns: boolean;
  selected?: string[];
  /** What goes under a line, by the library's key for that line. */
  widgets?: Record<string, VNode>;
  onPick?: (change: ChangeData) => void;
}

/** Until the grammars come, code is shown uncoloured. */
export const useGrammars = lazily(() => import('./syntax.ts'));

/** One block of a diff's lines. */
export function Lines({ hunk, path, layout, showsReturns, selected, widgets, onPick }: Props): VNode {
  const grammars = useGrammars();
  const syntax = useMemo(() => grammars?.syntaxOf(path), [grammars, path]);
  const tokens = useMemo(() => tokensOf(hunk, showsReturns, syntax), [hunk, showsReturns, syntax]);
  const events = useMemo(() => ({ onClick: ({ change }: ChangeEventArgs) => change && onPick?.(change) }), [onPick]);
  return (
    <Diff
      diffType="modify"
      viewType={layout}
      hunks={[hunk]}
      tokens={tokens}
      widgets={widgets}
      selectedChanges={selected}
      renderToken={renderToken}
      renderGutter={onPick && renderButton}
      gutterEvents={events}
      optimizeSelection
    />
  );
}

function renderButton({ change, side, renderDefault }: GutterOptions): VNode | null {
  const number = renderDefault() as number | undefined;
  if (!number) return null;
  // An unchanged line has two numbers, and needs only one stop for the Tab key.
  if (change.type === 'normal' && side === 'old') return <>{number}</>;
  return (
    <button type="button" aria-label={`Comment on ${change.type === 'delete' ? 'removed ' : ''}line ${number}`}>
      {number}
    </button>
  );
}
