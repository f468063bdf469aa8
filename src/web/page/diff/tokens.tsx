import type { ComponentChildren } from 'preact';
import { type ChangeData, type HunkData, type HunkTokens, markEdits, type TokenNode, tokenize } from 'react-diff-view';
import { pairUp } from './hunks.ts';
import type { Syntax } from './syntax.ts';

/** Characters that draw nothing, or that reorder their neighbours, can make code read as what it is not. */
const UNSEEN = /((?!\t|\ufe0f)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}])/u;
/** A longer line is probably generated, and would be slow to colour. */
const LONGEST_COLOURED = 1000;

/** The text, with each unseen character replaced by its name. */
export function reveal(text: string): ComponentChildren {
  if (!UNSEEN.test(text)) return text;
  return text.split(UNSEEN).map((part, index) => (index % 2 ? <span class="unseen">{nameOf(part)}</span> : part));
}

export function renderToken(token: TokenNode): ComponentChildren {
  const { type, value, children, className, properties } = token as TokenNode & {
    value?: string;
    className?: string[];
    properties?: { className?: string[] };
  };
  if (type === 'text') return reveal(value ?? '');
  // A grammar's own class names, such as "title", would collide with the page's.
  const kind = (className ?? properties?.className)?.join(' ');
  return (
    <span class={type === 'edit' ? 'diff-code-edit' : undefined} data-token={kind}>
      {value ? reveal(value) : children?.map(renderToken)}
    </span>
  );
}

/** Marks the syntax of a block, and the words that changed in it. */
export function tokensOf(hunk: HunkData, showsReturns: boolean, syntax: Syntax | undefined): HunkTokens {
  // The library pads the text up to the first line's number, so it is given the block as if that began the file.
  const tokens: HunkTokens = { old: [], new: [] };
  const numbers: { old: number[]; new: number[] } = { old: [], new: [] };
  const changes = pairUp(hunk.changes).map((change): ChangeData => {
    const content = showsReturns ? change.content : change.content.replace(/\r$/, '');
    if (change.type !== 'normal') {
      const side = change.type === 'insert' ? 'new' : 'old';
      return { ...change, content, lineNumber: numbers[side].push(change.lineNumber) };
    }
    const [oldLineNumber, newLineNumber] = [
      numbers.old.push(change.oldLineNumber),
      numbers.new.push(change.newLineNumber),
    ];
    return { ...change, content, oldLineNumber, newLineNumber };
  });
  const hunks = [{ ...hunk, changes }];
  const isPlain = changes.some(({ content }) => content.length > LONGEST_COLOURED);
  const enhancers = isPlain ? [] : [markEdits(hunks, { type: 'line' })];
  const marked = tokenize(hunks, syntax && !isPlain ? { ...syntax, highlight: true, enhancers } : { enhancers });
  for (const side of ['old', 'new'] as const) {
    for (const [index, number] of numbers[side].entries()) tokens[side][number - 1] = marked[side][index] ?? [];
  }
  return tokens;
}

function nameOf(character: string): string {
  return character === '\r' ? 'CR' : `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}`;
}
