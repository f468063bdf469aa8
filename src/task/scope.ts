import picomatch from 'picomatch';
import type { Scope } from '../protocol/options.ts';

/** The paths that some scope forbids. A path must be inside every scope, so adding one can only narrow. */
export function outOfScope(paths: readonly string[], scopes: readonly Scope[]): string[] {
  const rules = scopes.map(({ allow = [], deny = [] }) => {
    const [isAllowed, isDenied] = [matcher(allow), matcher(deny)];
    return (path: string): boolean => (allow.length > 0 && !isAllowed(path)) || isDenied(path);
  });
  return paths.filter((path) => rules.some((forbids) => forbids(path)));
}

/** A folder's name covers what is in it, and `!glob` takes paths out again. */
function matcher(globs: readonly string[]): (path: string) => boolean {
  const compile = (list: string[]): ((path: string) => boolean) => {
    const stems = list.map((glob) =>
      glob
        .trim()
        .replace(/\\(?=[\w*.])/g, '/')
        .replace(/^\.?\/+|\/+$/g, '')
        .replace(/^\.?$/, '**'),
    );
    const matches = picomatch(
      stems.flatMap((stem) => (/(^|\/)\*$/.test(stem) ? [stem] : [stem, `${stem}/**`])),
      { dot: true },
    );
    // A name such as app/[id] is meant as it is written.
    return (path) =>
      matches(path) || stems.some((stem) => path === stem || path.startsWith(`${stem.replace(/\/\*\*$/, '')}/`));
  };
  const isNegated = (glob: string): boolean => /^!(?!\()/.test(glob);
  const wanted = globs.filter((glob) => !isNegated(glob));
  const included = compile(wanted.length === 0 && globs.length > 0 ? ['**'] : wanted);
  const excluded = compile(globs.filter(isNegated).map((glob) => glob.slice(1)));
  return (path) => included(path) && !excluded(path);
}
