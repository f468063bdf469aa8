import { posix } from 'node:path';
import { shellQuote } from '../../../system/text.ts';
import { scriptsAt } from '../manifest.ts';
import { choose, type Context, type Options, pathOf, sortArguments } from './call.ts';
import type { Package } from './members.ts';
import { narrowNx, narrowTurbo } from './runners.ts';
import { isTool, narrowTool } from './tools.ts';

/** Words and quoted words, with nothing that a shell would expand, redirect or assign. */
const PLAIN = /^(?![^ ]*=)(?:[\w@./:=,%+ -]|'[^']*'|"[^"$`\\]*")+$/;
const WORD = /(?:[^ '"]|'[^']*'|"[^"]*")+/g;
/** How each package manager starts one of the project's own programs. */
const LAUNCHERS: Record<string, string> = { npm: 'exec --no --', pnpm: 'exec', yarn: 'run', bun: 'run' };

/** A package manager's way to run one script in many packages. */
interface Recursion extends Options {
  /** The words before the script's name. */
  verb: RegExp;
  /** The option that asks for every package. Absent where the verb does. */
  all?: RegExp;
  takesOptionsLast?: boolean;
  /** Whether a filter may be a folder that does not begin with "./". */
  takesBareFolders?: boolean;
  /** The calls that run the script in only these packages, without the program's name. */
  only(packages: Package[], kept: string[], script: string, context: Context): string[][];
}

const RECURSIONS: Record<string, Recursion[]> = {
  pnpm: [
    {
      verb: /^(run)?$/,
      all: /^(-r|--recursive)$/,
      flags: /^(-r|--(recursive|if-present|parallel|stream|no-bail|sequential|aggregate-output|silent|color))$/,
      valued: /^--(workspace-concurrency|reporter)$/,
      filter: /^(-F|--filter)$/,
      only: (packages, kept, script, context) => [
        [...packages.map((it) => `--filter=${pathOf(context, it)}`), ...kept, 'run', script],
      ],
    },
  ],
  npm: [
    {
      verb: /^(run|run-script)?$/,
      all: /^(--?ws|--workspaces)$/,
      takesOptionsLast: true,
      takesBareFolders: true,
      flags: /^(--?ws|--(workspaces|if-present|silent))$/,
      filter: /^(-w|--workspace)$/,
      only: (packages, kept, script, context) => [
        ['run', script, ...packages.map((it) => `--workspace=${pathOf(context, it)}`), ...kept],
      ],
    },
  ],
  yarn: [
    {
      verb: /^workspaces foreach( run)?$/,
      flags: /^(-[Aptvi]+|--(all|parallel|topological(-dev)?|verbose|interlaced|no-private))$/,
      valued: /^(-j|--jobs|--exclude)$/,
      only: (packages, kept, script) => [
        ['workspaces', 'foreach', ...kept, ...packages.map(({ name }) => `--include=${name}`), 'run', script],
      ],
    },
    {
      verb: /^workspaces run$/,
      flags: /^--silent$/,
      only: (packages, kept, script) => packages.map(({ name }) => [...kept, 'workspace', name, 'run', script]),
    },
  ],
  bun: [
    {
      verb: /^(run)?$/,
      all: /^--workspaces$/,
      flags: /^--(workspaces|if-present)$/,
      filter: /^(-F|--filter)$/,
      only: (packages, kept, script) => [['run', ...packages.map(({ name }) => `--filter=${name}`), ...kept, script]],
    },
  ],
};

/**
 * Rewrites a command of the root's to run in only the selected packages. That takes calls joined by `&&`, each of
 * which runs a script or a tool across the workspace, directly or through a script of the root's.
 */
export function narrowCommand(command: string, context: Context, caller?: string): string | undefined {
  const given = command.split('&&').map((call) => call.trim());
  const narrowed = given.map((call) => narrowCall(call, context, caller));
  if (narrowed.every((call) => call === undefined)) return undefined;
  const calls = given.map((call, index) => narrowed[index] ?? keepInLinter(call, context, caller));
  return calls.includes(undefined) ? undefined : calls.filter(Boolean).join(' && ');
}

/** A linter needs nothing built, so a step of its script can stay whole beside narrowed ones. Undefined for `cd` and its like. */
function keepInLinter(call: string, context: Context, caller: string | undefined): string | undefined {
  const [name = ''] = call.split(' ');
  const isLinter = /^lint\b/.test(context.scripts[0] ?? '');
  if (!isLinter || !context.selection.isContained || !PLAIN.test(call)) return undefined;
  if (Object.hasOwn(RECURSIONS, name)) return caller === `corepack ${name}` ? `corepack ${call}` : call;
  const launcher = caller && launcherOf(caller);
  return isTool(name) && !isShadowed(name, context, launcher) ? `${launcher} ${call}` : undefined;
}

/** A command that only runs one of a package's own scripts is needed just when that package is selected. */
export function narrowInPackage(command: string, folder: string, context: Context): string | undefined {
  const script = /^(?:corepack )?(?:npm|pnpm|yarn|bun)(?: run)? (\w[\w:.-]*)$/.exec(command)?.[1];
  const own = context.members.find((member) => member.folder === folder);
  if (!script || !own || !Object.hasOwn(own.scripts, script)) return undefined;
  return choose(context, [script])?.includes(own) ? command : '';
}

/** `caller` is the package manager whose script this call is in. */
function narrowCall(call: string, context: Context, caller: string | undefined): string | undefined {
  if (!PLAIN.test(call)) return undefined;
  const words = (call.match(WORD) ?? []).map((word) => word.replaceAll(/'([^']*)'|"([^"]*)"/g, '$1$2'));
  const viaCorepack = words[0] === 'corepack';
  const [name = '', ...rest] = words.slice(viaCorepack ? 1 : 0);
  // A script finds its own package manager on PATH even where only Corepack has it.
  const program = viaCorepack || caller === `corepack ${name}` ? `corepack ${name}` : name;
  if (name === 'npx') return narrowRunner(rest, context, name);
  if (!Object.hasOwn(RECURSIONS, name)) return narrowRunner(words, context, caller && launcherOf(caller));

  for (const recursion of RECURSIONS[name] ?? []) {
    const calls = narrowRecursion(recursion, rest, context);
    if (calls) return calls.map((each) => `${program} ${each.map(shellQuote).join(' ')}`).join(' && ');
  }
  const [script = '', ...extra] = rest.slice(/^(run|run-script|exec)$/.test(rest[0] ?? '') ? 1 : 0);
  const scripts = rootScripts(context);
  const text = rest[0] === 'exec' || !Object.hasOwn(scripts, script) ? undefined : scripts[script];
  if (!text) return narrowRunner([script, ...extra], context, launcherOf(program));
  const hasHooks = `pre${script}` in scripts || `post${script}` in scripts;
  // `bun test` and `bun build` are Bun's own commands.
  const isBuiltIn = name === 'bun' && rest[0] !== 'run';
  if (extra.length > 0 || hasHooks || isBuiltIn || context.scripts.includes(script)) return undefined;
  return narrowCommand(text, { ...context, scripts: [...context.scripts, script] }, program);
}

function launcherOf(manager: string): string {
  return `${manager} ${LAUNCHERS[manager.replace('corepack ', '')]}`;
}

/** Yarn and Bun take a script before a program of the same name. */
function isShadowed(name: string, context: Context, launcher = ''): boolean {
  return launcher.endsWith(' run') && Object.hasOwn(rootScripts(context), name);
}

function narrowRunner([name = '', ...rest]: string[], context: Context, launcher = ''): string | undefined {
  if (isShadowed(name, context, launcher)) return undefined;
  const runner = name === 'turbo' ? narrowTurbo : name === 'nx' ? narrowNx : undefined;
  const words = runner ? runner(rest, context) : narrowTool(name, rest, context);
  return words && (words.length > 0 ? `${launcher} ${name} ${words.map(shellQuote).join(' ')}`.trim() : '');
}

function narrowRecursion(recursion: Recursion, words: string[], context: Context): string[][] | undefined {
  const { positional = [], filters = [], kept = [] } = sortArguments(words, recursion) ?? {};
  const script = positional.at(-1);
  const { verb, all } = recursion;
  if (!script || !/^\w[\w:.-]*$/.test(script) || !verb.test(positional.slice(0, -1).join(' '))) return undefined;
  // Except with npm, what follows the script's name is the script's own.
  if (!recursion.takesOptionsLast && words.at(-1) !== script) return undefined;
  if (all && filters.length === 0 && !kept.some((word) => all.test(word))) return undefined;
  // A name that no package has as a script is a command of the package manager's, such as `pnpm -r outdated`.
  if (!context.members.some(({ scripts }) => Object.hasOwn(scripts, script))) return undefined;
  // The root may count as a package too. Its script then runs as well, unless that is what makes this call.
  const mayRunRoot = !all || filters.length > 0 || includesRoot(context);
  if (mayRunRoot && script in rootScripts(context) && !context.scripts.includes(script)) return undefined;

  const isFolder = (filter: string): boolean =>
    context.members.some((it) => pathOf(context, it) === `./${filter}`) &&
    !context.members.some(({ name }) => name === filter);
  const spelled = filters.map((filter) => (recursion.takesBareFolders && isFolder(filter) ? `./${filter}` : filter));
  const packages = choose(context, [script], spelled)?.filter(({ scripts }) => Object.hasOwn(scripts, script));
  if (!packages) return undefined;
  const others = kept.filter((word) => !all?.test(word));
  return packages.length > 0 ? recursion.only(packages, others, script, context) : [];
}

function rootScripts({ sources, root }: Context): Record<string, string> {
  return scriptsAt(sources, root);
}

function includesRoot({ sources, root }: Context): boolean {
  return ['.npmrc', 'pnpm-workspace.yaml'].some((name) =>
    /include-?workspace-?root/i.test(sources.text(posix.join(root, name))),
  );
}
