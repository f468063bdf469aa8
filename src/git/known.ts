import { keepRecent } from '../system/recent.ts';

/** What this process has lately read or written. An id names its content, so none of it can go out of date. */
const trees = new Map<string, string>();
const blobs = new Map<string, Buffer>();

const MOST_KEPT = 128;
const LARGEST_BLOB = 32 * 1024;
/** Any other name, such as a branch or `HEAD:path`, may come to mean something else. */
const OBJECT_ID = /^([\da-f]{40}|[\da-f]{64})$/;

export function knownTree(gitDir: string, commit: string): string | undefined {
  return trees.get(`${gitDir} ${commit}`);
}

export function noteTree(gitDir: string, commit: string, tree: string): void {
  if (OBJECT_ID.test(commit) && OBJECT_ID.test(tree)) keepRecent(trees, MOST_KEPT, `${gitDir} ${commit}`, tree);
}

export function knownBlob(gitDir: string, name: string): Buffer | undefined {
  return blobs.get(`${gitDir} ${name}`);
}

export function noteBlob(gitDir: string, name: string, bytes: Buffer): void {
  if (bytes.length > LARGEST_BLOB || !OBJECT_ID.test(name)) return;
  // `bytes` is a slice of git's whole output, which would stay in memory if it were not copied.
  keepRecent(blobs, MOST_KEPT, `${gitDir} ${name}`, Buffer.from(bytes));
}
