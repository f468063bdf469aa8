import type { Monorepos } from '../../monorepo.ts';
import { readPackages, workspaceRoot } from './members.ts';
import { narrowCommand, narrowInPackage } from './narrow.ts';
import { RUNNER_CONFIG } from './tools.ts';

const WORKSPACE_CONFIG = /^(tsconfig.*\.json|turbo\.jsonc?|pnpm-workspace\.yaml|\.npmrc)$/;

export const monorepos: Monorepos = {
  reads: new RegExp(`${WORKSPACE_CONFIG.source}|${RUNNER_CONFIG.source}`),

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
