import { lstatSync, readFileSync, rmSync, type Stats } from 'node:fs';
import { posix } from 'node:path';
import { asDiskFault } from '../system/disk.ts';
import { makeWritable } from '../system/erase.ts';
import { Fault, messageOf, tolerating } from '../system/errors.ts';
import { lineageOf, remove } from '../system/files.ts';
import { type Checkout, writeTree } from './checkout.ts';
import { git, gitBytes, splitNul, tryGit } from './git.ts';
import { GitKilled } from './running/deadline.ts';

export interface Staging {
  /**
   * The folder is intray's own, so it may be altered to get everything in: a nested repository becomes plain files,
   * since git would commit only its name, and what cannot be read is made readable.
   */
  mayAlter?: boolean;
  /** Called for each file that git refuses to stage. With it, the other files are still staged. */
  onRefused?: (path: string, why: string) => void;
  /** Untracked files and folders that stay out, whatever the ignore rules say. */
  leaveOut?: Pick<ReadonlySet<string>, 'has'>;
}

/** A new or modified path. Paths in this file are latin1 text, which keeps the bytes of a name that is not UTF-8. */
interface Entry {
  path: string;
  isTracked: boolean;
  /** Committed with CRLF, though its attributes now ask for LF. Git calls it modified whenever it compares content. */
  isUnnormalised: boolean;
}

const DENIED = /Permission denied/;

/** Stages what changed, leaving out what is ignored or matches `exclude`, and returns the tree; undefined if nothing did. */
export async function stage(
  checkout: Checkout,
  exclude: readonly string[],
  staging: Staging = {},
): Promise<string | undefined> {
  let entries = await listEntries(checkout, exclude, staging);
  const displaced = await findDisplaced(checkout, entries);
  if (displaced.length > 0) {
    await git(checkout, ['update-index', '--force-remove', '-z', '--stdin'], asInput(displaced));
    entries = await listEntries(checkout, exclude, staging);
  }
  if (staging.mayAlter) {
    for (let nested = entries.filter(isNested); nested.length > 0; nested = entries.filter(isNested)) {
      for (const { path } of nested) rmSync(onDisk(checkout.cwd, `${path}.git`), { recursive: true });
      entries = await listEntries(checkout, exclude, staging);
    }
  }
  const untouched = await findUntouched(checkout, entries);
  const files = entries.filter((entry) => !isNested(entry) && !untouched.has(entry.path)).map(({ path }) => path);
  if (files.length > 0) await addFiles(checkout, files, staging);
  return files.length + displaced.length > 0 ? writeTree(checkout) : undefined;
}

async function listEntries(
  checkout: Checkout,
  exclude: readonly string[],
  { mayAlter, leaveOut }: Staging,
): Promise<Entry[]> {
  const { exitCode, stdout, stderr } = await tryGit(checkout, [
    'ls-files',
    '-z',
    '-t',
    '--eol',
    '--others',
    '--modified',
    '--exclude-standard',
    ...exclude.flatMap((pattern) => ['-x', pattern]),
  ]);
  // Git only warns of a folder that it cannot open.
  if (mayAlter && DENIED.test(stderr)) {
    await makeWritable(checkout.cwd);
    return listEntries(checkout, exclude, { leaveOut });
  }
  if (exitCode !== 0) throw new Fault('git_failed', `git ls-files failed: ${stderr.slice(-2000)}`);
  // Each line is like "C i/crlf  w/crlf  attr/text\tpath", and starts with "?" for a new path.
  const entries = splitNul(stdout.toString('latin1')).map((line) => ({
    path: line.slice(line.indexOf('\t') + 1),
    isTracked: !line.startsWith('?'),
    isUnnormalised: /^\S i\/(crlf|mixed) +w\/(crlf|mixed) +attr\/text/.test(line),
  }));
  if (!leaveOut) return entries;
  const isLeftOut = (path: string): boolean =>
    lineageOf(Buffer.from(path, 'latin1').toString()).some((part) => leaveOut.has(part));
  return entries.filter(({ path, isTracked }) => isTracked || !isLeftOut(path));
}

function isNested({ path }: Entry): boolean {
  return path.endsWith('/');
}

