import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import { tolerating } from '../errors.ts';

/** The folders of a PATH, less the relative ones, which mean whatever a task has put in the current folder. */
export function absoluteFolders(path = process.env.PATH ?? ''): string[] {
  return path.split(delimiter).filter((folder) => folder.startsWith('/'));
}

/** A standard tool, from the system's folders if it is there, since PATH may lead into a project. */
export function systemProgram(name: string): string {
  return findProgram(name, '/usr/bin:/bin') ?? findProgram(name) ?? `/usr/bin/${name}`;
}

export function findProgram(name: string, path = process.env.PATH ?? ''): string | undefined {
  const candidates = name.includes('/')
    ? [resolve(name)]
    : absoluteFolders(path).map((folder) => resolve(folder, name));
  return candidates.find((file) =>
    tolerating(['ENOENT', 'ENOTDIR', 'EACCES', 'ELOOP'], () => {
      if (!statSync(file, { throwIfNoEntry: false })?.isFile()) return false;
      accessSync(file, constants.X_OK);
      return true;
    }),
  );
}
