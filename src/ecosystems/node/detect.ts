import { posix } from 'node:path';
import type { Detection } from '../ecosystem.ts';
import { ancestors, nearest } from '../sources.ts';
import { detectGates } from './gates.ts';
import { chooseManager, LOCKFILES } from './managers.ts';
import { DEPENDENCY_FIELDS, LIFECYCLE_SCRIPTS, manifestAt, scriptsAt, textsOf } from './manifest.ts';
import { memberFolders } from './monorepo/members.ts';

export const detection: Detection = {
  reads: /^((package|tsconfig)\.json|pnpm-workspace\.yaml)$/,

  detect(sources) {
    const own = nearest(sources, ['package.json']);
    if (own === undefined) return undefined;
    const isMonorepo = (folder: string): boolean =>
      'workspaces' in manifestAt(sources, folder) || sources.has(posix.join(folder, 'pnpm-workspace.yaml'));
    const hasDependencies = (folder: string): boolean =>
      DEPENDENCY_FIELDS.some((field) => Object.keys(textsOf(manifestAt(sources, folder)[field])).length > 0);
    const above = nearest(sources, LOCKFILES, own) ?? ancestors(own).find(isMonorepo) ?? own;
    // An install in a folder above brings this package's dependencies only if it is a member there.
    const root = hasDependencies(own) && !memberFolders(sources, above).includes(own) ? own : above;
    const has = (file: string): boolean => sources.has(posix.join(root, file));
    const manager = chooseManager(textsOf(manifestAt(sources, root)).packageManager ?? '', has);

    const members = memberFolders(sources, root);
    const needsInstall = members.length > 0 || hasDependencies(root);
    const isLocked = manager.lockfiles.some(has);
    const install = isLocked ? manager.frozen : manager.unlocked;
    const lifecycle = (folders: string[], run: (script: string) => string): string[] =>
      LIFECYCLE_SCRIPTS.filter((script) => folders.some((folder) => script in scriptsAt(sources, folder))).map(run);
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
        [manifestAt(sources, own), manifestAt(sources, root)],
        own === root ? members.map((folder) => manifestAt(sources, folder)) : [],
      ),
      bin: [...new Set([own, root])].map((folder) => posix.join(folder, 'node_modules/.bin')),
      runtime: ['node', ...manager.program.split(' ')],
    };
  },
};
