import { Fault, QueueFault } from '../system/errors.ts';
import { capture, type Captured } from '../system/process/capture.ts';
import { findProgram } from '../system/process/programs.ts';
import { rememberRecent } from '../system/recent.ts';
import { commandLine, ENVIRONMENT } from './running/command-line.ts';
import { withDeadline } from './running/deadline.ts';
import { DRIVER_KEYS, overrideDrivers, type Overrides, requiredKey } from './running/drivers.ts';
import { Launcher } from './running/launcher.ts';
import type { TrustedCopy } from './running/trusted-copy.ts';

/** Where git works. With `gitDir`, `cwd` and `index` stand in for the user's own work tree and index. */
export interface GitPlace {
  cwd: string;
  gitDir?: string;
  index?: string;
  settings?: string[];
  /** Where filters and merge drivers run. Without it, they fail. */
  trustedCopy?: TrustedCopy;
  /** Once this aborts, a command has only a few seconds to finish. */
  signal?: AbortSignal;
}

export interface GitOptions {
  env?: Record<string, string>;
  input?: string | Buffer;
  /** The path of a file that takes stdout, for output of any size. */
  into?: string;
}

/** Commands that never run a filter or other driver. Every other command has the drivers overridden. */
const DRIVERLESS = /^(--version|init|config|var|rev-parse|rev-list|merge-base|commit-tree|update-ref|for-each-ref)$/;
/** A first checkout may download gigabytes through Git LFS. */
const DEADLINE_SECONDS = 30 * 60;
const DRIVERLESS_DEADLINE_SECONDS = 5 * 60;
/** How long the list of configured drivers is cached. */
const DRIVER_CACHE_MS = 1000;

/** The launcher passes input as escaped shell text. Larger input goes through a pipe to a process of its own. */
const LARGEST_LAUNCHED_INPUT = 64 * 1024;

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
  const overrides = await overridesFor(place, command, program);
  const line = commandLine(program, place, args, overrides, options);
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
  const { trustedCopy, signal } = place;
  const exists = async (object: string): Promise<boolean> =>
    (await tryGit({ cwd: '/', gitDir: trustedCopy?.gitDir, signal }, ['rev-parse', '--verify', object])).exitCode === 0;
  const key = [
    place.gitDir ?? place.cwd,
    trustedCopy,
    trustedCopy?.isExposed(),
    Math.floor(Date.now() / DRIVER_CACHE_MS),
  ];
  const { settings, env } = await recentOverrides(JSON.stringify(key), async () =>
    overrideDrivers(await listDrivers(place), trustedCopy, gitPath, exists),
  );
  // A filter may fail in the trusted copy though it works for the user. Unless it is required, git stages the raw file.
  const cleaners = command === 'update-index' ? settings.filter(([name]) => /\.(clean|process)$/.test(name)) : [];
  return { settings: [...settings, ...cleaners.map(([name]): [string, string] => [requiredKey(name), 'true'])], env };
}

export function splitNul(output: string): string[] {
  return output.split('\0').slice(0, -1);
}
