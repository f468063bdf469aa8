import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readJsonc } from '../../protocol/reading/jsonc.ts';
import { readAs } from '../../protocol/reading/lenient.ts';
import { Reply } from '../../protocol/reply.ts';
import { flush, listFolder, makeFolder, moveFile } from '../../system/files.ts';
import type { Taken } from '../handover.ts';
import { type Home, taskPath } from '../home.ts';

/** A reply on its way to whichever process holds, or next claims, its task. */
export interface Mail extends Taken {
  folder: string;
}

export function postMail(home: Home, file: Taken, folder: string): void {
  flush(file.path);
  moveFile(file.path, join(makeFolder(mailboxPath(home)), `${file.key}~${folder}~${file.name}~`));
  flush(mailboxPath(home));
}

/** Oldest first. */
export function listMail(home: Home): Mail[] {
  return listFolder(mailboxPath(home))
    .toSorted()
    .flatMap((file) => {
      const [key = '', folder = '', name = '', end] = file.split('~');
      return end === '' ? [{ path: join(mailboxPath(home), file), key, folder, name }] : [];
    });
}

export function readMail(mail: Mail): Reply {
  return readAs(Reply, readJsonc(readFileSync(mail.path)));
}

/** Keeps an applied reply with its task. */
export function fileMail(home: Home, mail: Mail): void {
  moveFile(mail.path, join(makeFolder(taskPath(home, mail.folder, 'replies')), `${mail.key}.jsonc`));
}

function mailboxPath(home: Home): string {
  return join(home.agent, 'mailbox');
}
