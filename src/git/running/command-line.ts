import { delimiter } from 'node:path';
import { absoluteFolders } from '../../system/process/programs.ts';
import { shellQuote } from '../../system/text.ts';
import type { GitOptions, GitPlace } from '../git.ts';
import type { Overrides } from './drivers.ts';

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
/** Turns off the user's shortcuts, such as a sparse checkout, that would have git skip a file or miss a change. */
const WITH_PRIVATE_INDEX = asFlags([
  'core.untrackedCache=false',
  'core.sparseCheckout=false',
  'core.splitIndex=false',
  'core.ignoreStat=false',
  'core.trustctime=true',
  'core.checkStat=default',
  'core.safecrlf=false',
]);

/** Set when intray is started from a git hook, where they would point every command at that repository. */
const LOCATION_VARIABLE = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|PREFIX|NAMESPACE)$/;
export const ENVIRONMENT = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !LOCATION_VARIABLE.test(name))),
  PATH: absoluteFolders().join(delimiter),
  LC_ALL: 'C',
  GIT_TERMINAL_PROMPT: '0',
  GIT_OPTIONAL_LOCKS: '0',
};

/** The shell text that runs git in `place`, with intray's settings and the drivers' overrides. */
export function commandLine(
  program: string,
  place: GitPlace,
  args: readonly string[],
  { settings, env }: Overrides,
  options: GitOptions,
): string {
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
    ...(place.index ? WITH_PRIVATE_INDEX : []),
    ...asFlags(place.settings ?? []),
    // Unlike -c, this takes a key with an equals sign in it.
    ...settings.map(([key], index) => `--config-env=${key}=INTRAY_SETTING_${index}`),
    ...args,
  ];
  return [
    ...variables.flatMap(([name, value]) => (value ? [`${name}=${shellQuote(value)}`] : [])),
    ...argv.map(shellQuote),
    ...(options.into ? ['>', shellQuote(options.into)] : []),
  ].join(' ');
}