/** Tracked files that have become folders, or whose folder has become a file or a link. Git refuses to update these. */
async function findDisplaced(checkout: Checkout, entries: Entry[]): Promise<string[]> {
  const isFolder = (path: string): boolean | undefined => statIn(checkout.cwd, path)?.isDirectory();
  const isCutOff = (folder: string): boolean =>
    folder !== '.' && (isCutOff(posix.dirname(folder)) || isFolder(folder) === false);
  const paths = entries
    .filter(({ path, isTracked }) => isTracked && (isCutOff(posix.dirname(path)) || isFolder(path)))
    .map(({ path }) => path);
  if (paths.length === 0) return [];
  // A submodule is a folder by right.
  const index = splitNul((await gitBytes(checkout, ['ls-files', '-z', '--stage'])).toString('latin1'));
  const submodules = index
    .filter((line) => line.startsWith('160000'))
    .map((line) => line.slice(line.indexOf('\t') + 1));
  return paths.filter((path) => !submodules.includes(path) || isCutOff(posix.dirname(path)));
}

/** The unnormalised files that are still, byte for byte, what a checkout writes. */
async function findUntouched(checkout: Checkout, entries: Entry[]): Promise<Set<string>> {
  const paths = entries.filter(({ isUnnormalised }) => isUnnormalised).map(({ path }) => path);
  if (paths.length === 0) return new Set();
  const fresh = `${checkout.index}.fresh`;
  const read = (root: string, path: string): Buffer => readFileSync(onDisk(root, path));
  const isProgram = (root: string, path: string): boolean => ((statIn(root, path)?.mode ?? 0) & 0o100) !== 0;
  const isSame = (path: string): boolean =>
    isProgram(fresh, path) === isProgram(checkout.cwd, path) && read(fresh, path).equals(read(checkout.cwd, path));
  try {
    await git(checkout, ['checkout-index', '--force', `--prefix=${fresh}/`, '-z', '--stdin'], asInput(paths));
    return new Set(paths.filter(isSame));
  } finally {
    remove(fresh);
  }
}

/** One bad file fails the whole command, so the list is halved until the bad ones are found. */
async function addFiles(checkout: Checkout, files: string[], { mayAlter, onRefused }: Staging): Promise<void> {
  try {
    const args = ['update-index', '--add', '--remove', '--replace', '-z', '--stdin'];
    const { exitCode, stderr } = await tryGit(checkout, args, asInput(files));
    // For a name that it forbids, such as .GIT, git says "Ignoring path" and succeeds.
    if (exitCode !== 0 || (onRefused && /^Ignoring path /m.test(stderr))) {
      throw new Fault('git_failed', `git update-index failed: ${stderr.slice(-2000)}`);
    }
  } catch (error) {
    if (error instanceof GitKilled || asDiskFault(error)) throw error;
    if (mayAlter && DENIED.test(messageOf(error))) {
      await makeWritable(checkout.cwd);
      return addFiles(checkout, files, { onRefused });
    }
    if (!onRefused) throw error;
    if (files.length === 1) return onRefused(Buffer.from(files.join(), 'latin1').toString(), messageOf(error));
    const middle = Math.ceil(files.length / 2);
    for (const half of [files.slice(0, middle), files.slice(middle)]) {
      await addFiles(checkout, half, { mayAlter, onRefused });
    }
  }
}

/** Has git compare the files that the user marked skip-worktree or assume-unchanged, as it does any other. */
export async function revealMarked(checkout: Checkout, { isSparse }: { isSparse: boolean }): Promise<void> {
  const lines = splitNul((await gitBytes(checkout, ['ls-files', '-z', '-v'])).toString('latin1'));
  const marked = lines
    .filter((line) => /^[hsS]/.test(line))
    .map((line) => line.slice(2))
    // A file that a sparse checkout leaves out has not been deleted.
    .filter((path) => !isSparse || statIn(checkout.cwd, path));
  if (marked.length === 0) return;
  // One command takes only one of these options.
  for (const option of ['--no-skip-worktree', '--no-assume-unchanged']) {
    await git(checkout, ['update-index', option, '-z', '--stdin'], asInput(marked));
  }
}

function asInput(paths: string[]): { input: Buffer } {
  return { input: Buffer.from(`${paths.join('\0')}\0`, 'latin1') };
}

function onDisk(root: string, path: string): Buffer {
  return Buffer.concat([Buffer.from(`${root}/`), Buffer.from(path, 'latin1')]);
}

function statIn(root: string, path: string): Stats | undefined {
  return tolerating(['ENOENT', 'ENOTDIR', 'EACCES', 'ELOOP'], () => lstatSync(onDisk(root, path)));
}
