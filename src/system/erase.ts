import { remove, statOf } from './files.ts';
import { capture } from './process/capture.ts';
import { systemProgram } from './process/programs.ts';

/** Removes a folder, even if it holds read-only folders. */
export async function erase(folder: string): Promise<void> {
  try {
    remove(folder);
  } catch {
    await makeWritable(folder);
    remove(folder);
  }
}

export async function makeWritable(folder: string): Promise<void> {
  // Only a real folder, since chmod would follow a link.
  if (statOf(folder)?.isDirectory()) await capture([systemProgram('chmod'), '-R', 'u+rwX', folder]);
}
