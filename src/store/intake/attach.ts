import fs from 'node:fs';
import { basename, dirname, join, parse } from 'node:path';
import { caseless, numbered, safeName } from '../../protocol/names.ts';
import { type AcceptedTask, type Attachment, invalidTask, type Task } from '../../protocol/task.ts';
import { codeOf, Fault } from '../../system/errors.ts';
import { readCache } from '../../system/files.ts';
import { imageFormatOf } from '../../system/images.ts';
import { clipBytes } from '../../system/text.ts';
import { type Home, taskPath } from '../home.ts';
import { type AttachedFile, attachmentsFolder, hashOf } from '../tasks/attachments.ts';
import { findTask } from '../tasks/records.ts';

const MIB = 2 ** 20;
/** In base64 this still fits one request to a model. */
const MOST_MIB = 25;
/** A list is read whole before any of it is accepted, so that it is never accepted in part. */
const MOST_MIB_IN_LIST = 250;

const NO_FILE = 'does not exist';
const NO_PERMISSION = 'cannot be read: intray has no permission';
const PROBLEMS: Record<string, string> = {
  ENOENT: NO_FILE,
  ENOTDIR: NO_FILE,
  ENAMETOOLONG: NO_FILE,
  EACCES: NO_PERMISSION,
  EPERM: NO_PERMISSION,
  ELOOP: 'is a link that leads to itself',
};

/** Reads the files of each task that is yet to be accepted. A gap in `tasks` stands for one that needs none. */
export function readAttached(home: Home, tasks: readonly (Task | undefined)[]): AttachedFile[][] {
  let bytes = 0;
  return tasks.map((task, index) => {
    try {
      const files = task ? filesOf(home, task) : [];
      bytes += files.reduce((sum, { data }) => sum + data.length, 0);
      if (bytes <= MOST_MIB_IN_LIST * MIB) return files;
      throw invalidTask(`attachments: those of one list may hold ${MOST_MIB_IN_LIST} MiB together. Split the list`);
    } catch (error) {
      throw error instanceof Fault && tasks.length > 1 ? invalidTask(`[${index}].${error.message}`) : error;
    }
  });
}

function filesOf(home: Home, { task_id: id, attachments: paths = [] }: Task): AttachedFile[] {
  const earlier = id && paths.length > 0 ? findTask(home, id) : undefined;
  if (earlier) {
    // A repeat needs no originals. One that has changed would be passed over in silence.
    const kept = recordedIn(taskPath(home, earlier));
    const changed = paths.find((path, at) => fs.existsSync(path) && hashOf(readFile(path, 0)) !== kept[at]?.sha256);
    if (!changed) return [];
    throw invalidTask(`task_id: "${id}" was accepted with another ${changed}. Choose another id, or leave it out`);
  }
  const taken = new Set<string>();
  let bytes = 0;
  return paths.map((path) => {
    const data = readFile(path, bytes);
    bytes += data.length;
    const image = imageFormatOf(data);
    const name = freeName(basename(path), image?.extensions, taken);
    taken.add(caseless(name));
    return { name, from: originOf(home, path), image: image?.type, sha256: hashOf(data), data };
  });
}

/** Follows links, and never opens or waits on a pipe or a device. */
function readFile(path: string, bytesBefore: number): Buffer {
  const refusal = (problem: string): Fault => invalidTask(`attachments: ${path} ${problem}`);
  const check = (stats: fs.Stats): void => {
    if (stats.isDirectory()) throw refusal('is a folder. Name the files in it');
    if (!stats.isFile()) throw refusal('is a pipe, a socket or a device. Save its content to a file');
    // The files in /proc, which hold the agent's own variables, also have no size.
    if (stats.size === 0) throw refusal('is empty');
    if (bytesBefore + stats.size > MOST_MIB * MIB) {
      const total = Math.ceil(((bytesBefore + stats.size) / MIB) * 10) / 10;
      throw refusal(`is too large. It brings the task's files to ${total} MiB, and the limit is ${MOST_MIB} MiB`);
    }
  };
  try {
    check(fs.statSync(path));
    const descriptor = fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
    try {
      check(fs.fstatSync(descriptor));
      return fs.readFileSync(descriptor);
    } finally {
      fs.closeSync(descriptor);
    }
  } catch (error) {
    if (error instanceof Fault) throw error;
    throw refusal(PROBLEMS[codeOf(error) ?? ''] ?? `cannot be read (${codeOf(error)})`);
  }
}

/** A name that is safe in a command and on any disk. Tools go by an image's extension, so it gets the right one. */
function freeName(given: string, extensions: readonly string[] | undefined, taken: Set<string>): string {
  const { name, ext } = parse(given);
  const isKept = extensions ? extensions.includes(ext.toLowerCase()) : /^\.\w{1,12}$/.test(ext);
  const stem = safeName(clipBytes(isKept ? name : given, 80));
  for (let number = 1; ; number++) {
    const candidate = numbered(stem, number) + (isKept ? ext : (extensions?.[0] ?? ''));
    if (!taken.has(caseless(candidate))) return candidate;
  }
}

/** The prompt of a redo still speaks of the original, though it is given the first task's copy. */
function originOf(home: Home, path: string): string {
  const folder = dirname(dirname(path));
  const isCopy = dirname(folder) === home.state && dirname(path) === attachmentsFolder(folder);
  return (isCopy && recordedIn(folder).find(({ name }) => name === basename(path))?.from) || path;
}

function recordedIn(taskFolder: string): Attachment[] {
  return readCache<Partial<AcceptedTask>>(join(taskFolder, 'task.json'))?.accepted?.attachments ?? [];
}
