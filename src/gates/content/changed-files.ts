import { OTHER_CODE } from '../../ecosystems/unsupported.ts';
import type { ChangedFile } from '../../git/diff.ts';
import { readBlobs, readBlobSizes, type Repo } from '../../git/repo.ts';
import { languageOf } from '../integrity/languages.ts';

/** A changed file with its sizes in bytes, which are 0 where it does not exist. */
export interface SizedFile extends ChangedFile {
  size: number;
  oldSize: number;
}

/** A commit beside its base. */
export interface Comparison {
  repo: Repo;
  base: string;
  commit: string;
  /** Blob ids by path. */
  baseFiles: ReadonlyMap<string, string>;
  files: readonly SizedFile[];
}

/** Both sides of a changed file as text, even if it is binary. A side that does not exist is empty. */
export interface FileText {
  file: SizedFile;
  path: string;
  before: string;
  after: string;
}

/** The bytes that are in memory at once, and those that are read for one change. Both sides of a file count. */
const BATCH_BYTES = 24 * 1024 * 1024;
const TOTAL_BYTES = 256 * 1024 * 1024;

export async function readSizes(repo: Repo, changes: readonly ChangedFile[]): Promise<SizedFile[]> {
  const ids = new Set(changes.flatMap(({ before, after }) => [before ?? [], after ?? []].flat()));
  const sizes = await readBlobSizes(repo, [...ids]);
  const sizeOf = (id: string | null): number => sizes.get(id ?? '') ?? 0;
  return changes.map((change) => ({ ...change, size: sizeOf(change.after), oldSize: sizeOf(change.before) }));
}

/** Reads files a batch at a time, smallest first, and leaves out those that do not fit the limits. */
export async function* readWithin(repo: Repo, files: readonly SizedFile[]): AsyncGenerator<FileText> {
  for (const batch of batchesOf(files)) {
    const blobs = await readBlobs(
      repo,
      batch.flatMap(({ before, after }) => [before ?? [], after ?? []].flat()),
    );
    const textOf = (id: string | null): string => decode(blobs.get(id ?? ''));
    for (const file of batch) yield { file, path: file.path, before: textOf(file.before), after: textOf(file.after) };
  }
}

export function isSource(path: string): boolean {
  return languageOf(path) !== undefined || OTHER_CODE.test(path);
}

/** The number of the first line on which `part` starts, or null if the text does not have it. */
export function lineOf(text: string, part: string): number | null {
  const index = text.indexOf(part);
  if (index < 0) return null;
  let line = 1;
  for (let at = text.indexOf('\n'); at >= 0 && at < index; at = text.indexOf('\n', at + 1)) line += 1;
  return line;
}

function batchesOf(files: readonly SizedFile[]): SizedFile[][] {
  const bytesOf = ({ size, oldSize }: SizedFile): number => size + oldSize;
  const batches: SizedFile[][] = [];
  let [inBatch, total] = [Infinity, 0];
  for (const file of files.toSorted((a, b) => bytesOf(a) - bytesOf(b))) {
    const bytes = bytesOf(file);
    total += bytes;
    if (bytes > BATCH_BYTES || total > TOTAL_BYTES) break;
    if (inBatch + bytes > BATCH_BYTES) {
      batches.push([]);
      inBatch = 0;
    }
    batches.at(-1)?.push(file);
    inBatch += bytes;
  }
  return batches;
}

function decode(bytes: Buffer | undefined): string {
  if (!bytes) return '';
  const isUtf16 = bytes[0] === 0xff && bytes[1] === 0xfe;
  return bytes.toString(isUtf16 ? 'utf16le' : 'utf8');
}
