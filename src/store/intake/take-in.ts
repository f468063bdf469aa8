import fs from 'node:fs';
import type { Config } from '../../protocol/config.ts';
import type { Reason } from '../../protocol/evidence.ts';
import { isReply, readDrop } from '../../protocol/reading/drop.ts';
import { checkSize, readJsonc, UNREADABLE } from '../../protocol/reading/jsonc.ts';
import { isObject } from '../../protocol/reading/lenient.ts';
import { hasFrontMatter, readMarkdown } from '../../protocol/reading/markdown.ts';
import { codeOf, Fault, QueueFault } from '../../system/errors.ts';
import type { Taken } from '../handover.ts';
import type { Home } from '../home.ts';
import { findTask } from '../tasks/records.ts';
import { type Acceptance, acceptTasks } from './accept.ts';
import { postMail } from './mailbox.ts';
import { markdownTask } from './paths.ts';
import { reject } from './reject.ts';
import { type Locations, validateTasks } from './validate.ts';

export interface Intake {
  home: Home;
  config: Config;
  locations: Locations;
  onAccepted: (acceptance: Acceptance) => void;
  onRejected: (folder: string, reason: Reason) => void;
}

const SETTLE_MS = 10_000;
const SETTLE_EMPTY_MS = 600_000;

/** A file that was taken has lost its extension, so its content says whether it is Markdown. */
export async function readDropped(home: Home, path: fs.PathLike): Promise<unknown> {
  return parseDropped(home, readBytes(path));
}

export async function parseDropped(home: Home, bytes: Buffer): Promise<unknown> {
  return hasFrontMatter(bytes) ? markdownTask(await readMarkdown(bytes), home.inbox) : readJsonc(bytes);
}

/** Follows no link, and waits on no pipe. */
function readBytes(path: fs.PathLike): Buffer {
  const stats = fs.lstatSync(path);
  if (stats.isSymbolicLink()) {
    throw new Fault('invalid', `It is a link to ${fs.readlinkSync(path)}. Drop a copy of the file instead`);
  }
  if (!stats.isFile()) throw new Fault('invalid', 'It is a pipe, a socket or a device. Drop a regular file');
  checkSize(stats.size);
  try {
    const flag = fs.constants.O_RDONLY | fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK;
    const descriptor = fs.openSync(path, flag);
    try {
      return fs.readFileSync(descriptor);
    } finally {
      fs.closeSync(descriptor);
    }
  } catch (error) {
    throw codeOf(error) === 'EACCES' ? new Fault('invalid', 'The agent has no permission to read it') : error;
  }
}

/** Until when a file that does not parse is taken to be half-written. */
export function settlesAt({ size, mtimeMs, ctimeMs }: fs.Stats): number {
  // The change time caps a modification time that a wrong clock put in the future.
  return Math.min(mtimeMs, ctimeMs) + (size === 0 ? SETTLE_EMPTY_MS : SETTLE_MS);
}

/** Turns a file that this process holds into tasks, a posted reply or a rejection. */
export async function takeIn(intake: Intake, file: Taken, isRetaken: boolean): Promise<void> {
  const { home, config, locations, onAccepted } = intake;
  let value: unknown;
  try {
    value = await readDropped(home, file.path);
    const drop = readDrop(value);
    if ('reply' in drop) {
      const folder = findTask(home, drop.reply.reply_to);
      if (!folder) throw new Fault('invalid', `reply_to: there is no task "${drop.reply.reply_to}"`);
      return postMail(home, file, folder);
    }
    await acceptTasks(home, await validateTasks(home, config, drop.tasks, locations), file, { isRetaken, onAccepted });
    fs.rmSync(file.path, { force: true });
  } catch (error) {
    if (!(error instanceof Fault) || error instanceof QueueFault) throw error;
    // A writer that began to replace the file just as it was taken still has it open.
    if (error.code === UNREADABLE && Date.now() < settlesAt(fs.lstatSync(file.path))) return;
    const reason = { code: isReply(value) ? 'invalid_reply' : 'invalid_task', message: error.message };
    intake.onRejected(reject(home, file, reason, isObject(value) ? value.metadata : null), reason);
  }
}
