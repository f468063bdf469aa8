import { readFileSync, realpathSync, statSync } from 'node:fs';
import { join, posix, relative } from 'node:path';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { ancestors } from '../../ecosystems/sources.ts';
import type { Repo } from '../../git/repo.ts';
import type { Base } from '../../protocol/state.ts';
import { tolerating } from '../../system/errors.ts';
import { listFolder, statOf } from '../../system/files.ts';
import { clip } from '../../system/text.ts';

// What the user's own clone has, or lacks, that a checkout of its commit does not show.

/** Codex's own limit on a project's instructions. */
const LONGEST_INSTRUCTIONS = 32_768;

/** The instruction files from the root down to the task's folder that are not among the commit's `files`. */
export function readLocalInstructions(
  { root, folder }: Repo,
  files: ReadonlyMap<string, string>,
  names: readonly string[],
): NonNullable<Base['instructions']> {
  const seen = new Set<string>();
  return ancestors(folder)
    .toReversed()
    .flatMap((above) => names.map((name) => posix.join(above, name)))
    .filter((path) => !files.has(path) && statOf(join(root, path)))
    .flatMap((path) => {
      const real = tolerating(['ENOENT', 'ELOOP'], () => realpathSync(join(root, path)));
      if (!real || seen.has(real) || files.has(relative(root, real)) || !statSync(real).isFile()) return [];
      // A link may lead to the user's notes elsewhere, but never to a key.
      if (posix.extname(real) !== posix.extname(path)) return [];
      seen.add(real);
      const bytes = readFileSync(real);
      return {
        path,
        text: clip(new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8').decode(bytes), LONGEST_INSTRUCTIONS),
      };
    });
}

/** How the clone's history is incomplete, if it is. */
export function findMissingHistory({ gitDir }: Repo): Base['history'] {
  if (listFolder(join(gitDir, 'objects/pack')).some((name) => name.endsWith('.promisor'))) return 'partial';
  return statOf(join(gitDir, 'shallow')) && 'shallow';
}
