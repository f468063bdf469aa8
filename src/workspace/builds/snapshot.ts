import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { join } from 'node:path';
import { tryClaim } from '../../system/claim.ts';
import { erase } from '../../system/erase.ts';
import { listFolder, makeFolder, readCache, remove, statOf, writeAtomic } from '../../system/files.ts';

// A pool keeps one snapshot of the gates' build caches, where no command can reach it: a list of paths, and a file in
// `objects/` for each. A workspace gets a copy, never a link, and copies again only what differs.

export interface Snapshot {
  id: string;
  /** For each tool's folder, a digest of the sources that its own keys miss. */
  unseen: Record<string, string>;
  /** A folder comes before what is in it. */
  entries: [path: string, entry: Entry][];
}

type Entry = { kind: 'folder' } | { kind: 'link'; target: string } | { kind: 'file'; object: string; size: number };

/** Which snapshot a copy came from, and for each file its object and its stamp when it was equal to that. */
interface Copied {
  from?: string;
  files: [path: string, { object: string; stamp: string }][];
}

export function keptBuilds(pool: string): string {
  return join(pool, 'kept-builds');
}

export function readSnapshot(store: string): Snapshot | undefined {
  return readCache(join(store, 'snapshot.json'));
}

/** Leaves exactly the snapshot's entries in `copy`. `dateOf` gives a file's modification time, if that matters. */
export async function restoreSnapshot(
  store: string,
  snapshot: Snapshot | undefined,
  copy: string,
  dateOf: (path: string) => number | undefined,
): Promise<void> {
  if (!snapshot && listFolder(copy).length === 0) return;
  const wanted = new Map(snapshot?.entries);
  const known = new Map(readCopied(copy).files);
  const present = new Map<string, fs.Stats>();
  for (const [path, stats] of walk(makeFolder(copy))) {
    const [entry, was] = [wanted.get(path), known.get(path)];
    const isSame =
      entry?.kind === 'file'
        ? was?.object === entry.object && was.stamp === stampOf(stats)
        : entry?.kind === 'folder' && stats.isDirectory() && (stats.mode & 0o700) === 0o700;
    if (isSame) present.set(path, stats);
    else await erase(join(copy, path));
  }
  for (const [path, entry] of wanted) {
    const [target, stats] = [join(copy, path), present.get(path)];
    if (entry.kind === 'link') fs.symlinkSync(entry.target, target);
    else if (entry.kind === 'folder') makeFolder(target);
    else {
      if (!stats) await clone(join(store, 'objects', entry.object), target);
      const seconds = dateOf(path);
      if (seconds !== undefined && stats?.mtimeMs !== seconds * 1000) fs.utimesSync(target, seconds, seconds);
    }
  }
  recordCopied(copy, snapshot);
}

/** Makes the files in `copy` the pool's snapshot, unless nothing is new or another workspace is saving its own. */
export async function saveSnapshot(store: string, copy: string, unseen: Snapshot['unseen']): Promise<void> {
  const { from, files } = readCopied(copy);
  const known = new Map(files);
  const found = [...walk(copy)];
  const objectOf = (path: string, stats: fs.Stats): string | undefined =>
    known.get(path)?.stamp === stampOf(stats) ? known.get(path)?.object : undefined;
  if (found.every(([path, stats]) => !stats.isFile() || objectOf(path, stats))) return;

  await whileClaimed(store, async () => {
    const current = readSnapshot(store);
    // Two caches are never mixed. Of two that were filled at once, the fuller stays.
    if (current && current.id !== from && current.entries.length > found.length) return;
    const objects = makeFolder(join(store, 'objects'));
    const unused = new Set(listFolder(objects));
    const snapshot: Snapshot = { id: randomUUID(), unseen, entries: [] };
    for (const [path, stats] of found) {
      const source = join(copy, path);
      if (stats.isDirectory()) snapshot.entries.push([path, { kind: 'folder' }]);
      if (stats.isSymbolicLink()) snapshot.entries.push([path, { kind: 'link', target: fs.readlinkSync(source) }]);
      if (!stats.isFile()) continue;
      const object = objectOf(path, stats) ?? randomUUID();
      if (!unused.delete(object)) await clone(source, join(objects, object));
      snapshot.entries.push([path, { kind: 'file', object, size: stats.size }]);
    }
    writeAtomic(join(store, 'snapshot.json'), JSON.stringify(snapshot), { flushFolder: false });
    for (const object of unused) remove(join(objects, object));
    recordCopied(copy, snapshot);
  });
}

/** Runs `change` unless another process is changing the store. Readers need no claim: they start cold if a file goes. */
export async function whileClaimed<T>(store: string, change: () => Promise<T>): Promise<T | undefined> {
  const claim = await tryClaim(`${store}.claims`);
  try {
    return claim && (await change());
  } finally {
    claim?.release();
  }
}

/** Everything under a folder, without following links. It does not enter what the caller removes or `skips`. */
export function* walk(
  root: string,
  skips: (path: string) => boolean = () => false,
  folder = '',
): Generator<[string, fs.Stats]> {
  for (const name of listFolder(join(root, folder))) {
    const path = join(folder, name);
    if (skips(path)) continue;
    const stats = fs.lstatSync(join(root, path));
    yield [path, stats];
    if (stats.isDirectory()) yield* walk(root, skips, path);
  }
}

function clone(from: string, to: string): Promise<void> {
  return copyFile(from, to, fs.constants.COPYFILE_FICLONE | fs.constants.COPYFILE_EXCL);
}

/** An edit can restore a file's mtime, but not its ctime. The inode shows a folder that was swapped for another. */
function stampOf({ ino, ctimeMs, size }: fs.Stats): string {
  return `${ino} ${ctimeMs} ${size}`;
}

function readCopied(copy: string): Copied {
  return readCache<Copied>(`${copy}.json`) ?? { files: [] };
}

function recordCopied(copy: string, snapshot: Snapshot | undefined): void {
  const copied: Copied = { from: snapshot?.id, files: [] };
  for (const [path, entry] of snapshot?.entries ?? []) {
    if (entry.kind !== 'file') continue;
    const stats = statOf(join(copy, path));
    // A power cut can leave an object short.
    if (stats?.size !== entry.size) throw new Error(`The kept build cache has lost part of ${path}`);
    copied.files.push([path, { object: entry.object, stamp: stampOf(stats) }]);
  }
  fs.writeFileSync(`${copy}.json`, JSON.stringify(copied));
}
