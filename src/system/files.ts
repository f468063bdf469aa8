import fs from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve, sep } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { codeOf, succeeds, tolerating } from './errors.ts';

const ABSENT = ['ENOENT', 'ENOTDIR'];

/**
 * Replaces a file whole or not at all, and durably. With `flushFolder` off, a power cut may bring the earlier file
 * back, until someone flushes the folder.
 */
export function writeAtomic(path: string, content: string | Uint8Array, { flushFolder = true } = {}): void {
  // The library ignores short writes, and would install a truncated file on a full disk. writeFileSync throws.
  writeFileAtomic.sync(path, '', { tmpfileCreated: (temporary) => fs.writeFileSync(temporary, content) });
  if (flushFolder) flush(dirname(path));
}

export function writeJson(path: string, value: unknown, options?: { flushFolder: boolean }): void {
  writeAtomic(path, toJson(value), options);
}

export function toJson(value: unknown): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}

/** Makes a file's content, or a folder's list of names, survive a power cut. */
export function flush(path: string): void {
  const descriptor = fs.openSync(path, 'r');
  try {
    fs.fsyncSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

/** Moves a file so that it appears whole, also onto another file system. */
export function moveFile(from: string, to: string): void {
  try {
    fs.renameSync(from, to);
  } catch (error) {
    if (codeOf(error) !== 'EXDEV') throw error;
    writeAtomic(to, fs.readFileSync(from));
    fs.rmSync(from);
  }
}

/** Renames, unless another process took the source or filled the target folder first. */
export function tryRename(from: string, to: string): boolean {
  return succeeds(['ENOENT', 'ENOTEMPTY', 'EEXIST', 'ENOTDIR'], () => fs.renameSync(from, to));
}

export function readText(path: string): string | undefined {
  return statOf(path) && tolerating(ABSENT, () => fs.readFileSync(path, 'utf8'));
}

/** Reads JSON that intray wrote for itself and can do without: a missing or damaged file is undefined. */
export function readCache<T>(path: string): T | undefined {
  return parseOwn<T>(readText(path));
}

/** Parses JSON that intray wrote; text that a crash cut short is undefined. */
export function parseOwn<T>(text: string | undefined): T | undefined {
  try {
    return text ? (JSON.parse(text) as T) : undefined;
  } catch {
    return undefined;
  }
}

/** Reads `length` bytes from `start`, which counts from the end when negative. */
export function readSlice(path: string, start: number, length: number): Buffer {
  const descriptor = fs.openSync(path, 'r');
  try {
    const { size } = fs.fstatSync(descriptor);
    const position = start < 0 ? Math.max(0, size + start) : start;
    const buffer = Buffer.allocUnsafe(Math.max(0, Math.min(length, size - position)));
    return buffer.subarray(0, fs.readSync(descriptor, buffer, 0, buffer.length, position));
  } finally {
    fs.closeSync(descriptor);
  }
}

export function readTail(path: string, length: number): string {
  return tolerating(ABSENT, () => readSlice(path, -length, length).toString()) ?? '';
}

export function listFolder(path: string): string[] {
  // The folder is often missing, and checking first is cheaper than an exception.
  return (fs.existsSync(path) && tolerating(ABSENT, () => fs.readdirSync(path))) || [];
}

/** The paths of what a folder holds, or of those whose names match. */
export function listPaths(folder: string, names?: RegExp): string[] {
  return listFolder(folder).flatMap((name) => (names?.test(name) === false ? [] : join(folder, name)));
}

/** How long ago a file was modified. A missing file counts as modified in 1970. */
export function ageMs(path: string): number {
  return Date.now() - (statOf(path)?.mtimeMs ?? 0);
}

export const DAY_MS = 86_400_000;

export function statOf(path: string): fs.Stats | undefined {
  return tolerating(ABSENT, () => fs.lstatSync(path, { throwIfNoEntry: false }));
}

/** The relative paths of all but folders, at any depth. Node's own recursive listing would follow links to folders. */
export function listFilesUnder(folder: string): string[] {
  return fs
    .readdirSync(folder, { withFileTypes: true })
    .flatMap((entry) =>
      entry.isDirectory()
        ? listFilesUnder(join(folder, entry.name)).map((path) => join(entry.name, path))
        : [entry.name],
    );
}

export function makeFolder(path: string): string {
  if (!fs.existsSync(path)) fs.mkdirSync(path, { recursive: true, mode: 0o700 });
  return path;
}

export function remove(path: string): void {
  const stats = statOf(path);
  if (stats?.isDirectory()) fs.rmSync(path, { recursive: true, force: true });
  else if (stats) tolerating(ABSENT, () => fs.unlinkSync(path));
}

/** An absolute path, with `~` expanded. */
export function expandPath(path: string, from: string): string {
  return resolve(from, path === '~' || path.startsWith('~/') ? join(homedir(), path.slice(1)) : path);
}

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

/** The folders that lead to a relative path, outermost first, and then the path itself. */
export function lineageOf(path: string): string[] {
  return path.split('/').map((_, depth, names) => names.slice(0, depth + 1).join('/'));
}
