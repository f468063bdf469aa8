import { join, posix } from 'node:path';
import { ECOSYSTEMS } from '../../ecosystems/index.ts';
import { readTexts, type Repo } from '../../git/repo.ts';
import { Fault } from '../../system/errors.ts';
import { statOf } from '../../system/files.ts';
import type { Project } from '../survey/project.ts';

const PATH_UPWARDS = /(?<![\w./-])\.\.\/[^\s"',;)\]}<]*/g;
const COMMENT = /(^|\s)(#|\/\/).*|<!--[^]*?-->/gm;

/**
 * Refuses a project that depends on a folder beside the repository, as `"lib": "file:../lib"` does. A workspace has no
 * such neighbour, and npm would install a dangling link without a word.
 */
export async function refuseOutsideDependencies(repo: Repo, { files, toolchains }: Project): Promise<void> {
  const folders = new Set([repo.folder, ...toolchains.map(({ root }) => root)].map((folder) => folder || '.'));
  const manifests = [...files].flatMap(([path, id]) => {
    const owner = folders.has(posix.dirname(path)) && ECOSYSTEMS.find(({ install }) => install?.manifests?.test(path));
    return owner ? { path, id, install: owner.install } : [];
  });
  if (manifests.length === 0) return;
  const textOf = await readTexts(
    repo,
    manifests.map(({ id }) => id),
  );
  for (const { path, id, install } of manifests) {
    const text = (install?.essence?.(path, textOf(id)) ?? textOf(id)).replace(COMMENT, '');
    for (const [written] of text.matchAll(PATH_UPWARDS)) {
      const target = posix.join(posix.dirname(path), written);
      if (!target.startsWith('../') || !statOf(join(repo.root, target))) continue;
      throw new Fault(
        'setup_failed',
        `${path} depends on ${written}, which is outside the repository and so not in a task's workspace`,
        `Move it into the repository, as a submodule if need be. Or add ${join(repo.root, target)} to "allow_read", and install it from there in "setup".`,
      );
    }
  }
}
