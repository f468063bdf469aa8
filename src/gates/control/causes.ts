import type { Gate } from '../../protocol/evidence.ts';
import type { Settings } from '../../protocol/settings.ts';
import { cureForHidden } from '../../sandbox/hidden-paths.ts';
import { Fault } from '../../system/errors.ts';
import { oneLine, someOf } from '../../system/text.ts';
import { NOT_STARTED } from '../../workspace/services/plan.ts';
import type { GateRun } from '../gate-run.ts';
import { compareFailures } from '../reading.ts';
import { OBSTACLE_KINDS, type ObstacleKind } from './obstacles.ts';

// What a task and `doctor` both say of a gate that fails on the base.

/** "./made-by-the-task: not found" is the work's to cure. */
const MISSING_SCRIPT = /\/[^\s:]*: (command )?not found$/;

/** The tool, service, host or path that a gate lacks in both runs. That is the machine's problem, and no repair can help. */
export function findLack(gate: Gate, run: GateRun, base: GateRun, settings: Settings): Fault | undefined {
  if (run.passed || base.passed) return undefined;
  const unstarted = [run, base].map(({ obstacles }) => NOT_STARTED.test(obstacles.service ?? ''));
  if (unstarted.every(Boolean)) {
    const message = `The ${gate.name} gate cannot run, on the base either: ${oneLine(run.obstacles.service ?? '')}`;
    return new Fault('service_failed', message, `Mend what ${run.log} names, or change "services".`);
  }
  const hasNewFailure = compareFailures(run.failures, base.failures).new.length > 0;
  const hidden = run.hidden.filter((path) => base.hidden.includes(path));
  // Named tests that fail beside others that pass are compared one by one, and the path is only noted.
  if (hidden.length > 0 && !hasNewFailure && !run.tally?.passed) {
    return new Fault(
      'gate_needs_path',
      `The ${gate.name} gate fails, on the base too, on ${someOf(hidden)} (${run.log})`,
      cureForHidden(hidden),
    );
  }
  const isAllowed = settings.allow.includes('preexisting_failures') && run.failures.length > 0 && !!run.tally?.passed;
  for (const kind of OBSTACLE_KINDS) {
    const line = run.obstacles[kind];
    if (!line || !base.obstacles[kind]) continue;
    // Where tests ran, one of them may well expect some program to be missing.
    if (kind === 'tool' ? run.tally !== null || MISSING_SCRIPT.test(line) : hasNewFailure || isAllowed) continue;
    return new Fault(
      `gate_needs_${kind}`,
      `The ${gate.name} gate cannot run, on the base either: ${oneLine(line)} (${run.log})`,
      cureFor(kind, settings),
    );
  }
  return undefined;
}

/** For a gate that fails on the base with no failure that has a name, and lacks nothing that is known. */
export function describeUnnamed(name: string, cause: string, log: string): { message: string; cure: string } {
  return {
    message: `The ${name} gate fails on the base too: ${cause} (${log})`,
    cure: 'Mend what the log names, on this machine or on the base, or name other gates. A task passes only if it makes this gate pass: its failures cannot be compared by name, so "allow" does not lift them.',
  };
}

function cureFor(kind: ObstacleKind, { network, sandbox, services }: Settings): string {
  const isOpen = network === true || sandbox === 'danger-full-access';
  switch (kind) {
    case 'tool':
      return "Install the missing program, put it on the agent's PATH, or name other gates.";
    case 'service':
      if (services.length > 0) {
        return 'None of the "services" listens at that address. Add one, or name the port in "env".';
      }
      return isOpen
        ? 'Nothing listens at that address. Name the server in "services", or start it yourself.'
        : 'Nothing listens at that address, and a sandboxed gate has a loopback of its own. Name the server in "services", or name gates that do not need it.';
    case 'network':
      return isOpen
        ? "The gate may use the network already. Check the host's name, and this machine's connection and proxy."
        : 'If the gate needs the network, set "network": true, or list its hosts there.';
  }
}
