import { posix } from 'node:path';
import type { Detection } from '../ecosystem.ts';
import { ancestors, nearest, pathsIn, type Sources } from '../sources.ts';
import { detectGates } from './gates.ts';
import { chooseManager, LOCKFILES } from './managers.ts';
import { DEPENDENCY_FIELDS, LIFECYCLE_SCRIPTS, type Manifest, readManifest, textsOf } from './manifest.ts';

export const detection: Detection = {
  reads: /^(package|tsconfig)\.json$/,

  detect(sources) {
    const own = nearest(sources, ['package.json']);
    if (own === undefined) return undefined;
    const manifestAt = (folder: string): Manifest => readManifest(sources.text(posix.join(folder, 'package.json')));
    const isMonorepo = (folder: string): boolean =>
      'workspaces' in manifestAt(folder) || sources.has(posix.join(folder, 'pnpm-workspace.yaml'));
    const root = nearest(sources, LOCKFILES, own) ?? ancestors(own).find(isMonorepo) ?? own;
    const has = (file: string): boolean => sources.has(posix.join(root, file));
    const manager = chooseManager(textsOf(manifestAt(root)).packageManager ?? '', has);

    const members = isMonorepo(root) ? findMembers(sources, root) : [];
    const needsInstall =
      members.length > 0 || DEPENDENCY_FIELDS.some((field) => Object.keys(textsOf(manifestAt(root)[field])).length > 0);
    const isLocked = manager.lockfiles.some(has);
    const install = isLocked ? manager.frozen : manager.unlocked;
    const lifecycle = (folders: string[], run: (script: string) => string): string[] =>
      LIFECYCLE_SCRIPTS.filter((script) => folders.some((folder) => script in textsOf(manifestAt(folder).scripts))).map(
        run,
      );
    return {
      root,
      ...(needsInstall && { install, installBare: `${install} ${manager.noScripts}`, build: manager.build }),
      // Also with no dependency left, when it is what removes the last one.
      fetch: isLocked || manager.program !== 'npm' ? manager.fetch : `${manager.fetch} --no-package-lock`,
      // preinstall guards the install itself, often by asking the registry, and has nothing to generate.
      scripts: [
        ...lifecycle(members, manager.everywhere),
        ...lifecycle([root], (script) => `${manager.program} run ${script}`),
      ].filter((command) => !command.includes('preinstall')),
      gates: detectGates(
        sources,
        own,
        manager,
        [manifestAt(own), manifestAt(root)],
        own === root ? members.map(manifestAt) : [],
      ),
      bin: [...new Set([own, root])].map((folder) => posix.join(folder, 'node_modules/.bin')),
      runtime: ['node', ...manager.program.split(' ')],
    };
  },
};

function findMembers(sources: Sources, root: string): string[] {
  return pathsIn(sources, root)
    .filter((path) => path.endsWith('/package.json') && !/(^|\/)(_*fixtures?_*|_*tests?_*|node_modules)\//.test(path))
    .map((path) => posix.join(root, posix.dirname(path)));
}
