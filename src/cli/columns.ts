import measure from 'fast-string-truncated-width';
import { oneLine } from '../system/text.ts';

export function widthOf(text: string): number {
  return measure(text).width;
}

/** One line of exactly `width` columns on a terminal, whatever its script. */
export function fit(text: string, width: number): string {
  const whole = oneLine(text, width * 8);
  const { index, ellipsed } = measure(whole, { limit: width, ellipsis: '…' });
  const line = whole.slice(0, index) + (ellipsed ? '…' : '');
  return line + ' '.repeat(Math.max(0, width - widthOf(line)));
}
