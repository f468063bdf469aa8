import { posix } from 'node:path';
import type { Sources } from '../../ecosystems/sources.ts';
import type { Opened } from './follow.ts';

/** The recipes that `make TARGET...` runs, for a Makefile that is plain enough to be read without make. */
export function openTargets([program, ...targets]: string[], folder: string, sources: Sources): Opened[] | undefined {
  if (program !== 'make' || targets.length === 0 || targets.some((word) => /^-|=/.test(word))) return undefined;
  const text = ['GNUmakefile', 'makefile', 'Makefile']
    .map((name) => sources.text(posix.join(folder, name)))
    .find(Boolean);
  const makefile = (text ?? '').replaceAll('\r', '').replace(/\\\n\s*/g, ' ');
  const assignments = [...makefile.matchAll(/^(?:export +)?(\w+) *([:?+!]*)= *([^#\n]*)/gm)];
  // A variable that is set twice, or by a command, stays as it is written, which no known check matches.
  const expand = (line: string, depth = 0): string =>
    line.replace(/(?<!\$)\$[({](\w+)[)}]/g, (whole, name: string) => {
      if (name === 'MAKE') return 'make';
      const [only, ...others] = assignments.filter(([, assigned]) => assigned === name);
      return !only || others.length > 0 || only[2] === '!' || depth > 5
        ? whole
        : expand(only[3]?.trim() ?? '', depth + 1);
    });
  const rules = [
    ...makefile.matchAll(
      /^([\w./ -]+?) *::?(?![=:])([^#\n]*).*((?:\n(?:\t.*|#.*|(?=\n)|(?:ifn?(?:eq|def)|else|endif)\b.*))*)/gm,
    ),
  ];
  const opened: Opened[] = [];
  for (const target of targets) {
    const own = rules.filter(([, names = '']) => names.split(' ').includes(target));
    if (own.length === 0 && !sources.has(posix.join(folder, target))) return undefined;
    for (const [, , needs = '', recipe = ''] of own) {
      const lines = [...(needs.trim() ? [`make ${needs}`] : []), ...recipe.split('\n')];
      opened.push(
        ...lines.map((line) => ({ folder, script: expand(line.replace(/^\t[@+]*/, '')).replaceAll('$$', '$') })),
      );
    }
  }
  return opened;
}
