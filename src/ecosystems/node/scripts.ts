import { oneLine } from '../../system/text.ts';
import type { ConfigChange } from '../ecosystem.ts';
import { LIFECYCLE_SCRIPTS, readManifest, textsOf } from './manifest.ts';

/** The package scripts that these commands run, at any depth: every name that is tried, and the text of those that exist. */
export function reachedScripts(commands: readonly string[], manifest: string): { names: Set<string>; texts: string[] } {
  const scripts = textsOf(readManifest(manifest).scripts);
  const names = new Set<string>();
  const texts = [...commands];
  const reach = (name: string): void => {
    for (const each of [`pre${name}`, name, `post${name}`]) {
      if (!names.has(each) && scripts[each]) texts.push(scripts[each]);
      names.add(each);
    }
  };
  for (const name of LIFECYCLE_SCRIPTS) reach(name);
  for (const text of texts) {
    for (const [, call = ''] of text.matchAll(
      /\b(?:npm|pnpm|yarn|bun|turbo|nx|lerna|run-[sp]|npm-run-all|concurrently|node --run)\b([^&|;]*)/g,
    )) {
      for (const word of call
        .split(/[\s'"]+/)
        .map((it) => it.replace(/^(npm|pnpm|yarn):/, '').replace(/^t$/, 'test'))
        .filter(Boolean)) {
        const stem = word.replace(/\*+$/, '');
        for (const name of stem === word || !stem ? [word] : Object.keys(scripts).filter((it) => it.startsWith(stem))) {
          reach(name);
        }
      }
    }
  }
  return { names, texts: texts.slice(commands.length) };
}

/** `reached` is what the gates reach from the task's own package; another package's scripts are reached from there. */
export function findChangedScripts(before: string, after: string, reached: string): ConfigChange[] {
  const { names } = reachedScripts([reached], before);
  const [was, now] = [textsOf(readManifest(before).scripts), textsOf(readManifest(after).scripts)];
  // Giving a project its first tests weakens nothing.
  const wasPlaceholder = (name: string): boolean => was[name]?.includes('no test specified') ?? false;
  return [...names]
    .filter(
      (name) => was[name] !== now[name] && !wasPlaceholder(name) && (name in was || /^(pre|post)|^install$/.test(name)),
    )
    .map((name) => {
      const how = now[name] === undefined ? 'was removed' : `is now: ${oneLine(now[name], 100)}`;
      return { kind: 'gate_changed', near: `"${name}"`, message: `The "${name}" script ${how}` };
    });
}
