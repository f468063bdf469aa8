import { symlinkSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { isWithin, makeFolder, remove, statOf } from '../../system/files.ts';
import type { Access } from '../access.ts';

/**
 * On macOS a hidden file answers "Operation not permitted", which git and Yarn take for fatal, and nothing can be
 * mounted. So commands get another home, which holds the replaced files and links to whatever is open in the real one.
 */
export function withSubstituteHome(access: Access): Access {
  const { view, scratch, env } = access;
  const home = join(scratch, 'home');
  remove(home);
  const place = (path: string, write: (at: string) => void): void => {
    const at = join(home, relative(homedir(), path));
    if (!isWithin(path, homedir()) || path === homedir() || statOf(at)) return;
    makeFolder(dirname(at));
    write(at);
  };
  // Files first: one that was written below a link would land in the real home.
  for (const [path, text] of Object.entries(view.replaced)) place(path, (at) => writeFileSync(at, text));
  const open = Object.keys(view.paths).filter((path) => view.paths[path] === 'read');
  for (const path of open.filter((it) => !open.some((other) => other !== it && isWithin(it, other)))) {
    place(path, (at) => symlinkSync(path, at));
  }
  const paths = { ...view.paths, [makeFolder(home)]: 'read', [access.temp]: 'write' } as const;
  return { ...access, view: { ...view, paths }, env: { ...env, HOME: home } };
}
