import { posix } from 'node:path';
import type { Ecosystem, Toolchain } from '../../ecosystems/ecosystem.ts';
import { ECOSYSTEMS } from '../../ecosystems/index.ts';
import type { Sources } from '../../ecosystems/sources.ts';

export interface Detected {
  ecosystem: Ecosystem;
  toolchain: Toolchain;
}

/** What installs the other projects in these folders. Their tools stay off the PATH of the task's own gates. */
export function otherToolchains(sources: Sources, folders: readonly string[] = []): Toolchain[] {
  return folders
    .flatMap((folder) => detectOther(sources, folder))
    .map(({ toolchain }) => ({ ...toolchain, bin: [], searchPaths: {} }));
}

/** The toolchains that have a manifest in this very folder, and that the task's own install does not cover. */
export function detectOther(sources: Sources, folder: string): Detected[] {
  const files = sources.paths.filter((path) => posix.dirname(path) === (folder || '.'));
  return ECOSYSTEMS.flatMap((ecosystem) => {
    const { detection, install } = ecosystem;
    const manifests = files.filter((path) => install?.manifests?.test(path));
    const toolchain = manifests.length > 0 && detection.detect({ ...sources, folder });
    if (!toolchain) return [];
    const own = detection.detect(sources);
    // Within a project of the same language, a mere list of requirements is one of that project's files.
    const isPart = own && (own.root === toolchain.root || manifests.every((path) => /\.(txt|in)$/.test(path)));
    return isPart ? [] : { ecosystem, toolchain };
  });
}
