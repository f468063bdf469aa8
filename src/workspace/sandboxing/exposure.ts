import { realpathSync } from 'node:fs';
import { dirname } from 'node:path';
import { git } from '../../git/git.ts';
import type { Repo } from '../../git/repo.ts';
import { pathsIn } from '../../git/running/trusted-copy.ts';
import { invalidTask } from '../../protocol/task.ts';
import { tolerating } from '../../system/errors.ts';
import { expandPath, isWithin } from '../../system/files.ts';

const INCLUDE = /^include(if\..+)?\.path$/;
/** What git runs to fetch an object that a partial clone lacks. */
const TRANSPORT = /^(core\.(sshcommand|askpass|gitproxy)|credential\.(.+\.)?helper|remote\..+\.uploadpack)$/;

/** Refuses to let a task edit the user's folder if git takes its config, or a program that it fetches with, from there. */
export async function refuseExposedConfig({ root, gitDir, store }: Repo): Promise<void> {
  const isExposed = (path: string): boolean =>
    [path, tolerating(['ENOENT', 'ENOTDIR', 'EACCES'], () => realpathSync(path)) ?? path].some(
      (file) => isWithin(file, root) && !isWithin(file, gitDir),
    );
  const listing = await git(store, ['config', '-z', '--show-origin', '--list']);
  // oxlint-disable-next-line no-control-regex -- git separates the fields with NUL
  for (const [, origin = '', key = '', value = ''] of listing.matchAll(/[^:]*:([^\0]*)\0([^\n\0]*)\n?([^\0]*)\0/g)) {
    const file = expandPath(origin, gitDir);
    const exposed = [file, ...(INCLUDE.test(key) ? [expandPath(value, dirname(file))] : [])].find(isExposed);
    if (exposed || (TRANSPORT.test(key) && pathsIn([root]).test(value))) {
      throw invalidTask(
        `workspace: "in_place" would let the task edit ${exposed ?? `the program in ${key}`}, which git obeys outside the sandbox`,
        'Run this task in an isolated workspace.',
      );
    }
  }
}
