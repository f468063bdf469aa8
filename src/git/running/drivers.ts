import { delimiter } from 'node:path';
import { isWithin } from '../../system/files.ts';
import { absoluteFolders } from '../../system/process/programs.ts';
import { digest, shellQuote } from '../../system/text.ts';
import { relocate, type TrustedCopy } from './trusted-copy.ts';

/** The settings that name a program for git to run on a file's content. */
export const DRIVER_KEYS = String.raw`^(filter\..+\.(clean|smudge|process)|merge\..+\.driver|diff\..+\.(command|textconv)|diff\.external)$`;

/** Git LFS's standard commands. They read `.lfsconfig` from the user's index or HEAD, so no file need be copied. */
const PLAIN_LFS = /^git[- ]lfs (clean|smudge|filter-process)( --skip)?( --)?( %f)?$/;
const REFUSAL = 'echo "intray runs no driver here" >&2; exit 1';

/** What a git command is given so that its drivers run in the trusted copy. */
export interface Overrides {
  settings: [key: string, value: string][];
  env: Record<string, string>;
}

/**
 * Git runs a driver in the work tree, outside the sandbox, where `sh tools/x.sh` or `python -m x` is whatever a task
 * wrote. So each driver's command is wrapped to change into the trusted copy first. Without a copy, each fails.
 */
export async function overrideDrivers(
  drivers: Map<string, string>,
  trustedCopy: TrustedCopy | undefined,
  program: string,
  exists: (object: string) => Promise<boolean>,
): Promise<Overrides> {
  const keys = [...drivers.keys()];
  if (!trustedCopy || keys.length === 0) return { settings: keys.map((key) => [key, REFUSAL]), env: {} };
  const settings: Overrides['settings'] = [];
  for (const [key, command] of drivers) settings.push([key, wrap(key, await relocate(command, trustedCopy, exists))]);
  const folders = await Promise.all(absoluteFolders().map((folder) => relocate(folder, trustedCopy, exists)));
  return { settings, env: { INTRAY_DEFINE_ENTER: defineEnter(trustedCopy, shellQuote(program), keys, folders) } };
}

function wrap(key: string, command: string): string {
  const files = filesFor(key, command);
  // The paths that git gives a merge driver are relative to the folder that it has just left.
  const run = key.startsWith('merge.') ? command.replace(/(["']?)(%[OAB])\1/g, '"$INTRAY_FROM"/$2') : command;
  return `eval "$INTRAY_DEFINE_ENTER"; enter ${[digest(files, 6), ...files].map(shellQuote).join(' ')} || exit; ${run}`;
}

/** The pathspecs of what a driver's copy holds. */
function filesFor(key: string, command: string): string[] {
  if (PLAIN_LFS.test(command)) return [];
  if (!key.endsWith('.process') && !command.includes('%f')) return ['.'];
  // Filtered files are left out: a filter that opens its file by name would read HEAD's version, not the new one.
  const scripts = command.match(/(?<![\w./-])(\.\/)?(\w[\w.-]*\/)*\w[\w-]*\.\w+/g) ?? [];
  return [':(attr:!filter)', ':(attr:-filter)', ...scripts];
}

/**
 * Shell text that defines `enter NAME PATHSPEC...`, which makes the copy if it is missing and changes into it. The
 * driver calls it, so a driver that git never runs costs nothing.
 */
function defineEnter({ copies, gitDir, roots }: TrustedCopy, git: string, keys: string[], folders: string[]): string {
  const outside = absoluteFolders().filter((folder) => !roots.some((root) => isWithin(folder, root)));
  const path = folders.map((folder) => (folder.startsWith('/') ? '' : '"$PWD"/') + shellQuote(folder));
  const unfiltered = keys
    .filter((key) => key.startsWith('filter.'))
    .flatMap((key) => [key, requiredKey(key)])
    .map((key) => shellQuote(`--config-env=${key}=INTRAY_EMPTY`));
  const protocols = process.env.GIT_ALLOW_PROTOCOL;
  return `
copy_head() (
  draft="$PWD/draft-$$"
  trap 'rm -rf "$draft"' EXIT
  export GIT_DIR=${shellQuote(gitDir)} GIT_WORK_TREE="$draft/files" GIT_INDEX_FILE="$draft/index" INTRAY_EMPTY=
  mkdir -p "$draft/files" && cd "$draft/files" && ${git} read-tree "$tree" && ${git} ls-files -z -- "$@" > ../list &&
    ${git} ${unfiltered.join(' ')} checkout-index -z --stdin < ../list &&
    cd ../.. && { mv "$draft/files" . 2> /dev/null || [ -d files ]; }
)
enter() {
  export INTRAY_FROM="$PWD" PATH=${shellQuote(outside.join(delimiter))}
  case $GIT_DIR in /*) ;; *) GIT_DIR=$(${git} rev-parse --absolute-git-dir) || return ;; esac
  cd / && unset GIT_INDEX_FILE GIT_PREFIX GIT_ALLOW_PROTOCOL
  ${protocols === undefined ? '' : `export GIT_ALLOW_PROTOCOL=${shellQuote(protocols)}`}
  tree=
  [ $# = 1 ] || tree=$(${git} --git-dir=${shellQuote(gitDir)} rev-parse -q --verify 'HEAD^{tree}' 2> /dev/null)
  copy=${shellQuote(copies)}/$1-$tree
  shift
  { [ -d "$copy" ] || mkdir -p "$copy"; } && cd "$copy" && : > used || return
  [ -d files ] || if [ "$tree" ]; then copy_head "$@" < /dev/null >&2; else mkdir -p files; fi || return
  cd files && export GIT_DIR GIT_WORK_TREE="$PWD" PATH=${path.join(delimiter)}
}`;
}

/** The key `filter.NAME.required`, which makes git fail when that filter does. */
export function requiredKey(key: string): string {
  return key.replace(/\w+$/, 'required');
}
