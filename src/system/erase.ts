import { writeFileSync } from 'node:fs';
import { ageMs, DAY_MS, remove, statOf } from './files.ts';
import { capture } from './process/capture.ts';
import { systemProgram } from './process/programs.ts';

const RENEWAL_MS = 30 * DAY_MS;

/** How many things were removed, and the room that they took. */
export interface Removed {
  count: number;
  bytes: number;
}

/** Removes a folder, even if it holds read-only folders. */
export async function erase(folder: string): Promise<void> {
  try {
    remove(folder);
  } catch {
    await makeWritable(folder);
    remove(folder);
  }
}

export async function makeWritable(folder: string): Promise<void> {
  // Only a real folder, since chmod would follow a link.
  if (statOf(folder)?.isDirectory()) await capture([systemProgram('chmod'), '-R', 'u+rwX', folder]);
}

export async function eraseAll(paths: readonly string[]): Promise<Removed> {
  const bytes = await sizeOf(paths);
  for (const path of paths) await erase(path);
  return { count: paths.length, bytes };
}

export function sumRemoved(parts: readonly (Removed | undefined)[]): Removed {
  const sum = (field: keyof Removed): number => parts.reduce((total, part) => total + (part?.[field] ?? 0), 0);
  return { count: sum('count'), bytes: sum('bytes') };
}

/** The bytes that these files and folders take. */
export async function sizeOf(paths: readonly string[]): Promise<number> {
  const folders = paths.filter((path) => statOf(path)?.isDirectory());
  const listing = folders.length > 0 ? (await capture([systemProgram('du'), '-sk', ...folders])).stdout.toString() : '';
  const sizes = [
    ...(listing.match(/^\d+(?=\t)/gm) ?? []).map((kibibytes) => Number(kibibytes) * 1024),
    ...paths.filter((path) => !folders.includes(path)).map((path) => statOf(path)?.size ?? 0),
  ];
  return sizes.reduce((total, size) => total + size, 0);
}

/** Whether a cache was first seen over a month ago. A file beside it keeps that time, as not every disk does. */
export function isCacheDue(cache: string): boolean {
  const stamp = `${cache}.since`;
  if (!statOf(stamp)) writeFileSync(stamp, '');
  return ageMs(stamp) > RENEWAL_MS;
}

/** Starts a cache's month again. */
export function renewCache(cache: string): void {
  remove(`${cache}.since`);
}
