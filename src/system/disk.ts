import { statfsSync } from 'node:fs';
import { messageOf, QueueFault } from './errors.ts';

/** Less than this, and an install or a log would soon fail half-way. */
const LOW_BYTES = 128 * 1024 * 1024;

export function freeBytes(folder: string): number {
  const { bavail, bsize } = statfsSync(folder);
  return bavail * bsize;
}

export function isLowOnSpace(folder: string): boolean {
  return freeBytes(folder) < LOW_BYTES;
}

export function requireSpace(...folders: string[]): void {
  for (const folder of folders) {
    const free = freeBytes(folder);
    if (free < LOW_BYTES) throw lowDisk(`Only ${Math.floor(free / 2 ** 20)} MiB is free at ${folder}`);
  }
}

/** The queue's fault, if `error` came from a full disk. */
export function asDiskFault(error: unknown): QueueFault | undefined {
  const message = messageOf(error);
  const isFull = /^(ENOSPC|EDQUOT|EFBIG)\b|^git .*(No space left on device|Out of diskspace|Disk quota exceeded)/s.test(
    message,
  );
  return isFull ? lowDisk(message, { cause: error }) : undefined;
}

function lowDisk(message: string, options?: ErrorOptions): QueueFault {
  return new QueueFault(
    'low_disk',
    message,
    'intray removes its own idle workspaces and caches. If that is not enough, free some disk space.',
    options,
  );
}
