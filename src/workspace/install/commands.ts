import { appendFileSync } from 'node:fs';
import { posix } from 'node:path';
import type { Toolchain } from '../../ecosystems/ecosystem.ts';
import { matcher } from '../../ecosystems/index.ts';
import { inFolder } from '../../ecosystems/sources.ts';
import { cureForHidden } from '../../sandbox/hidden-paths.ts';
import { asDiskFault } from '../../system/disk.ts';
import { Fault } from '../../system/errors.ts';
import { readTail } from '../../system/files.ts';
import type { Exit } from '../../system/process/supervise.ts';
import { describeExit, plain } from '../../system/text.ts';
import type { Workspace } from '../workspace.ts';

const TIMEOUT_SECONDS = 1800;

/** Whether an installer's output says that a host could not be reached, and that a package's own script failed. */
export const isUnreachable = matcher(({ install }) => install?.unreachable);
export const isScriptFailure = matcher(({ install }) => install?.scriptFailed);

export interface FailedCommand extends Exit {
  command: string;
  log: string;
  /** The paths in its output that the sandbox hid from it. */
  hidden: string[];
}

/** Runs commands in turn, and returns the first that fails. */
export async function runAll(
  workspace: Workspace,
  role: 'setup' | 'fetch' | 'build',
  commands: readonly string[],
  log: string,
): Promise<FailedCommand | undefined> {
  for (const command of commands) {
    appendFileSync(log, `$ ${command}\n`);
    const exit = await workspace.run(role, { name: 'setup', command, log, timeoutSeconds: TIMEOUT_SECONDS });
    if (exit.exitCode !== 0) return { ...exit, command, log, hidden: workspace.hiddenIn(role, readTail(log, 8192)) };
  }
  return undefined;
}

/** The toolchains' commands for one step, each from the folder where it belongs. */
export function commandsFor(
  folder: string,
  toolchains: readonly Toolchain[],
  step: 'install' | 'fetch' | 'fetchGrafted' | 'build' | 'scripts',
): string[] {
  return toolchains.flatMap((toolchain) => {
    const way = posix.relative(folder, toolchain.root);
    return [toolchain[step] ?? []].flat().map((command) => inFolder(way, command));
  });
}

export function setupFault({ command, log, timedOut, exitCode, hidden }: FailedCommand): Fault {
  const tail = plain(readTail(log, 1500)).trim();
  const full = /ENOSPC|No space left on device/.test(tail) && asDiskFault(`ENOSPC during \`${command}\``);
  const how = describeExit(exitCode, timedOut);
  const cure =
    exitCode === 127
      ? "Install the missing program, or put it on the agent's PATH."
      : `Read ${log}; "setup" overrides the detected command.`;
  return (
    full ||
    new Fault('setup_failed', `\`${command}\` ${how}:\n${tail}`, hidden.length > 0 ? cureForHidden(hidden) : cure)
  );
}
