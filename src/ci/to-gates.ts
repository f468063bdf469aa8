import { posix } from 'node:path';
import { buildsNothing, GATE_NAMES, GATE_TIMEOUT_SECONDS } from '../ecosystems/kinds.ts';
import { inFolder } from '../ecosystems/sources.ts';
import type { Gate } from '../protocol/evidence.ts';
import { numbered } from '../protocol/names.ts';
import type { Adoption, Survey } from './adopt.ts';
import { CHECK_ROLES } from './candidates.ts';
import type { Call } from './commands/follow.ts';
import { PYTHON_LAUNCHER } from './commands/known.ts';
import { type Entry, keyOf } from './lineup.ts';
import type { Variables } from './reading/job.ts';
import { isServiceVariable, localVariables } from './variables.ts';

/** An added type check follows the builds, whose output it may need. */
const LATER_KINDS: Record<Gate['kind'], Gate['kind'][]> = {
  build: ['test', 'lint'],
  typecheck: ['test', 'lint'],
  other: ['test', 'lint'],
  test: ['lint'],
  lint: [],
};

/** Names, spells and orders the gates. `shared` are the variables that every command gets. */
export function toGates(
  entries: readonly Entry[],
  survey: Survey,
  shared: Variables,
): Pick<Adoption, 'detected_gates' | 'adopted'> {
  const gates: Gate[] = [];
  const adopted = new Map<string, string>();
  for (const entry of entries.toSorted((a, b) => Number(isAddedTypecheck(a)) - Number(isAddedTypecheck(b)))) {
    const gate = dress(entry, entry.gate ?? newGate(entry, gates), survey, shared);
    if (gate !== entry.gate) adopted.set(gate.name, keyOf(entry.programs));
    const place = entry.gate ? -1 : gates.findIndex(({ kind }) => LATER_KINDS[gate.kind].includes(kind));
    gates.splice(place < 0 ? gates.length : place, 0, gate);
  }
  return { detected_gates: gates, adopted };
}

function roleOf({ programs }: Entry): Call['role'] | undefined {
  return CHECK_ROLES.find((role) => programs.some((program) => program.role === role));
}

function isAddedTypecheck(entry: Entry): boolean {
  // Builds are placed first, so that a type check which is placed later comes after them.
  return !entry.gate && roleOf(entry) === 'typecheck';
}

function newGate(entry: Entry, others: readonly Gate[]): Gate {
  const role = roleOf(entry);
  const kind = role === 'test' || role === 'typecheck' || role === 'build' ? role : 'lint';
  const stem = role === 'format' ? role : GATE_NAMES[kind];
  let number = 1;
  while (others.some(({ name }) => name === numbered(stem, number))) number++;
  return { name: numbered(stem, number), kind, command: '', timeout_seconds: GATE_TIMEOUT_SECONDS };
}

/** Gives a gate CI's command, folder, variables and preparations. Returns the same gate if there are none. */
function dress({ call, from }: Entry, gate: Gate, survey: Survey, shared: Variables): Gate {
  if (!from) return gate;
  const { folder } = survey.sources;
  const { cwd: _cwd, builds_nothing: _known, ...common } = gate;
  const here = call?.folder ?? posix.join(folder, gate.cwd ?? '.');
  const preparations = (gate.kind === 'test' ? from.preparations : []).map((each) => {
    const path = relative(here, each.folder);
    return path ? `(${inFolder(path, spell(each, survey))})` : spell(each, survey);
  });
  const given: Variables = Object.assign({}, ...from.preparations.map((each) => each.env), (call ?? from.call).env);
  // The servers follow the shared variables, so no gate may name them differently.
  const own = Object.entries(localVariables(given, from.job?.containers ?? [])).filter(
    ([name, value]) => shared[name] !== value && !(name in shared && isServiceVariable(name, value)),
  );
  if (!call && preparations.length + own.length === 0) return gate;
  const command = [...preparations, call ? spell(call, survey) : gate.command].join(' && ');
  const cwd = relative(folder, here);
  return {
    ...common,
    command,
    ...(cwd && { cwd }),
    ...(own.length > 0 && { env: { ...gate.env, ...Object.fromEntries(own) } }),
    ...(buildsNothing(command) && { builds_nothing: true }),
  };
}

/** CI's command, for a workspace that is already installed and has no network. */
function spell({ text, folder, parts }: Call, { sources, manager }: Survey): string {
  const hasOwnPrograms = folder !== sources.folder && !parts && sources.has(posix.join(folder, 'package.json'));
  const command = text
    .replace(PYTHON_LAUNCHER, '')
    // uv and Poetry start a Python file by its name, which a shell does not.
    .replace(/^\S+\.py(?= |$)/, 'python3 $&')
    .replace(/^(pnpm|yarn)(?= )/, (name) => (manager.endsWith(name) ? manager : name))
    // As in the detected gate, -count=1 keeps a cached result from standing in for a run, and -v names each test.
    .replace(/^go test(?!.* -v( |$))/, '$& -v')
    .replace(/^go test(?!.* -count[= ])/, '$& -count=1');
  return hasOwnPrograms ? `PATH="$PWD/node_modules/.bin:$PATH" ${command}` : command;
}

function relative(from: string, to: string): string {
  return posix.relative(`/${from}`, `/${to}`);
}
