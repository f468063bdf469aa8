import fs from 'node:fs';
import { join } from 'node:path';
import { LIMITS } from '../../protocol/format.ts';
import { foldKey, isObject } from '../../protocol/reading/lenient.ts';
import { isMeantAsTask } from '../../protocol/reading/markdown.ts';
import { tolerating } from '../../system/errors.ts';
import { isWithin, listFolder } from '../../system/files.ts';
import { DROPPED, DROPPED_MARKDOWN, type Home } from '../home.ts';

const QUIET_MS = 2000;
const FOLLOW_MS = 10_000;
const UNSEEN = ['ENOENT', 'ENOTDIR', 'EACCES', 'EPERM', 'ESRCH', 'ELOOP', 'ESTALE', 'EIO', 'ENOTCONN'];

/** Whether a Markdown file in the inbox is intray's to take. Only its start is read. */
export async function isMarkdownTask(path: fs.PathLike): Promise<boolean> {
  const start = tolerating(UNSEEN, () => {
    if (!fs.statSync(path).isFile()) return undefined;
    const descriptor = fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
    try {
      const buffer = Buffer.allocUnsafe(LIMITS.frontMatterBytes * 4);
      return buffer.subarray(0, fs.readSync(descriptor, buffer));
    } finally {
      fs.closeSync(descriptor);
    }
  });
  return start !== undefined && isMeantAsTask(start);
}

/** Half a prompt reads as well as a whole one, so a Markdown task must lie still for a moment before it is taken. */
export function isFresh({ mtimeMs, ctimeMs }: fs.Stats): boolean {
  return Math.abs(Date.now() - Math.min(mtimeMs, ctimeMs)) < QUIET_MS;
}

/** What a task attaches from the inbox: the files that are there, and whether a missing one may yet follow it in. */
export function findCompanions(
  inbox: string,
  task: unknown,
  { ctimeMs }: fs.Stats,
): { present: fs.Stats[]; isAwaited: boolean } {
  const found = Object.entries(isObject(task) ? task : {})
    .flatMap(([key, paths]) => (foldKey(key) === 'attachments' ? paths : []))
    .filter((path): path is string => typeof path === 'string' && isWithin(path, inbox) && !path.includes('\0'))
    .map((path) => tolerating([...UNSEEN, 'ENAMETOOLONG'], () => fs.statSync(path)));
  const present = found.filter((stats) => stats !== undefined);
  return { present, isAwaited: present.length < found.length && Math.abs(Date.now() - ctimeMs) < FOLLOW_MS };
}

/** The files in a folder that some process has open for writing, by inode. Only Linux tells. */
export function findBeingWritten(folder: string): Set<number> {
  const prefix = `${fs.realpathSync(folder)}/`;
  const list = (path: string): string[] => tolerating(UNSEEN, () => fs.readdirSync(path)) ?? [];
  const inodes = new Set<number>();
  for (const pid of list('/proc').filter((name) => /^\d+$/.test(name))) {
    for (const descriptor of list(`/proc/${pid}/fd`)) {
      const link = `/proc/${pid}/fd/${descriptor}`;
      tolerating([...UNSEEN, 'ENAMETOOLONG'], () => {
        // The link's own mode says how the file was opened.
        if (!fs.readlinkSync(link).startsWith(prefix) || !(fs.lstatSync(link).mode & fs.constants.S_IWUSR)) return;
        inodes.add(fs.statSync(link).ino);
      });
    }
  }
  return inodes;
}

/** The names of the files in the inbox that an agent will take. */
export async function listWaiting({ inbox }: Home): Promise<string[]> {
  const waiting: string[] = [];
  for (const name of listFolder(inbox)) {
    if (DROPPED.test(name) || (DROPPED_MARKDOWN.test(name) && (await isMarkdownTask(join(inbox, name))))) {
      waiting.push(name);
    }
  }
  return waiting;
}
