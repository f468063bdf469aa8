import { symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { makeFolder, remove } from '../../system/files.ts';

/**
 * The flags that show images to a Codex that runs in `cwd`. It splits a path at each comma and passes over the pieces
 * in silence, so such a path is given as a link with a plain name.
 */
export function imageFlags(images: readonly string[], cwd: string): string[] {
  return images.map((path) => {
    if (!path.includes(',')) return `--image=${path}`;
    const link = join('images', basename(path));
    makeFolder(join(cwd, 'images'));
    remove(join(cwd, link));
    symlinkSync(path, join(cwd, link));
    return `--image=${link}`;
  });
}
