import { clipBytes, digest } from '../system/text.ts';

const LONGEST_BYTES = 100;

/** A name that is valid as a folder and as part of a branch, in the same script as `name`. */
export function safeName(name: string): string {
  const words = name
    .normalize('NFC')
    .replace(/[^\p{L}\p{N}\p{M}._-]+/gu, '-')
    .replace(/\.{2,}/g, '.');
  const trimmed = clipBytes(words.replace(/^[^\p{L}\p{N}]+/u, ''), LONGEST_BYTES).replace(/[.-]+$/, '');
  return trimmed.replace(/\.lock$/i, '-lock') || 'task';
}

/**
 * The folders that a task's id may have, best first. The id itself serves if it is safe; the second is for any other
 * id, and for one that differs from an earlier task's only in letter case.
 */
export function foldersFor(id: string): string[] {
  const name = safeName(id);
  // "+" never survives safeName, so no plain id can take the second form.
  const unique = `${name}+${digest(id, 10)}`;
  return name === id ? [id, unique] : [unique];
}

/** What a case-insensitive disk would make of a name. */
export function caseless(name: string): string {
  return name.toLowerCase().toUpperCase().toLowerCase().normalize('NFC');
}

/** The nth name of a series: nightly, nightly-2, nightly-3. */
export function numbered(series: string, number: number): string {
  return number === 1 ? series : `${series}-${number}`;
}

/** The series that a file's tasks join, short enough to stay safe with a number after it. */
export function seriesOf(fileName: string): string {
  return safeName(clipBytes(safeName(fileName.replace(/\.(json|md|markdown)$/i, '')), LONGEST_BYTES - 20));
}

/** A name for a task that came without a file: the first words of its prompt. */
export function nameForPrompt(prompt: string): string {
  const words =
    prompt
      .slice(0, 200)
      .toLowerCase()
      .match(/[\p{L}\p{N}\p{M}]+/gu) ?? [];
  return safeName(clipBytes(words.slice(0, 4).join('-'), 36));
}
