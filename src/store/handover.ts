import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { listFolder, statOf, tryRename } from '../system/files.ts';
import { isAbandoned, SELF } from '../system/process/owner.ts';

/**
 * A file that one process is working on says so in its name. A rename takes it, so only one taker wins, and a dead
 * owner's file can be taken again.
 */
export interface Taken {
  path: string;
  /** Unique, and in order of time. It stays the same when the file changes hands. */
  key: string;
  name: string;
}

export const TAKEN_PREFIX = '.intray~';
let serial = 0;

export function newKey(): string {
  const count = (serial++ % 36 ** 4).toString(36).padStart(4, '0');
  return `${Date.now().toString(36)}${count}${randomBytes(4).toString('hex')}`;
}

/** The place in `folder` for a file of this process's own. */
export function placeFor(folder: string, name: string, key = newKey(), owner = SELF): Taken {
  return { path: join(folder, `${TAKEN_PREFIX}${owner}~${key}~${name}~`), key, name };
}

/** The place for a file that the first process to look may take. */
export function freePlaceFor(folder: string, name: string): Taken {
  return placeFor(folder, name, newKey(), '');
}

/** The files in `folder` that this process holds, after taking over those of dead owners. */
export function takeLeftovers(folder: string, names = listFolder(folder)): Taken[] {
  const held = names.flatMap((file) => {
    const [, owner = '', key, name, end] = file.split('~');
    // Anything after the last mark is an atomic write's temporary file.
    if (!file.startsWith(TAKEN_PREFIX) || name === undefined || end !== '') return [];
    const [from, taken] = [join(folder, file), placeFor(folder, name, key)];
    const isFree = (): boolean => owner === '' || isAbandoned(owner, statOf(from)?.ctimeMs ?? 0);
    return owner === SELF || (isFree() && tryRename(from, taken.path)) ? [taken] : [];
  });
  return held.toSorted((a, b) => (a.key < b.key ? -1 : 1));
}
