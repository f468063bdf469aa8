import { posix } from 'node:path';
import type { DetectedKind } from '../ecosystems/ecosystem.ts';
import { buildsNothing, GATE_NAMES, GATE_TIMEOUT_SECONDS, kindOfCommand, kindOfName } from '../ecosystems/kinds.ts';
import type { Gate } from '../protocol/evidence.ts';
import { numbered } from '../protocol/names.ts';
import type { GateSpec } from '../protocol/options.ts';
import { oneLine } from '../system/text.ts';

/** An unnamed gate is called after its kind if its command has such a word for that kind, and otherwise after the command. */
const USUAL_WORDS: Record<DetectedKind, RegExp> = {
  test: /\b(tests?|specs?|pytest|unittest|vitest|jest|mocha|rspec|phpunit)\b/,
  typecheck: /\b(tsc|type-?check)\b/,
  build: /\bbuild\b/,
  lint: /lint\b|\bruff\b|\bclippy\b/,
};

/** Gives each of a task's gates its kind, and a name of its own: the one given, its kind, or its command. */
export function nameGates(specs: readonly GateSpec[]): Gate[] {
  const gates: Gate[] = [];
  for (const spec of specs) {
    const given: Exclude<GateSpec, string> = typeof spec === 'string' ? { command: spec } : spec;
    const { command, env = {} } = given;
    const kind = given.kind ?? kindOfName(given.name ?? '') ?? kindOfCommand(command) ?? 'other';
    const isNamedForKind = kind !== 'other' && (given.kind !== undefined || USUAL_WORDS[kind].test(command));
    const cwd = posix.normalize(given.cwd ?? '.').replace(/\/$/, '');
    gates.push({
      name: freeName(given.name ?? (isNamedForKind ? GATE_NAMES[kind] : oneLine(command, 40)), gates),
      kind,
      command,
      timeout_seconds: given.timeout_seconds ?? GATE_TIMEOUT_SECONDS,
      ...(cwd !== '.' && { cwd }),
      ...(Object.keys(env).length > 0 && { env }),
      ...(buildsNothing(command) && { builds_nothing: true }),
    });
  }
  return gates;
}

/** The first of name, name-2, name-3 that none of these gates has. */
export function freeName(name: string, gates: readonly Gate[]): string {
  for (let number = 1; ; number++) {
    if (!gates.some((gate) => gate.name === numbered(name, number))) return numbered(name, number);
  }
}

/** Equal for two gates that run the same command in the same folder with the same variables. */
export function gateKey({ command, cwd = '.', env = {} }: Gate): string {
  return JSON.stringify([
    command,
    cwd,
    Object.keys(env)
      .toSorted()
      .map((name) => [name, env[name]]),
  ]);
}

/** Whether a later gate may need what this one builds. */
export function mayBuild({ kind, builds_nothing }: Gate): boolean {
  return kind !== 'test' && kind !== 'lint' && !builds_nothing;
}
