import { capture, type Captured, findProgram } from './capture.ts';
import { Fault, QueueFault } from './errors.ts';
import { Launcher } from './launcher.ts';
import { shellQuote } from './text.ts';

/** Where git works. With `gitDir`, `cwd` and `index` stand in for the user's own work tree and index. */
export interface GitPlace {
  cwd: string;
  gitDir?: string;
  index?: string;
  settings?: string[];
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

/** Set when intray is started from a git hook, where they would point every command at that repository. */
const LOCATION = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|PREFIX|NAMESPACE)$/;
const ENVIRONMENT = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !LOCATION.test(name))),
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
export function tryGit(place: GitPlace, args: readonly string[], options: GitOptions = {}): Promise<Captured> {
  program ??= findProgram('git');
  if (!program) throw new QueueFault('missing_git', 'git is not on PATH', 'Install git 2.38 or later.');
  const variables = Object.entries({
    GIT_DIR: place.gitDir,
    GIT_WORK_TREE: place.gitDir && place.cwd,
    GIT_INDEX_FILE: place.index,
    ...options.env,
  });
  const argv = [
    program,
    '-C',
    place.cwd,
    ...ALWAYS,
    ...(place.index ? IN_PRIVATE : []),
    ...asFlags(place.settings ?? []),
    ...args,
  ];
  const command = [
    ...variables.flatMap(([name, value]) => (value ? [`${name}=${shellQuote(value)}`] : [])),
    ...argv.map(shellQuote),
    ...(options.into ? ['>', shellQuote(options.into)] : []),
  ].join(' ');
  const input = typeof options.input === 'string' ? Buffer.from(options.input) : options.input;
  const isLarge = (input?.length ?? 0) > LARGEST_LAUNCHED_INPUT;
  return isLarge
    ? capture(['/bin/sh', '-c', command], { env: ENVIRONMENT, input })
    : Launcher.run(command, ENVIRONMENT, input);
}

export function splitNul(output: string): string[] {
  return output.split('\0').slice(0, -1);
}
