import { cargo } from './cargo/index.ts';
import type { Ecosystem } from './ecosystem.ts';
import { go } from './go/index.ts';
import { make } from './make/index.ts';
import { node } from './node/index.ts';
import { python } from './python/index.ts';

/** Every one that fits a project applies, but a Makefile's gates count only when no other gives a test gate. */
export const ECOSYSTEMS: readonly Ecosystem[] = [node, python, go, cargo, make];

export function isLockfile(path: string): boolean {
  return ECOSYSTEMS.some(({ lockfiles }) => lockfiles.test(path));
}

export function isInstallerConfig(path: string): boolean {
  return ECOSYSTEMS.some(({ installerConfig }) => installerConfig?.test(path));
}

/** Whether an install depends on this file. */
export function isInstallInput(path: string): boolean {
  return isLockfile(path) || isInstallerConfig(path) || ECOSYSTEMS.some(({ manifests }) => manifests.test(path));
}

/** Whether something that setup made is installed packages, as opposed to output made from the project's source. */
export function isDependency(path: string): boolean {
  return (
    isLockfile(path) ||
    /(^|\/)(node_modules|\.?venv|vendor|\.?deps|\.bundle|\.pnp\.[\w.]+|\.yarn(\/.*)?|[^/]+\.egg-info)$/.test(path)
  );
}
