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
  if (OBJECT_ID.test(tree)) keep(trees, `${gitDir} ${commit}`, tree);
}

export function knownBlob(gitDir: string, name: string): Buffer | undefined {
  return blobs.get(`${gitDir} ${name}`);
}

export function noteBlob(gitDir: string, name: string, bytes: Buffer): void {
  // The copy lets go of the rest of git's output.
  if (bytes.length <= LARGEST_BLOB && OBJECT_ID.test(name)) keep(blobs, `${gitDir} ${name}`, Buffer.from(bytes));
}

function keep<T>(known: Map<string, T>, key: string, value: T): void {
  known.set(key, value);
  const [oldest = ''] = known.keys();
  if (known.size > MOST_KEPT) known.delete(oldest);
}
