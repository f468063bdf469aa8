import { chmodSync, readlinkSync, symlinkSync } from 'node:fs';
import { dirname } from 'node:path';
import { tolerating } from '../../system/errors.ts';
import { makeFolder, readText, remove, statOf, writeAtomic } from '../../system/files.ts';

/** Writes a file unless it has this text already. Other tasks may be reading it. */
export function keepText(path: string, text: string): void {
  if (readText(path) === text) return;
  makeFolder(dirname(path));
  writeAtomic(path, text, { flushFolder: false });
}

export function keepProgram(path: string, text: string): void {
  keepText(path, text);
  chmodSync(path, 0o755);
}

/** Makes `path` a link to `target`, in place of whatever a command left there. */
export function keepLink(path: string, target: string): void {
  if (statOf(path)?.isSymbolicLink() && readlinkSync(path) === target) return;
  remove(path);
  makeFolder(dirname(path));
  tolerating(['EEXIST'], () => symlinkSync(target, path));
}
