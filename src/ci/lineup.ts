import { posix } from 'node:path';
import { kindOfCommand, kindOfName } from '../ecosystems/kinds.ts';
import { ancestors, type Sources } from '../ecosystems/sources.ts';
import type { Gate } from '../protocol/evidence.ts';
import { type Candidate, isCheck } from './candidates.ts';
import { type Call, follow, joinFolder, programsOf } from './commands/follow.ts';
import { expandVariables, GO_PACKAGES } from './commands/shell.ts';
import { UNRESOLVED } from './variables.ts';

/** One gate to be. */
export interface Entry {
  programs: Call[];
  /** The gate that was there first, if any. */
  gate?: Gate;
  /** The command that is added, or that takes that gate's place. */
  call?: Call;
  /** Whose variables and preparations it gets. */
  from?: Candidate;
  /** CI runs it too, or runs its program in a way that cannot take its place. */
  isKept?: boolean;
}

/** A matrix may run one program in dozens of ways. */
const MOST_VARIANTS = 3;
const SELECTION = /(?<=^(vitest|jest)\b.*) (--project[= ]\S+|(?<!-\S+ )[^-\s]\S*)|(?<=^pytest\b.*) -[km] \S+/g;
const GO_SELECTION = /(?<=^go test)( (\.\/|\$\(go)\S*)+$/;
const SHARD = /\s--(shard|splits|partition)[= ]/;

/** The gates, to which checks are added so that none runs twice. */
export class Lineup {
  readonly entries: Entry[];
  readonly #sources: Sources;
  readonly #failed: ReadonlyMap<string, string>;

  /** `failed` says why a check could not run here, by its `keyOf`. */
  constructor(gates: readonly Gate[], sources: Sources, failed: ReadonlyMap<string, string>) {
    this.#sources = sources;
    this.#failed = failed;
    this.entries = gates.map((gate) => {
      const shell = { folder: joinFolder(sources.folder, gate.cwd ?? '.'), env: gate.env ?? {} };
      return { gate, programs: follow(gate.command, shell, sources).flatMap(programsOf) };
    });
  }

  runs(program: Call): boolean {
    // A part of the tests counts as run only by a gate that will stay.
    const whole = { ...program, check: program.check.replace(SELECTION, '').replace(GO_SELECTION, ' ./...') };
    return this.entries.some(({ programs, isKept, call }) =>
      programs.some((other) => includes(other, program) || ((isKept ?? call !== undefined) && includes(other, whole))),
    );
  }

  covers(call: Call): boolean {
    return programsOf(call).every((program) => program.role === 'service' || this.runs(program));
  }

  /** Keeps the gates that CI runs as they are, and gives each the variables that it has there. */
  confirm(candidate: Candidate): void {
    const own = programsOf(candidate.call);
    for (const entry of this.entries.filter(({ programs }) => programs.length > 0)) {
      const isRun = entry.programs.every((program) =>
        own.some((other) => includes(other, program) && includes(program, other)),
      );
      const isTested =
        candidate.refusal &&
        entry.gate?.kind === 'test' &&
        own.some((other) => hasTool(entry, other) || mayRunTests(other));
      if (candidate.isRequired && (isRun || isTested)) entry.isKept = true;
      if (isRun && !candidate.refusal && !this.#failed.has(keyOf(entry.programs))) entry.from ??= candidate;
    }
  }

  /** Adds what no gate runs yet. Returns each part that stays out, with the reason. */
  add(from: Candidate, call: Call = from.call): [Call, string][] {
    const programs = programsOf(call);
    const checks = programs.filter(({ role }) => role !== 'service');
    if (this.covers(call)) return [];
    const rivals = this.entries.filter((entry) => checks.some((program) => hasTool(entry, program)));
    // `go test` names its tests only with -v, which cannot be added from outside a script.
    const isQuiet = call.parts && checks.some(({ tool, text }) => tool === 'go test' && !/ -v\b/.test(text));
    if (isQuiet || (checks.length > 1 && (rivals.length > 0 || !this.#isOwn(call)))) {
      const prepared = { ...from, preparations: [...from.preparations] };
      return (call.parts ?? []).flatMap((part) => {
        if (programsOf(part).some(({ role }) => role !== 'service')) return this.add(prepared, part);
        if (programsOf(part).length > 0) prepared.preparations = [...prepared.preparations, part];
        return [];
      });
    }
    // A script that is only suggested gives way to any gate with its program.
    if (!from.job && rivals.length > 0) return [];
    const refusal = this.#failed.get(keyOf(programs)) ?? this.#refuse(call, rivals);
    if (refusal) return [[call, refusal]];
    const replaced = rivals.find(
      ({ isKept, call: taken, programs: [only, ...others] }) =>
        only && others.length === 0 && ((!isKept && !taken) || checks.some((check) => includes(check, only))),
    );
    const entry = { programs, call, from };
    if (replaced) Object.assign(replaced, entry);
    else this.entries.push(entry);
    return [];
  }

  #refuse(call: Call, rivals: Entry[]): string | undefined {
    const programs = programsOf(call);
    const isFolder = !call.folder || this.#sources.paths.some((path) => path.startsWith(`${call.folder}/`));
    if (!isFolder) return 'its folder is not in the repository';
    if (!this.#isOwn(call)) return "it checks what is outside the task's folder";
    if (programs.some(({ text }) => SHARD.test(text))) return 'it runs one shard of the tests';
    if (call.tool !== 'gofmt' && UNRESOLVED.test(expandVariables(call.text, call.env).replace(GO_PACKAGES, ''))) {
      return 'it has a variable that only CI knows';
    }
    if (!programs.some(isCheck)) return 'it is not a known check';
    return rivals.length >= MOST_VARIANTS ? `${MOST_VARIANTS} gates run its program already` : undefined;
  }

  /** A linter in a folder above the task's reads the task's files too. */
  #isOwn(call: Call): boolean {
    const { folder } = this.#sources;
    return programsOf(call).every(
      (program) =>
        !posix.relative(`/${folder}`, `/${program.folder}`).startsWith('..') ||
        (ancestors(folder).includes(program.folder) && (program.role === 'lint' || program.role === 'format')),
    );
  }
}

export function keyOf(programs: readonly Call[]): string {
  return JSON.stringify(programs.map(({ folder, check }) => [folder, check]));
}

/** Go's race detector only adds to what the tests show. */
function includes(wide: Call, narrow: Call): boolean {
  return wide.folder === narrow.folder && [wide.check, wide.check.replace(' -race', '')].includes(narrow.check);
}

function mayRunTests({ role, text }: Call): boolean {
  return role === 'unknown' && (/\b[tn]ox\b/.test(text) || [kindOfCommand(text), kindOfName(text)].includes('test'));
}

function hasTool({ programs }: Entry, { folder, tool }: Call): boolean {
  return programs.some((program) => program.folder === folder && program.tool === tool);
}
