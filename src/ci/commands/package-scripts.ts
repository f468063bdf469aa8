import { posix } from 'node:path';
import picomatch from 'picomatch';
import { manifestAt, scriptsAt, textsOf } from '../../ecosystems/node/manifest.ts';
import { nearest, type Sources } from '../../ecosystems/sources.ts';
import { shellQuote } from '../../system/text.ts';
import { readYaml, tableOf, textsOf as listed } from '../reading/yaml.ts';
import type { Opened } from './follow.ts';

const FILTER = /^(--filter|-F|--workspace|--scope|--projects)$/;
const FOLDER = /^(--prefix|--dir|--cwd|-C)$/;
const OTHER_VALUE = /^--((workspace-)?concurrency|cache-dir|log-order|output-logs|reporter|loglevel)$/;
const EVERYWHERE = /^(-r|--recursive|-ws|--workspaces|workspaces|foreach)$/;
const OWN_COMMAND = /^(publish|pack|deploy|version|audit|dlx|dedupe|link|update|why|outdated|login|patch)$/;

/** The scripts that a call of a package manager or a task runner starts, or undefined if that cannot be told. */
export function openScripts(
  [program = '', ...words]: string[],
  folder: string,
  sources: Sources,
): Opened[] | undefined {
  const home = nearest(sources, ['package.json'], folder);
  if (/^(run-[sp]|npm-run-all2?|concurrently)$/.test(program)) {
    return openSeveral(program, words, home ?? folder, sources);
  }
  if (program === 'node' && words[0] === '--run') {
    return openScripts(['npm', 'run', ...words.slice(1)], folder, sources);
  }
  const isRunner = /^(turbo|lerna|nx)$/.test(program);
  if (!isRunner && !/^(npm|pnpm|yarn|bun)$/.test(program)) return undefined;

  const { names, extra, filters, place, isEverywhere, isRun } = readArguments(program, words, isRunner);
  const root = place ? posix.join(folder, place).replace(/\/$/, '').replace(/^\.$/, '') : home;
  const [name] = names;
  if (root === undefined || name === undefined || (!isRun && OWN_COMMAND.test(name))) return undefined;
  if (isRunner || isEverywhere || filters.length > 0) {
    const top = nearest(sources, ['pnpm-workspace.yaml'], root) ?? root;
    const chosen = chooseMembers(filters.length > 0 ? top : root, filters, sources);
    const manager = isRunner ? 'npm' : program;
    const opened = chosen?.flatMap((member) =>
      names
        .filter((each) => each in scriptsAt(sources, member))
        .map((each) => ({ folder: member, script: `${manager} run ${quoted([each, ...dashed(manager, extra)])}` })),
    );
    return opened?.length ? opened : undefined;
  }
  const scripts = scriptsAt(sources, root);
  if (!Object.hasOwn(scripts, name)) {
    // All but npm run a package's program when no script has its name.
    return program === 'npm' ? undefined : [{ folder: root, script: quoted([name, ...extra]) }];
  }
  const all = [scripts[`pre${name}`], `${scripts[name]} ${quoted(extra)}`, scripts[`post${name}`]];
  return all.flatMap((script) => (script ? { folder: root, script } : []));
}

interface Arguments {
  names: string[];
  /** What the script itself gets. */
  extra: string[];
  filters: string[];
  place?: string;
  isEverywhere?: boolean;
  isRun?: boolean;
}

function readArguments(program: string, given: string[], isRunner: boolean): Arguments {
  const found: Arguments = { names: [], extra: [], filters: [] };
  const words = [...given];
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    // After the script's name, only npm and the task runners still read options of their own.
    if (word === '--' || (found.names.length > 0 && program !== 'npm' && !isRunner)) {
      found.extra = word === '--' ? words : [word, ...words];
      break;
    }
    const [option = '', inline] = word.startsWith('-') ? word.split(/=(.*)/s) : [word];
    const value = (): string => inline ?? words.shift() ?? '';
    if (FILTER.test(option) || `${program} ${option}` === 'npm -w' || `${program} ${option}` === 'yarn workspace') {
      found.filters.push(value());
    } else if (FOLDER.test(option)) found.place = value();
    else if (OTHER_VALUE.test(option)) value();
    else if (EVERYWHERE.test(option)) found.isEverywhere = true;
    else if (program === 'nx' && /^(-t|--targets?)$/.test(option)) found.names.push(...value().split(','));
    else if (!found.isRun && /^(run|run-script|run-many|affected)$/.test(word)) found.isRun = true;
    else if (word.startsWith('-')) continue;
    else if (found.names.length === 0 || isRunner) found.names.push(word === 't' ? 'test' : word);
    else found.extra.push(word);
  }
  return found;
}

function openSeveral(program: string, words: string[], folder: string, sources: Sources): Opened[] | undefined {
  const scripts = Object.keys(scriptsAt(sources, folder));
  const tasks = words.filter(
    (word, index) => !word.startsWith('-') && !/^(-[nc]|--names|--max-parallel)$/.test(words[index - 1] ?? ''),
  );
  return tasks.flatMap((task) => {
    const pattern = program === 'concurrently' ? /^(?:npm|pnpm|yarn|bun):(.+)/.exec(task)?.[1] : task;
    if (!pattern) return { folder, script: task };
    const isMatch = picomatch(pattern.replaceAll(':', program === 'concurrently' ? ':' : '/'));
    const names = scripts.filter(
      (name) => isMatch(name) || (pattern.includes(':') && isMatch(name.replaceAll(':', '/'))),
    );
    return (names.length > 0 ? names : [pattern]).map((name) => ({ folder, script: `npm run ${quoted([name])}` }));
  });
}

/** The packages of a monorepo that filters name. A filter that needs the dependency graph or git names none. */
function chooseMembers(root: string, filters: string[], sources: Sources): string[] | undefined {
  if (filters.some((filter) => !filter || /\.\.\.|[[^!]/.test(filter))) return undefined;
  const { workspaces } = manifestAt(sources, root);
  const globs = [...listed(tableOf(workspaces).packages ?? workspaces), ...pnpmGlobs(root, sources)];
  const fits = (path: string, glob: string): boolean =>
    picomatch.isMatch(path, posix.join(root, glob).replace(/\/$/, ''));
  return sources.paths
    .filter((path) => path.endsWith('/package.json'))
    .map((path) => posix.dirname(path))
    .filter((folder) => folder !== root && globs.some((glob) => !glob.startsWith('!') && fits(folder, glob)))
    .filter((folder) => !globs.some((glob) => glob.startsWith('!') && fits(folder, glob.slice(1))))
    .filter((folder) => {
      const { name = '' } = textsOf(manifestAt(sources, folder));
      const isNamed = (filter: string): boolean =>
        [name, posix.basename(name)].some((it) => picomatch.isMatch(it, filter));
      return filters.length === 0 || filters.some((filter) => isNamed(filter) || fits(folder, filter));
    });
}

function pnpmGlobs(root: string, sources: Sources): string[] {
  try {
    return listed(readYaml(sources.text(posix.join(root, 'pnpm-workspace.yaml'))).packages);
  } catch {
    // The install reports a file that is not valid.
    return [];
  }
}

function dashed(manager: string, extra: string[]): string[] {
  return manager === 'npm' && extra.length > 0 ? ['--', ...extra] : extra;
}

function quoted(words: string[]): string {
  return words.map(shellQuote).join(' ');
}
