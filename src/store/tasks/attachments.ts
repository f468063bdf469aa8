import { createHash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type AcceptedTask, type Attachment, invalidTask } from '../../protocol/task.ts';
import { flush, makeFolder, statOf } from '../../system/files.ts';

/** An attachment with its bytes, on its way into a task's folder. */
export type AttachedFile = Attachment & { data: Buffer };

/** An attachment with the path of its copy. */
export type KeptAttachment = Attachment & { path: string };

export function attachmentsFolder(taskFolder: string): string {
  return join(taskFolder, 'attachments');
}

export function listAttachments(taskFolder: string, { accepted }: Pick<AcceptedTask, 'accepted'>): KeptAttachment[] {
  return (accepted.attachments ?? []).map((it) => ({ ...it, path: join(attachmentsFolder(taskFolder), it.name) }));
}

/** The `attachments` of a new task that is to get this one's, whether or not the originals are still there. */
export function pathsOfCopies(taskFolder: string, task: Pick<AcceptedTask, 'accepted'>): string[] | undefined {
  return task.accepted.attachments && listAttachments(taskFolder, task).map(({ path }) => path);
}

export function writeAttachments(taskFolder: string, files: readonly Pick<AttachedFile, 'name' | 'data'>[]): void {
  if (files.length === 0) return;
  const folder = makeFolder(attachmentsFolder(taskFolder));
  for (const { name, data } of files) {
    writeFileSync(join(folder, name), data, { mode: 0o400, flag: 'wx' });
    flush(join(folder, name));
  }
  flush(folder);
}

/** The bytes of a copy. Codex goes on in silence without an image that is missing, so a task must stop here. */
export function readAttachment({ path, from, sha256 }: KeptAttachment): Buffer {
  const data = statOf(path)?.isFile() ? readFileSync(path) : undefined;
  if (data && hashOf(data) === sha256) return data;
  throw invalidTask(
    `attachments: the task's copy of ${from} was ${data ? 'changed' : 'removed'}`,
    `Put it back at ${path} and retry, or queue the task anew.`,
  );
}

export function hashOf(data: Buffer): string {
  return createHash('sha256').update(data).digest('hex');
}
