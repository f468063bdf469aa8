import { join } from 'node:path';
import { lineageOf, readText, statOf } from '../system/files.ts';
import type { Checkout } from './checkout.ts';
import { git, splitNul } from './git.ts';
import type { Staging } from './stage.ts';

/**
 * Has git treat the untracked nested repositories as plain folders, without altering them. Git looks inside any folder
 * that has an entry in the index, so each gets one for a file that does not exist, which staging drops again.
 */
export async function revealNested(
  checkout: Checkout,
  exclude: readonly string[],
  leaveOut?: Staging['leaveOut'],
): Promise<void> {
  const args = ['ls-files', '-z', '--others', '--exclude-standard', ...exclude.flatMap((pattern) => ['-x', pattern])];
  const nested = splitNul(await git(checkout, args)).filter(
    (path) =>
      path.endsWith('/') &&
      !lineageOf(path).some((part) => leaveOut?.has(part)) &&
      isPlainClone(join(checkout.cwd, path)),
  );
  if (nested.length === 0) return;
  const blob = await git(checkout, ['hash-object', '-w', '--stdin'], { input: '' });
  const input = nested.map((path) => `100644 ${blob}\t${path}.intray-placeholder\0`).join('');
  await git(checkout, ['update-index', '-z', '--index-info'], { input });
}

/** The outer repository does not read a nested one's own exclude file, and would take in what that hides. */
function isPlainClone(folder: string): boolean {
  const gitDir = join(folder, '.git');
  return statOf(gitDir)?.isDirectory() === true && !/^[^#\s]/m.test(readText(join(gitDir, 'info/exclude')) ?? '');
}
