import type { Gate } from '../../protocol/evidence.ts';
import { oneLine } from '../../system/text.ts';
import type { GateRunner, Subject } from '../gate-runner.ts';
import { findLack } from './causes.ts';

/** A package's scripts get their programs from its install, so a missing one is the project's fault. */
const PACKAGE_SCRIPT = /^(corepack )?(npm|pnpm|yarn|bun) /;

/** Whether a gate is a linter that this machine may not have. */
export function mayBeMissing({ kind, command }: Gate): boolean {
  return kind === 'lint' && !PACKAGE_SCRIPT.test(command);
}

/** Says that a linter is not run, if its program is not installed. */
export async function describeMissing(runner: GateRunner, base: Subject, gate: Gate): Promise<string | undefined> {
  // Asking for the version spares a whole run of a linter that is there. Only a run shows what a make target needs.
  const program = /^(?!make )(cargo )?\S+/.exec(gate.command)?.[0];
  if (program && (await runner.baseline(base, { ...gate, command: `${program} --version` }, [])).passed) {
    return undefined;
  }
  const run = await runner.baseline(base, gate, []);
  if (findLack(gate, run, run, runner.workspace.settings)?.code !== 'gate_needs_tool') return undefined;
  return `\`${oneLine(gate.command, 100)}\` is not run: it cannot run here (${oneLine(run.obstacles.tool ?? '', 160)}).`;
}
