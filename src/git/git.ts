import { delimiter } from 'node:path';
import { Fault, QueueFault } from '../system/errors.ts';
import { absoluteFolders, capture, type Captured, findProgram } from '../system/process/capture.ts';
import { rememberRecent } from '../system/recent.ts';
import { shellQuote } from '../system/text.ts';
import { withDeadline } from './deadline.ts';
import { DRIVER_KEYS, overrideDrivers, type Overrides, requiredKey } from './drivers.ts';
import { Launcher } from './launcher.ts';
import type { Shelter } from './shelter.ts';

/** Where git works. With `gitDir`, `cwd` and `index` stand in for the user's own work tree and index. */
export interface GitPlace {
  cwd: string;
  gitDir?: string;
  index?: string;
  settings?: string[];
  /** Where filters and merge drivers run. Without it, they fail. */
  shelter?: Shelter;
  /** Once this aborts, a command has only a few seconds to finish. */
  signal?: AbortSignal;
}

const asFlags = (settings: string[]): string[] => settings.flatMap((setting) => ['-c', setting]);

/** Whatever the user's settings are, no hook of theirs runs, and what is written is durable. */
const ALWAYS = asFlags([
  'core.hooksPath=/dev/null',
  'core.fsmonitor=false',
  'core.quotePath=false',
  'core.fsync=committed',
  'submodule.recurse=false',
  'gc.auto=0',
  'maintenance.auto=false',
]);
/** With intray's own index, no file is left out and no change goes unseen. */
const IN_PRIVATE = asFlags([
  'core.untrackedCache=false',
  'core.sparseCheckout=false',
  'core.splitIndex=false',
  'core.ignoreStat=false',
  'core.trustctime=true',
  'core.checkStat=default',
  'core.safecrlf=false',
]);

/** These never run a driver. Any other command is taken to, so that a new one is safe unless it is listed. */
const DRIVERLESS = /^(--version|init|config|var|rev-parse|rev-list|merge-base|commit-tree|update-ref|for-each-ref)$/;
/** A first checkout may download gigabytes through Git LFS. */
const DEADLINE_SECONDS = 30 * 60;
const DRIVERLESS_DEADLINE_SECONDS = 5 * 60;
/** How long the config that names the drivers is taken to be the same. */
const CONFIG_MS = 1000;

/** Set when intray is started from a git hook, where they would point every command at that repository. */
const LOCATION = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|PREFIX|NAMESPACE)$/;
const ENVIRONMENT = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !LOCATION.test(name))),
  PATH: absoluteFolders().join(delimiter),
  LC_ALL: 'C',
  GIT_TERMINAL_PROMPT: '0',
  GIT_OPTIONAL_LOCKS: '0',
};
/** More input than this is not worth spelling out for a shell. */
const LARGEST_LAUNCHED_INPUT = 64 * 1024;

export interface GitOptions {
  env?: Record<string, string>;
  input?: string | Buffer;
  /** The path of a file that takes stdout, for output of any size. */
  into?: string;
}

let program: string | undefined;
const recentOverrides = rememberRecent<Overrides>(16);

/** Runs git and returns its output without the last newline. */
export async function git(place: GitPlace, args: readonly string[], options?: GitOptions): Promise<string> {
  return (await gitBytes(place, args, options)).toString().replace(/\n$/, '');
}

export async function gitBytes(place: GitPlace, args: readonly string[], options?: GitOptions): Promise<Buffer> {
  const { exitCode, stdout, stderr } = await tryGit(place, args, options);
  if (exitCode !== 0) throw new Fault('git_failed', `git ${args[0]} failed: ${stderr.slice(-2000)}`);
  return stdout;
}

/** For commands whose exit code is an answer. */
export async function tryGit(place: GitPlace, args: readonly string[], options: GitOptions = {}): Promise<Captured> {
  program ??= findProgram('git');
  if (!program) throw new QueueFault('missing_git', 'git is not on PATH', 'Install git 2.38 or later.');
  const [command = ''] = args;
  const { settings, env } = await overridesFor(place, command, program);
  const variables = Object.entries({
    GIT_DIR: place.gitDir,
    GIT_WORK_TREE: place.gitDir && place.cwd,
    GIT_INDEX_FILE: place.index,
    // A partial clone fetches what it lacks, and would run ssh or a credential helper in the work tree.
    GIT_ALLOW_PROTOCOL: place.cwd === place.gitDir ? undefined : 'none',
    ...env,
    ...Object.fromEntries(settings.map(([, value], index) => [`INTRAY_SETTING_${index}`, value])),
    ...options.env,
  });
  const argv = [
    program,
    '-C',
    place.cwd,
    ...ALWAYS,
    ...(place.index ? IN_PRIVATE : []),
    ...asFlags(place.settings ?? []),
    // Unlike -c, this takes a key with an equals sign in it.
    ...settings.map(([key], index) => `--config-env=${key}=INTRAY_SETTING_${index}`),
    ...args,
  ];
  const line = [
    ...variables.flatMap(([name, value]) => (value ? [`${name}=${shellQuote(value)}`] : [])),
    ...argv.map(shellQuote),
    ...(options.into ? ['>', shellQuote(options.into)] : []),
  ].join(' ');
  const input = typeof options.input === 'string' ? Buffer.from(options.input) : options.input;
  const isLarge = (input?.length ?? 0) > LARGEST_LAUNCHED_INPUT;
  const seconds = DRIVERLESS.test(command) ? DRIVERLESS_DEADLINE_SECONDS : DEADLINE_SECONDS;
  return withDeadline({ command, cwd: place.cwd, seconds, signal: place.signal }, (signal) =>
    isLarge
      ? capture(['/bin/sh', '-c', line], { env: ENVIRONMENT, input, signal })
      : Launcher.run(line, { env: ENVIRONMENT, input, signal }),
  );
}

/** The commands of the drivers that are configured, by key. */
export async function listDrivers(place: GitPlace): Promise<Map<string, string>> {
  const { exitCode, stdout, stderr } = await tryGit(place, ['config', '-z', '--get-regexp', DRIVER_KEYS]);
  if (exitCode !== 0 && exitCode !== 1) throw new Fault('git_failed', `git config failed: ${stderr}`);
  const entries = splitNul(stdout.toString()).map((entry) => entry.split('\n'));
  const last = new Map(entries.map(([key = '', ...lines]) => [key, lines.join('\n')]));
  return new Map([...last].filter(([, command]) => command));
}

async function overridesFor(place: GitPlace, command: string, gitPath: string): Promise<Overrides> {
  if (DRIVERLESS.test(command)) return { settings: [], env: {} };
  const { shelter, signal } = place;
  const exists = async (object: string): Promise<boolean> =>
    (await tryGit({ cwd: '/', gitDir: shelter?.gitDir, signal }, ['rev-parse', '--verify', object])).exitCode === 0;
  const key = [place.gitDir ?? place.cwd, shelter, shelter?.isExposed(), Math.floor(Date.now() / CONFIG_MS)];
  const { settings, env } = await recentOverrides(JSON.stringify(key), async () =>
    overrideDrivers(await listDrivers(place), shelter, gitPath, exists),
  );
  // A filter may fail in the shelter though it works for the user, and git would then stage the file unfiltered.
  const cleaners = command === 'update-index' ? settings.filter(([name]) => /\.(clean|process)$/.test(name)) : [];
  return { settings: [...settings, ...cleaners.map(([name]): [string, string] => [requiredKey(name), 'true'])], env };
}

export function splitNul(output: string): string[] {
  return output.split('\0').slice(0, -1);
}
