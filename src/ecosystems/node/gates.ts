import { posix } from 'node:path';
import { isObject } from '../../protocol/reading/lenient.ts';
import { findJson } from '../../protocol/reading/model-text.ts';
import type { Toolchain } from '../ecosystem.ts';
import { inFolder, pathsIn, type Sources } from '../sources.ts';
import type { Manager } from './managers.ts';
import { DEPENDENCY_FIELDS, type Manifest, textsOf } from './manifest.ts';

const TYPECHECK_SCRIPTS = ['typecheck', 'type-check', 'check-types', 'check:types', 'test:types', 'tsc'];
const WATCH =
  /\s--watch(?:All)?(?:=true)?(?=\s|$)|(?<=\b(?:tsc|vitest|mocha|ava)\b[^&|;]*)\s-w(?=\s|$)|(?<=\bvitest)\s+(?:watch|dev)\b/g;

/** `manifests` are those of the task's own package and of the root; `members`, of a monorepo's packages. */
export function detectGates(
  sources: Sources,
  own: string,
  manager: Manager,
  manifests: Manifest[],
  members: Manifest[],
): Toolchain['gates'] {
  const find = (from: Manifest, names: string[]): [string, string] | undefined =>
    names
      .map((name): [string, string] => [name, textsOf(from.scripts)[name] ?? ''])
      .find(([, script]) => script.trim() && !script.includes('no test specified'));
  const gate = (names: string[]): string | undefined => {
    const [name, script] = find(manifests[0] ?? {}, names) ?? [];
    if (name && script) {
      // CI=true ends the watch modes that are a default. One that the script asks for has to be taken out of it.
      const once = script.replace(WATCH, '');
      const folder = posix.relative(sources.folder, own);
      return once === script ? `${manager.program} run ${name}` : inFolder(folder, once);
    }
    const shared = members.map((member) => find(member, names)?.[0]).find(Boolean);
    return shared && manager.everywhere(shared);
  };
  return {
    typecheck:
      gate(TYPECHECK_SCRIPTS) ??
      (members.length > 0 && isShared(sources, own) ? undefined : bareTsc(sources, own, manifests)),
    build: gate(['build']),
    test: gate(['test']),
    lint: gate(['lint']),
  };
}

function bareTsc(sources: Sources, own: string, manifests: Manifest[]): string | undefined {
  const config = posix.join(own, 'tsconfig.json');
  const hasTypeScript = manifests.some((manifest) =>
    DEPENDENCY_FIELDS.some((field) => 'typescript' in textsOf(manifest[field])),
  );
  if (!hasTypeScript || !sources.has(config)) return undefined;
  // A solution's own tsconfig lists no files, so without --build it would pass whatever the code is.
  const command = hasReferences(sources.text(config)) ? 'tsc --build' : 'tsc --noEmit';
  const folder = posix.relative(sources.folder, own);
  return inFolder(folder, command);
}

/** A monorepo's tsconfig that names no files, above packages with their own, only holds the settings that they share. */
function isShared(sources: Sources, root: string): boolean {
  const config = findJson(sources.text(posix.join(root, 'tsconfig.json')));
  const namesFiles = isObject(config) && ['files', 'include', 'exclude', 'references'].some((key) => key in config);
  return !namesFiles && pathsIn(sources, root).some((path) => path.endsWith('/tsconfig.json'));
}

function hasReferences(tsconfig: string): boolean {
  const config = findJson(tsconfig);
  return isObject(config) && Array.isArray(config.references) && config.references.length > 0;
}
