import { mkdtempDisposableSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, parse } from 'node:path';
import { nameForPrompt, safeName } from '../../protocol/names.ts';
import type { Home } from '../../store/home.ts';
import { Fault } from '../../system/errors.ts';
import { makeFolder } from '../../system/files.ts';
import { type Acceptance, submitTasks } from './submit.ts';

/** Queues a task whose attachments came as bytes. They are files only until the task has its own copies. */
export async function submitWithUploads(
  home: Home,
  task: { prompt: string },
  uploads: { name: string; data: Buffer }[],
): Promise<Acceptance[]> {
  using scratch = mkdtempDisposableSync(join(tmpdir(), 'intray-uploads-'));
  try {
    const attachments = uploads.map(({ name, data }, index) => {
      const { name: stem, ext } = parse(name);
      const extension = /^\.\w{1,12}$/.test(ext) ? ext : '';
      const path = join(makeFolder(join(scratch.path, String(index))), safeName(stem) + extension);
      writeFileSync(path, data);
      return path;
    });
    return await submitTasks(home, nameForPrompt(task.prompt), uploads.length > 0 ? { ...task, attachments } : task);
  } catch (error) {
    // The lead knows a file by its name, and not by its place here.
    if (error instanceof Fault) {
      error.message = error.message.replace(new RegExp(`${RegExp.escape(scratch.path)}/\\d+/`), '');
    }
    throw error;
  }
}
