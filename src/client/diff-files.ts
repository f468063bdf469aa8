import { isUtf8 } from 'node:buffer';
import { readFileSync } from 'node:fs';
import type { Span } from '../delivery/candidate.ts';
import { git, gitBytes, tryGit } from '../git/git.ts';
import { type PatchedFile, splitPatch } from '../git/patch.ts';
import type { Repo } from '../git/repo.ts';
import { commitOf } from '../protocol/state.ts';
import { loadConfigOrDefaults } from '../store/config.ts';
import type { Home } from '../store/home.ts';
import { findPatch } from '../store/tasks/attempts.ts';
import { landingLocation } from '../store/tasks/landing-notes.ts';
import { readHistory, readState, requireTask } from '../store/tasks/records.ts';
import { Fault } from '../system/errors.ts';
import { statOf } from '../system/files.ts';
import { rememberRecent } from '../system/recent.ts';
import { repoAt } from '../workspace/open-repo.ts';
import { findShown } from './diff.ts';

export type ListedFile = Omit<PatchedFile, 'bytes'> & { size: number };

export interface FileList extends Span {
  files: ListedFile[];
  /** Why this is not the task's own change from its base. */
  landing?: 'rest' | 'resolution';
  /** Whether git has lost the commits, so that there is only the patch that was kept. */
  isKept: boolean;
  /** Whether an earlier attempt left a commit to compare with. */
  hasEarlier: boolean;
}

export interface FileText {
  patch: string;
  /** Whether each side has lines that are not UTF-8. */
  isLatin1: { old: boolean; new: boolean };
}

/** One file of a list, by its place in it. */
export interface FileAddress extends Span {
  id: string;
  index: number;
}

const LARGEST_BYTES = 20_000_000;
const recent = rememberRecent<{ files: PatchedFile[]; isKept: boolean }>(4);

/** The files that landing the task would change, those that its last attempt changed, or its own from its base. */
export async function listFiles(
  home: Home,
  id: string,
  { isSinceEarlier = false, isOwn = false } = {},
): Promise<FileList> {
  const folder = requireTask(home, id);
  const state = readState(home, folder);
  const [base, commit] = [state.work.base?.commit, commitOf(state)];
  if (!base || !commit) return { from: '', to: '', files: [], isKept: false, hasEarlier: false };
  const earlier = findEarlierCommit(home, folder, commit);
  const since = isSinceEarlier ? earlier : undefined;
  const shown = since || isOwn ? {} : await findShown(home, folder, state);
  const span = { from: since ?? shown.from ?? base, to: shown.to ?? commit };
  const { files, isKept } = await readFiles(home, folder, span);
  return {
    ...span,
    files: files.map(({ bytes, ...file }) => ({ ...file, size: bytes.length })),
    landing: shown.to ? (shown.to === commit ? 'rest' : 'resolution') : undefined,
    isKept,
    hasEarlier: earlier !== undefined && !isKept,
  };
}

export async function readFileText(home: Home, address: FileAddress): Promise<FileText> {
  const { bytes } = await requireFile(home, address);
  checkSize(bytes.length);
  if (isUtf8(bytes)) return { patch: bytes.toString(), isLatin1: { old: false, new: false } };
  const lines = splitLines(bytes);
  const prefixes = new Set(lines.filter((line) => !isUtf8(line)).map((line) => line.toString('latin1', 0, 1)));
  const has = (prefix: string): boolean => prefixes.has(prefix) || prefixes.has(' ');
  return { patch: lines.map(decode).join('\n'), isLatin1: { old: has('-'), new: has('+') } };
}

/** The lines of the file as it was, from which the page takes more context. */
export async function readOldLines(home: Home, address: FileAddress): Promise<string[]> {
  const lines = splitLines(await readSide(home, address, 'old')).map(decode);
  return lines.at(-1) === '' ? lines.slice(0, -1) : lines;
}

export async function readSide(home: Home, address: FileAddress, side: 'old' | 'new'): Promise<Buffer> {
  const blob = (await requireFile(home, address))[`${side}Blob`];
  if (!blob) throw new Fault('no_diff', `The file has no ${side} version`);
  const { store } = repoOf(home, requireTask(home, address.id));
  checkSize(Number(await git(store, ['cat-file', '-s', blob])));
  return gitBytes(store, ['cat-file', 'blob', blob]);
}

/** The last commit from before the attempt that made `commit`. */
function findEarlierCommit(home: Home, folder: string, commit: string): string | undefined {
  const history = readHistory(home, folder);
  const attempt = history.find((line) => line.commit === commit)?.attempt ?? Infinity;
  return history.findLast((line) => line.attempt < attempt && line.commit)?.commit ?? undefined;
}

async function requireFile(home: Home, address: FileAddress): Promise<PatchedFile> {
  const file = (await readFiles(home, requireTask(home, address.id), address)).files[address.index];
  if (!file) throw new Fault('no_diff', 'The diff has no such file');
  return file;
}

function readFiles(home: Home, folder: string, { from, to }: Span): ReturnType<typeof recent> {
  const { store, gitDir } = repoOf(home, folder);
  const isThere = statOf(`${gitDir}/HEAD`) !== undefined;
  return recent(JSON.stringify([home.root, folder, from, to, isThere]), async () => {
    const diff = isThere ? await tryGit(store, ['diff-tree', '-p', '-M', '--full-index', from, to]) : undefined;
    if (diff?.exitCode === 0) return { files: await splitPatch(diff.stdout), isKept: false };
    const [state, kept] = [readState(home, folder), findPatch(home, folder)];
    if (!kept || from !== state.work.base?.commit || to !== commitOf(state)) {
      throw new Fault('no_diff', 'Git no longer has these commits, and no patch between them was kept');
    }
    return { files: await splitPatch(readFileSync(kept)), isKept: true };
  });
}

function repoOf(home: Home, folder: string): Repo {
  const location = landingLocation(home, folder);
  return repoAt(location, loadConfigOrDefaults(home).config.workspaces_dir, new AbortController().signal);
}

function checkSize(bytes: number): void {
  if (bytes > LARGEST_BYTES) throw new Fault('no_diff', 'This is over 20 MB, which is too large to show here');
}

function splitLines(bytes: Buffer): Buffer[] {
  return bytes
    .toString('latin1')
    .split('\n')
    .map((line) => Buffer.from(line, 'latin1'));
}

/** Each line is decoded alone, because the two sides of a diff may differ in their encoding. */
function decode(line: Buffer): string {
  return line.toString(isUtf8(line) ? 'utf8' : 'latin1');
}
