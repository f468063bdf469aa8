import type { Gate } from '../protocol/evidence.ts';
import { numbered } from '../protocol/names.ts';
import type { GateSpec } from '../protocol/options.ts';
import { oneLine } from '../system/text.ts';
import { GATE_TIMEOUT_SECONDS } from '../workspace/project.ts';

/** The shell's own `test -f x` is not a test suite. */
const RUNS_TESTS = /(?<!^|[;&|!(]\s*)\btests?\b|\b(specs?|pytest|unittest|vitest|jest|mocha|rspec|phpunit)\b/;
const KINDS: [string, RegExp][] = [
  ['test', RUNS_TESTS],
  ['tsc', /\b(tsc|type-?check)\b/],
  ['build', /\bbuild\b/],
  ['lint', /lint\b|\bruff\b|\bclippy\b/],
];

/** Gives each of a task's gates a name of its own: the one given, its kind, or its command. */
export function nameGates(specs: readonly GateSpec[]): Gate[] {
  const counts = new Map<string, number>();
  return specs.map((spec) => {
    const gate: Exclude<GateSpec, string> = typeof spec === 'string' ? { command: spec } : spec;
    const name = gate.name ?? KINDS.find(([, pattern]) => pattern.test(gate.command))?.[0] ?? oneLine(gate.command, 40);
    const count = (counts.get(name) ?? 0) + 1;
    counts.set(name, count);
    return {
      name: numbered(name, count),
      kind: isTestGate({ name, command: gate.command }) ? 'test' : 'other',
      command: gate.command,
      timeout_seconds: gate.timeout_seconds ?? GATE_TIMEOUT_SECONDS,
    };
  });
}

export function isTestGate({ name, command }: Pick<Gate, 'name' | 'command'>): boolean {
  if (name === 'tsc' || name === 'lint' || name === 'build') return false;
  return /^(tests?|specs?|unit|e2e)(-\w+)?$/.test(name) || RUNS_TESTS.test(command);
}

/** Whether a later gate may need what this one builds. */
export function mayBuild(gate: Gate): boolean {
  return !isTestGate(gate) && !gate.name.startsWith('lint') && !/^(tsc --noEmit|mypy[\w ./-]*)$/.test(gate.command);
}
