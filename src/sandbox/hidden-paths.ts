import { homedir } from 'node:os';
import { expandPath, isWithin } from '../system/files.ts';
import { someOf } from '../system/text.ts';
import type { Access } from './access.ts';
import { accessTo, realPathOf } from './view.ts';

/** A path runs to the next space or, since it may hold one, to the next quote or colon. */
const PATHS_IN_TEXT = [/(?<![\w./-])~?\/[^\s'"`:;,()<>[\]]+/g, /(?<![\w./-])~?\/[^\n'"`:]+/g];
/** The sandbox has its own of the first, and a name such as /home is more often a route than a folder. */
const NEVER_NAMED = /^\/(dev|proc)\/|^\/var\/tmp$|^\/[^/]*$/;
/** A test may well print a path that it never opened. */
const REFUSAL =
  /no such|not? (found|exist)|n't (find|open|exist)|(not|unable to|failed to) (find|open|read|load|access|stat)|denied|not permitted|ENOENT|EACCES|NotFound|missing/i;
const MOST_TRIED = 300;
const MOST_NAMED = 5;

/**
 * The paths that a failed command could not open, and that exist on this machine but not in its sandbox.
 */
export function findHiddenPaths(output: string, { mode, view, scratch }: Access): string[] {
  if (mode === 'none') return [];
  const refusals = output
    .split('\n')
    .filter((line) => REFUSAL.test(line))
    .join('\n');
  const named = new Set(
    PATHS_IN_TEXT.flatMap((pattern) => refusals.match(pattern) ?? []).map((path) =>
      expandPath(path.replace(/\.+$/, ''), '/'),
    ),
  );
  const isHidden = (path: string): boolean => {
    const real = realPathOf(path);
    if (!real || NEVER_NAMED.test(real) || real in view.replaced || isWithin(real, scratch)) return false;
    // The folders on the way to an open one are there too.
    return (
      accessTo(view, real) === 'deny' &&
      !isWithin(homedir(), real) &&
      !Object.keys(view.paths).some((open) => open !== real && isWithin(open, real))
    );
  };
  return [...named]
    .filter((path) => !path.includes('\0'))
    .slice(0, MOST_TRIED)
    .filter(isHidden)
    .slice(0, MOST_NAMED);
}

export function cureForHidden(paths: readonly string[]): string {
  return `The sandbox hides ${someOf(paths)}. If the work needs that, add it to "allow_read" in intray.config.json.`;
}
