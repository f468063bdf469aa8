import type { ToolVariables } from '../sandbox/environment.ts';
import { cargo } from './cargo/index.ts';
import type { Ecosystem } from './ecosystem.ts';
import { go } from './go/index.ts';
import { java } from './java/index.ts';
import { make } from './make/index.ts';
import { node } from './node/index.ts';
import { versionManagers } from './pins/environment.ts';
import { python } from './python/index.ts';
import { unsupported } from './unsupported.ts';

/** Every one that fits a project applies, in this order. */
export const ECOSYSTEMS: readonly Ecosystem[] = [node, python, go, cargo, java, make];

type Parts = Omit<Ecosystem, 'name' | 'detection'>;

/** One fact from each ecosystem that has it, and from the unsupported tools. Lists are joined into one. */
export function gather<T>(pick: (parts: Parts) => T | T[] | undefined): T[] {
  return [...ECOSYSTEMS, unsupported, versionManagers].flatMap((parts) => pick(parts) ?? []);
}

/** Tests a text against one pattern of each ecosystem. */
export function matcher(pick: (parts: Parts) => RegExp | undefined): (text: string) => boolean {
  const patterns = gather(pick);
  return (text) => patterns.some((pattern) => pattern.test(text));
}

export const TOOL_VARIABLES: ToolVariables = {
  harmless: gather(({ environment }) => environment?.harmless),
  registries: gather(({ environment }) => environment?.registries),
};

export const isLockfile = matcher(({ install }) => install?.lockfiles);
export const isInstallerConfig = matcher(({ install }) => install?.installerConfig);
const isManifest = matcher(({ install }) => install?.manifests);
const isPackages = matcher(({ install }) => install?.packages);

/** Whether an install depends on this file. */
export function isInstallInput(path: string): boolean {
  return isLockfile(path) || isInstallerConfig(path) || isManifest(path);
}

/** Whether something that setup made is installed packages, as opposed to output made from the project's source. */
export function isDependency(path: string): boolean {
  return isLockfile(path) || isPackages(path);
}
