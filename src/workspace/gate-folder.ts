import { join, posix } from 'node:path';
import type { Gate } from '../protocol/evidence.ts';
import type { GateSpec } from '../protocol/options.ts';
import { Fault } from '../system/errors.ts';
import { shellQuote } from '../system/text.ts';
import { isLinked } from './links.ts';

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

/** The shell changes folder, so that a commit without the folder fails the gate and not the sandbox. */
export function commandOf(tree: string, taskFolder: string, { command, cwd }: Pick<Gate, 'command' | 'cwd'>): string {
  if (!cwd) return command;
  const folder = join(tree, gateFolder(taskFolder, cwd));
  // A link could lead out of the repository, or to checks that were never scanned.
  if (isLinked(tree, folder)) {
    return `echo ${shellQuote(`The gate's cwd, ${cwd}, goes through a symbolic link`)}; exit 1`;
  }
  return `cd ${shellQuote(folder)} || exit 1\n${command}`;
}
