import stringWidth from 'string-width';
import { oneLine } from '../system/text.ts';

export function widthOf(text: string): number {
  return /^[ -~…×]*$/.test(text) ? text.length : stringWidth(text);
}

/** One line of exactly `width` columns on a terminal, whatever its script. */
export function fit(text: string, width: number): string {
  let characters = Array.from(oneLine(text, width * 4));
  if (widthOf(characters.join('')) > width) {
    characters = characters.slice(0, width * 2);
    while (characters.length > 0 && widthOf(characters.join('')) > width - 1) characters.pop();
    characters.push('…');
  }
  const line = characters.join('');
  return line + ' '.repeat(Math.max(0, width - widthOf(line)));
}
