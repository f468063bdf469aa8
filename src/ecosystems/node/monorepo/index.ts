import type { Monorepos } from '../../monorepo.ts';
import { readPackages, workspaceRoot } from './members.ts';
import { narrowCommand, narrowInPackage } from './narrow.ts';

export const monorepos: Monorepos = {
  reads: /^((package|tsconfig.*)\.json|turbo\.jsonc?|pnpm-workspace\.yaml|\.npmrc)$/,

  find(sources) {
    const root = workspaceRoot(sources, sources.folder);
    if (root === undefined) return undefined;
    const members = readPackages(sources, root);
    return {
      root,
      members,
      narrow(command, folder, selection) {
        const context = { sources, root, members, selection, scripts: [] };
        return folder === root ? narrowCommand(command, context) : narrowInPackage(command, folder, context);
      },
    };
  },
};
