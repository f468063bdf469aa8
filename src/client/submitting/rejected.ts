import { readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { safeName } from '../../protocol/names.ts';
import { readDrop } from '../../protocol/reading/drop.ts';
import { decode } from '../../protocol/reading/jsonc.ts';
import { newKey } from '../../store/handover.ts';
import type { Home } from '../../store/home.ts';
import { parseDropped } from '../../store/intake/take-in.ts';
import { readOutbox, type StoredOutcome } from '../../store/outbox/outbox.ts';
import { codeOf, Fault } from '../../system/errors.ts';
import { makeFolder, statOf, tryRename } from '../../system/files.ts';
import { sendReply } from '../reply.ts';
import { submitTasks } from './submit.ts';

const MOST_EDITABLE_BYTES = 1_000_000;

/** The text of a rejected file, or null if it has none that a form can hold. `seen` is the time of its rejection. */
export function readRejected(home: Home, folder: string, seen: string): string | null {
  const { outcome, path } = requireRejection(home, folder, seen);
  const original = outcome.original && join(dirname(path), basename(outcome.original));
  if (!original || (statOf(original)?.size ?? Infinity) > MOST_EDITABLE_BYTES) return null;
  try {
    return decode(readFileSync(original));
  } catch (error) {
    if (error instanceof Fault) return null;
    throw error;
  }
}

/** Moves a rejection out of the outbox, with the file's bytes, and returns where it is kept. Only one caller wins. */
export function clearRejected(home: Home, folder: string, seen: string): string {
  requireRejection(home, folder, seen);
  const kept = join(makeFolder(join(home.agent, 'cleared')), `${folder}-${newKey()}`);
  if (!tryRename(join(home.outbox, folder), kept)) throw goneFault(folder);
  return kept;
}

/** Takes in `text` in place of a rejected file, and returns its task's folder or id. If it is refused too, nothing changes. */
export async function mendRejected(home: Home, folder: string, seen: string, text: string): Promise<string> {
  const value = await parseDropped(home, Buffer.from(text));
  const drop = readDrop(value);
  const kept = clearRejected(home, folder, seen);
  try {
    if ('reply' in drop) return (await sendReply(home, drop.reply)).task_id;
    const [first] = await submitTasks(home, folder.replace(/-rejected(-\d+)?$/, ''), value);
    return first?.folder ?? '';
  } catch (error) {
    if (codeOf(error) !== 'reply_pending') tryRename(kept, join(home.outbox, folder));
    throw error;
  }
}

function requireRejection(home: Home, folder: string, seen: string): StoredOutcome {
  const stored = safeName(folder) === folder ? readOutbox(home, folder) : undefined;
  if (!stored?.outcome.drop || stored.outcome.finished_at !== seen) throw goneFault(folder);
  return stored;
}

function goneFault(folder: string): Fault {
  return new Fault('invalid', `Nothing was done, because ${folder} has been mended or cleared since you saw it.`);
}
