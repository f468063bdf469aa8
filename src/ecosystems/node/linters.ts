import { posix } from 'node:path';
import { nearest, type Sources } from '../sources.ts';
import { LIFECYCLE_SCRIPTS, readManifest, textsOf } from './manifest.ts';
import { reachedScripts } from './scripts.ts';

const LINTER =
  /^(npx )?(xo|eslint|oxlint|(semi|ts-)?standard|stylelint|markdownlint(-cli2)?|prettier|biome|knip|publint|size-limit)( ([\w@./:=,*{}-]+|'[^']*'|"[^"$`]*"))*$/;
const WRITES = /\s(--(fix|write|apply|output)|-[wo]\b)/;

/**
 * The manifests whose scripts these commands reach, rewritten without the steps that only run a linter. So a script such
 * as `xo && ava` runs its tests alone. Any step that is not known stays.
 */
export function withoutLinters(commands: readonly string[], sources: Sources): [path: string, text: string][] {
  const own = sources.text(posix.join(nearest(sources, ['package.json']) ?? '', 'package.json'));
  const reached = [...commands, ...reachedScripts(commands, own).texts];
  return sources.paths
    .filter((path) => posix.basename(path) === 'package.json')
    .flatMap((path) => {
      const text = sources.text(path);
      const manifest = readManifest(text);
      const { names } = reachedScripts(reached, text);
      const scripts = textsOf(manifest.scripts);
      const shortened = Object.entries(scripts)
        .filter(([name]) => names.has(name) && !LIFECYCLE_SCRIPTS.includes(name))
        .map(([name, script]) => [name, withoutLinterSteps(script)] as const)
        .filter(([name, script]) => script !== scripts[name]);
      if (shortened.length === 0) return [];
      const rewritten = { ...manifest, scripts: { ...scripts, ...Object.fromEntries(shortened) } };
      return [[path, `${JSON.stringify(rewritten, null, /^[ \t]+/m.exec(text)?.[0])}\n`]];
    });
}

function withoutLinterSteps(script: string): string {
  const steps = script.split('&&').filter((step) => !LINTER.test(step.trim()) || WRITES.test(step));
  return steps.length > 0 ? steps.join('&&') : 'true';
}
