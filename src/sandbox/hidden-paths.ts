import { homedir } from 'node:os';
import { expandPath, isWithin } from '../system/files.ts';
import { someOf } from '../system/text.ts';
import type { Access } from './access.ts';
import { accessTo, realPathOf } from './view.ts';

/** A path runs to the next space or, since it may hold one, to the next quote or colon. */
const PATHS_IN_TEXT = [/(?<![\w./-])~?\/[^\s'"`:;,()<>[\]]+/g, /(?<![\w./-])~?\/[^\n'"`:]+/g];
/** The sandbox has its own of these. */
const REPLACED_WHOLE = /^\/(dev|proc)(\/|$)|^(\/var)?\/tmp$/;
const MOST_TRIED = 300;
const MOST_NAMED = 5;

/**
 * The paths in a failed command's output that exist on this machine and not in its sandbox. Every tool words that
 * failure differently, but they all name the path.
 */
export function findHiddenPaths(output: string, { mode, view, scratch }: Access): string[] {
  if (mode === 'none') return [];
  const named = new Set(
    PATHS_IN_TEXT.flatMap((pattern) => output.match(pattern) ?? []).map((path) =>
      expandPath(path.replace(/\.+$/, ''), '/'),
    ),
  );
  const isHidden = (path: string): boolean => {
    const real = realPathOf(path);
    if (!real || REPLACED_WHOLE.test(real) || real in view.replaced || isWithin(real, scratch)) return false;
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
