import { writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { makeFolder, readText } from '../../system/files.ts';
import { findProgram } from '../../system/process/programs.ts';
import { digest, shellQuote } from '../../system/text.ts';
import type { Access } from '../access.ts';
import { isMounted, realPathOf } from '../view.ts';
import { isPattern } from './profile.ts';

/**
 * Adds words to a bwrap command line: mounts after `--dev /dev` and before the `--` that ends the options, and the
 * entry after the `--` that ends Codex's own stage inside. Codex's trial runs have no such stage, and pass untouched.
 * Nothing can be mounted over the blank with which Codex hides a file, so that goes elsewhere for a replaced one.
 * The arguments are named by position, so none of them is ever evaluated.
 */
const REWRITE = String.raw`n=0 words= stage=mounts
for word do
  n=$((n + 1))
  case $stage,$word in
    mounts,/dev) words="$words /dev $intray_first" stage=options ;;
    options,--) words="$words $intray_last --" stage=codex ;;
    codex,--) words="$words -- $intray_entry" stage=command ;;
    *) case $stage,$intray_covered in
      options,*"|$word|"*) words="$words /dev/.blank-$n" ;;
      *) words="$words "'"$'"{$n}"'"' ;;
    esac ;;
  esac
done
[ "$stage" = command ] || words='"$@"'
eval "exec $intray_real $words"
`;

/**
 * Codex's profile can only open a path as it is, so it gives no private /tmp or home. Codex takes `bwrap` from PATH,
 * and this writes one that adds those mounts and starts the real one. A second sandbox round Codex would do as well,
 * but Ubuntu's AppArmor profile forbids nesting. Without the wrapper a command has less, never more.
 *
 * `entry` goes before the command. Returns the wrapper's folder.
 */
export function wrapBubblewrap(access: Access, codexFolder: string, entry: readonly string[]): string {
  const folder = makeFolder(join(access.scratch, 'bin'));
  const real = findProgram('bwrap', access.inherited.PATH) ?? join(codexFolder, 'codex-resources', 'bwrap');
  const { first, last, covered } = mountsFor(access);
  const variables = Object.entries({ real: [real], first, last, entry }).map(
    ([name, words]) => `intray_${name}=${shellQuote(words.map(shellQuote).join(' '))}`,
  );
  const script = ['#!/bin/sh', ...variables, `intray_covered=${shellQuote(`|${covered.join('|')}|`)}`, REWRITE].join(
    '\n',
  );
  writeIfChanged(join(folder, 'bwrap'), script, 0o700);
  return folder;
}

/** `first` goes under Codex's own mounts, and `last` over them, on the paths in `covered`. */
function mountsFor({ view, temp, scratch }: Access): Record<'first' | 'last' | 'covered', string[]> {
  const home = realPathOf(homedir()) ?? '/';
  const first = ['--bind', temp, '/tmp'];
  for (const path of ['/dev/shm', '/var/tmp', home]) if (path !== '/') first.push('--tmpfs', path);
  // Debian's Postgres puts its socket there.
  first.push('--tmpfs', '/run/postgresql');
  if (!view.links['/var/run']) first.push('--symlink', '/run', '/var/run');
  for (const [path, target] of Object.entries(view.links)) first.push('--symlink', target, path);

  const bind = (path: string): string[] => ['--ro-bind', path, path];
  first.push(
    ...Object.keys(view.paths)
      .filter((path) => view.paths[path] === 'read' && isPattern(path))
      .flatMap(bind),
  );
  // The profile hides such a folder's entries one by one, which misses those that are made during a turn.
  const last = Object.entries(view.islands).flatMap(([folder, inside]) => ['--tmpfs', folder, ...inside.flatMap(bind)]);
  const covered = Object.keys(view.replaced).filter((path) => view.paths[path] === 'deny');
  for (const [path, text] of Object.entries(view.replaced)) {
    const copy = join(scratch, digest(path));
    writeIfChanged(copy, text, 0o600);
    if (covered.includes(path)) last.push('--ro-bind', copy, path);
    else if (!isMounted(view, path)) first.push('--ro-bind', copy, path);
  }
  return { first, last, covered };
}

function writeIfChanged(path: string, text: string, mode: number): void {
  if (readText(path) !== text) writeFileSync(path, text, { mode });
}
