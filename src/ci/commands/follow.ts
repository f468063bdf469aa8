import { posix } from 'node:path';
import { kindOfName } from '../../ecosystems/kinds.ts';
import type { Sources } from '../../ecosystems/sources.ts';
import type { Variables } from '../reading/job.ts';
import { recognise, type Role, withoutLaunchers } from './known.ts';
import { openTargets } from './make.ts';
import { openScripts } from './package-scripts.ts';
import { type Command, expandVariables, splitCommands } from './shell.ts';

/** A command, with all that it runs. */
export interface Call {
  text: string;
  /** From the repository's root. */
  folder: string;
  /** What it and the scripts around it set. */
  env: Variables;
  /** The commands of the scripts or targets that it names. A call without any is a program. */
  parts?: Call[];
  role: Role;
  tool: string;
  check: string;
}

/** Where a shell is. Following a script changes it, as running the script would. */
export interface Shell {
  folder: string;
  env: Variables;
}

/** A script that a call runs, and where. */
export interface Opened {
  folder: string;
  script: string;
}

/** `gofmt -l` succeeds whatever it finds, so projects test its output in one of these ways. */
const GOFMT = /(?:test|\[) -z "?\$\((gofmt(?: -[sld])+ [\w./ ]+)\)"?(?: \])?/g;
const ASSIGNMENT = /^([A-Za-z_]\w*)=(.*)$/s;
const ROOT = String.raw`\$\{?(CI_PROJECT_DIR|GITHUB_WORKSPACE)\b\}?`;
const PREPARES_DATABASE = /^(?!.*(check|down|undo|roll|revert))((.*[:_-])?(migrat|seed)|db[:_-]|.*[:_-]db$)/;
const DEEPEST = 12;

/** The calls of a script, each followed through package scripts and make targets. */
export function follow(script: string, shell: Shell, sources: Sources, callers: readonly string[] = []): Call[] {
  return splitCommands(script.replace(GOFMT, 'test -z "$($1)"')).flatMap((command) => {
    // A variable in the program's place may hold its options too.
    const words = command.words.flatMap((word, index) =>
      index === 0 && word.startsWith('$')
        ? expandVariables(word, shell.env).split(' ')
        : expandVariables(word, shell.env),
    );
    const [program, ...rest] = words;
    if (command.isSimple && program === 'cd' && rest.length === 1) {
      shell.folder = joinFolder(shell.folder, rest[0] ?? '');
      return [];
    }
    if (command.isSimple && (program === 'export' ? rest : words).every((word) => ASSIGNMENT.test(word))) {
      shell.env = { ...shell.env, ...assignmentsIn(words) };
      return [];
    }
    const named = command.text.replace(/^\$\S+/, (variable) => expandVariables(variable, shell.env));
    const text = shell.folder ? named : named.replace(new RegExp(ROOT, 'g'), '.');
    return followCommand({ ...command, text, words }, { ...shell }, sources, callers);
  });
}

/** The programs that a call comes down to, less those that only set up. */
export function programsOf(call: Call): Call[] {
  return call.parts?.flatMap(programsOf) ?? (call.role === 'setup' ? [] : [call]);
}

/** The root is "". A folder that is not in the repository starts with ".." or "/", or holds a "$". */
export function joinFolder(from: string, to: string): string {
  const inside = to.replace(new RegExp(`^${ROOT}`), '.');
  const path = inside === to && !to.startsWith('/') ? posix.join(from, to) : posix.normalize(inside);
  return path.replace(/(?<=.)\/$/, '').replace(/^\.$/, '');
}

function followCommand(
  { text, words, isSimple }: Command,
  shell: Shell,
  sources: Sources,
  callers: readonly string[],
): Call {
  // Patterns take a space for the end of a word.
  const masked = words.map((word) => word.replace(/\s/g, '\0'));
  const bare = withoutLaunchers(masked.join(' '));
  const plain = bare.split(' ').map((word) => word.replaceAll('\0', ' '));
  const env = { ...shell.env, ...assignmentsIn(words.slice(0, Math.max(0, words.length - plain.length))) };
  const call = { folder: shell.folder, env, text, ...recognise(bare) };
  if (text.replace(GOFMT, '') === '') return { ...call, role: 'format', tool: 'gofmt' };
  if (!isSimple) {
    const isSetup = call.role === 'setup' && !/GITHUB_ENV|\|/.test(text);
    return { ...call, role: isSetup ? 'setup' : 'unknown', tool: text };
  }
  const key = `${shell.folder} ${bare}`;
  if (call.role !== 'unknown' || callers.includes(key) || callers.length > DEEPEST) return call;
  const opened = openScripts(plain, shell.folder, sources) ?? openTargets(plain, shell.folder, sources);

  const parts = opened?.flatMap(({ folder, script }) => follow(script, { folder, env }, sources, [...callers, key]));
  return parts && preparesDatabase(plain, parts) ? { ...call, role: 'service' } : { ...call, parts };
}

/** Projects migrate with programs of their own, which only the name of the script or target gives away. */
function preparesDatabase(words: string[], parts: Call[]): boolean {
  const name = words.at(-1) ?? '';
  const roles = parts.flatMap(programsOf).map(({ role }) => role);
  return (
    PREPARES_DATABASE.test(name) &&
    !kindOfName(name) &&
    roles.includes('unknown') &&
    roles.every((role) => role === 'unknown' || role === 'service')
  );
}

function assignmentsIn(words: string[]): Variables {
  const matches = words.map((word) => ASSIGNMENT.exec(word)).filter((match) => match !== null);
  return Object.fromEntries(matches.map(([, name = '', value = '']) => [name, value]));
}
