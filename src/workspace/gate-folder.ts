import { posix } from 'node:path';
import type { GateSpec } from '../protocol/options.ts';
import { Fault } from '../system/errors.ts';

/** Where a gate runs, counted from the repository's root, which is "". Throws if that is outside the repository. */
export function gateFolder(taskFolder: string, cwd = ''): string {
  const parts = posix.join(taskFolder, cwd).split('/');
  if (parts[0] !== '..') return parts.filter((part) => part && part !== '.').join('/');
  throw new Fault(
    'invalid_config',
    `A gate's cwd, ${cwd}, leads out of the repository`,
    "It counts from the task's folder.",
  );
}

export function checkGateFolders(taskFolder: string, gates: readonly GateSpec[] = []): void {
  for (const gate of gates) if (typeof gate !== 'string') gateFolder(taskFolder, gate.cwd);
}
