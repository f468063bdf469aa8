import fs from 'node:fs';
import { seriesOf } from '../../protocol/names.ts';
import { isReply } from '../../protocol/reading/drop.ts';
import { UNREADABLE } from '../../protocol/reading/jsonc.ts';
import { asDiskFault } from '../../system/disk.ts';
import { codeOf, Fault, succeeds } from '../../system/errors.ts';
import { makeFolder } from '../../system/files.ts';
import { placeFor, takeLeftovers } from '../handover.ts';
import { DROPPED, DROPPED_MARKDOWN, type Home } from '../home.ts';
import { findBeingWritten, findCompanions, isFresh, isMarkdownTask } from './markdown-drops.ts';
import { type Intake, readDropped, settlesAt, takeIn } from './take-in.ts';

interface Dropped {
  name: string;
  /** Bytes, because a file's name need not be valid UTF-8. */
  path: Buffer;
  mtimeMs: number;
}

/** What a sweep leaves for the next, so that a file is read again only when it has changed. */
export interface Seen {
  /** Files that do not parse yet, with the version that was tried. */
  unfinished: Map<string, string>;
  /** Markdown that is no task, with the version that was looked at. */
  foreign: Map<string, string>;
  /** Whether a Markdown task was too fresh to take. */
  isSettling: boolean;
}

/** Takes in everything that is ready in the inbox, oldest first, until `signal` aborts. */
export async function sweepInbox(intake: Intake, seen: Seen, signal: AbortSignal): Promise<void> {
  const { inbox } = intake.home;
  const entries = fs.readdirSync(makeFolder(inbox), 'buffer');
  const names = entries.map(String);
  const present = new Set(names);
  for (const versions of [seen.unfinished, seen.foreign]) {
    for (const name of versions.keys()) if (!present.has(name)) versions.delete(name);
  }
  seen.isSettling = false;
  let written: Set<number> | undefined;
  const isBeingWritten = ({ ino }: fs.Stats): boolean => (written ??= findBeingWritten(inbox)).has(ino);
  // One file that cannot be taken in must not keep out those behind it. It stays, and is tried again.
  const errors: unknown[] = [];
  const attempt = async (work: () => Promise<void>): Promise<void> => {
    await work().catch((error: unknown) => (asDiskFault(error) ? Promise.reject(error) : errors.push(error)));
  };
  for (const file of takeLeftovers(inbox, names)) await attempt(() => takeIn(intake, file, true));

  const replies: Dropped[] = [];
  for (const file of listDropped(inbox, entries)) {
    if (signal.aborted) return;
    await attempt(async () => {
      const kind = await peek(intake.home, file, seen, isBeingWritten);
      // A reply may have been dropped together with the task that it names.
      if (kind === 'reply') replies.push(file);
      else if (kind === 'other') await take(intake, file);
    });
  }
  for (const file of replies) await attempt(() => take(intake, file));
  if (errors.length > 0) throw errors[0];
}

function listDropped(inbox: string, entries: Buffer[]): Dropped[] {
  const files = entries.flatMap((entry) => {
    const name = entry.toString();
    if (!DROPPED.test(name) && !DROPPED_MARKDOWN.test(name)) return [];
    const path = Buffer.concat([Buffer.from(`${inbox}/`), entry]);
    const stats = fs.lstatSync(path, { throwIfNoEntry: false });
    return stats && !stats.isDirectory() ? [{ name, path, mtimeMs: stats.mtimeMs }] : [];
  });
  return files.toSorted((a, b) => a.mtimeMs - b.mtimeMs || (a.name < b.name ? -1 : 1));
}

/** Looks before taking, since a slow writer may open the file again by its name. */
async function peek(
  home: Home,
  { name, path }: Dropped,
  seen: Seen,
  isBeingWritten: (stats: fs.Stats) => boolean,
): Promise<'reply' | 'other' | 'not yet'> {
  const { unfinished, foreign } = seen;
  const stats = fs.lstatSync(path, { throwIfNoEntry: false });
  if (!stats) return 'not yet';
  const version = `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
  const isYoung = Date.now() < settlesAt(stats);
  if (isYoung && unfinished.get(name) === version) return 'not yet';
  const isUnsettled = (files: fs.Stats[], isAwaited = false): boolean => {
    const isTooFresh = isAwaited || files.some(isFresh);
    seen.isSettling ||= isTooFresh;
    return isTooFresh || files.some(isBeingWritten);
  };
  const isMarkdown = DROPPED_MARKDOWN.test(name);
  if (isMarkdown) {
    if (foreign.get(name) === version) return 'not yet';
    if (!(await isMarkdownTask(path))) {
      foreign.set(name, version);
      return 'not yet';
    }
    if (isUnsettled([stats])) return 'not yet';
  }
  try {
    const value = await readDropped(home, path);
    if (isMarkdown) {
      const { present, isAwaited } = findCompanions(home.inbox, value, stats);
      if (isUnsettled(present, isAwaited)) return 'not yet';
    }
    return isReply(value) ? 'reply' : 'other';
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return 'not yet';
    if (!(error instanceof Fault)) throw error;
    if (error.code !== UNREADABLE || !isYoung) return 'other';
    unfinished.set(name, version);
    return 'not yet';
  }
}

/** The file gets a unique name first and is read after, so a name that is used again loses nothing. */
async function take(intake: Intake, { name, path }: Dropped): Promise<void> {
  const file = placeFor(intake.home.inbox, seriesOf(name));
  if (succeeds(['ENOENT'], () => fs.renameSync(path, file.path))) await takeIn(intake, file, false);
}
