import { posix } from 'node:path';
import type { DetectedKind } from './ecosystem.ts';
import { gather, matcher } from './index.ts';

export const GATE_TIMEOUT_SECONDS = 600;
/** What reports call a gate of each kind. */
export const GATE_NAMES: Record<DetectedKind, string> = {
  typecheck: 'tsc',
  build: 'build',
  test: 'test',
  lint: 'lint',
};

export const buildsNothing = matcher(({ checks }) => checks?.buildsNothing);

/** A command that does several things has the first of these that it does. */
const PRECEDENCE: DetectedKind[] = ['test', 'typecheck', 'build', 'lint'];
const NAME_WORDS: Record<DetectedKind, RegExp> = {
  typecheck: /\b(tsc|type-?check|(check|test)[:-]types)\b/,
  test: /\b(tests?|specs?|unit|e2e)\b/,
  build: /\bbuild\b/,
  lint: /lint\b/,
};

const PROGRAMS = gather(({ checks }) => checks?.programs);
const TARGET_RUNNERS = gather(({ checks }) => checks?.targetRunner);
const LAUNCHERS = [/^(ba|z|da)?sh( -\S+)* /, ...gather(({ checks }) => checks?.launcher)];

/** A word of the shell with its quotes, or an operator that ends a call. */
export const TOKEN = /(?:"(?:[^"\\]|\\[^])*"|'[^']*'|\\[^]|[<>]&|[^\s;&|()"'\\])+|[;&|()\n]/g;
/** What may stand before a program: variables, the shell's keywords, and wrappers with their options and numbers. */
const PREAMBLE =
  /^(\w+=.*|[!{]|if|then|else|elif|do|while|until|exec|env|time|timeout|nice|xvfb-run|-.*|[\d.]+[smh]?)$/s;
/** The options of make and its like whose next word is a folder, a file or an excluded target. */
const TAKES_VALUE = /^(-[Cfpx]|-pl|--directory|--file|--filter)$/;

/** The kind that the name of a gate, a script or a target stands for. In "lint:tests", the first word decides. */
export function kindOfName(name: string): DetectedKind | undefined {
  const words = name.toLowerCase().replaceAll('_', '-');
  if (/\band-tests?\b/.test(words)) return 'test';
  return (Object.keys(NAME_WORDS) as DetectedKind[])
    .map((kind) => ({ kind, at: words.search(NAME_WORDS[kind]) }))
    .filter(({ at }) => at >= 0)
    .toSorted((a, b) => a.at - b.at)[0]?.kind;
}

/** The kind of a shell command, by the programs, scripts and targets that it runs. Their arguments have no say. */
export function kindOfCommand(command: string): DetectedKind | undefined {
  // The shell's own `test -f x` is no test suite.
  return strongest(callsIn(command).map((words) => (words[0] === 'test' ? undefined : kindOfCall(words))));
}

/** The kind of a GitHub action, such as "golangci/golangci-lint-action". */
export function kindOfAction(action: string): DetectedKind | undefined {
  const name = action.slice(action.indexOf('/') + 1);
  if (/setup|install|upload|publish|report|cache/.test(name)) return undefined;
  return /clippy|ruff|pre-commit|staticcheck/.test(action) ? 'lint' : kindOfName(name);
}

function kindOfCall(words: string[]): DetectedKind | undefined {
  const [path, ...rest] = words;
  if (path === undefined) return undefined;
  const program = posix.basename(path);
  if (/^(ba|z|da)?sh$/.test(program) && /^-\w*c$/.test(rest[0] ?? '')) return kindOfCommand(rest[1] ?? '');

  // Patterns take a space for the end of a word.
  const call = [program, ...rest].map((word) => word.replace(/\s/g, '_')).join(' ');
  const known = PRECEDENCE.find((kind) => PROGRAMS.some((programs) => programs[kind]?.test(call)));
  if (known) return known;
  if (TARGET_RUNNERS.some((runner) => runner.test(call))) {
    const targets = rest.filter((word, index) => !/^-|=/.test(word) && !TAKES_VALUE.test(rest[index - 1] ?? ''));
    return strongest(targets.map(kindOfName));
  }
  const launcher = LAUNCHERS.map((pattern) => pattern.exec(call)?.[0]).find(Boolean);
  if (launcher) {
    const launched = words.slice(launcher.trim().split(' ').length);
    return launched[0]?.startsWith('-') ? undefined : kindOfCall(withoutPreamble(launched));
  }
  return kindOfName(program) ?? (/(^|\/)(tests?|specs?)\//.test(path) ? 'test' : undefined);
}

/** The words of each simple command, unquoted, from its program on. */
function callsIn(command: string): string[][] {
  const calls: string[][] = [[]];
  for (const token of command.replaceAll('\\\n', ' ').match(TOKEN) ?? []) {
    if (/^[;&|()\n]$/.test(token)) calls.push([]);
    else calls.at(-1)?.push(token.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'));
  }
  return calls.map(withoutPreamble);
}

function withoutPreamble(words: string[]): string[] {
  const start = words.findIndex((word) => !PREAMBLE.test(word));
  return start < 0 ? [] : words.slice(start);
}

function strongest(kinds: (DetectedKind | undefined)[]): DetectedKind | undefined {
  return PRECEDENCE.find((kind) => kinds.includes(kind));
}
