import { delimiter } from 'node:path';
import { isWithin } from '../system/files.ts';

export type Environment = Record<string, string>;

/** A secret can have any name, so only what tools are known to need is passed on. Each ecosystem adds its own. */
const HARMLESS = new RegExp(
  `^(${[
    'PATH|HOME|USER|LOGNAME|SHELL|TZ|LANG|LANGUAGE|LC_\\w+|XDG_(CONFIG|DATA)_(HOME|DIRS)',
    'SSL_CERT_(FILE|DIR)|NIX_\\w+|\\w+_CA_(BUNDLE|CERTS)',
    '(LD_|DYLD_)?LIBRARY_PATH|SDKROOT|DEVELOPER_DIR',
  ].join('|')})$`,
);

/** How any package manager is told the way to its registry. */
const REGISTRY = /^((https?|all|no)_proxy|netrc)$/i;

/** The names of the variables that tools need: in every command, and to reach their registries. */
export interface ToolVariables {
  harmless: readonly RegExp[];
  registries: readonly RegExp[];
}

/** What Codex itself needs to start, since it is often a Node program behind a version manager's shim. */
export const CODEX_VARIABLES: ToolVariables = {
  harmless: [/^(NODE_OPTIONS|(NVM|FNM|VOLTA|ASDF|MISE)_\w+|PNPM_HOME|BUN_INSTALL)$/],
  registries: [],
};

const SECRET_NAME = /KEY|TOKEN|SECRET|PASSW|PASS\b|CREDENTIAL|AUTH(?!OR)|_PAT$|DSN|WEBHOOK/i;

/** The agent's variables that a sandboxed command may see: the harmless ones, and those `named`. */
export function inheritedEnvironment(
  tools: ToolVariables,
  named: readonly string[],
  withRegistries: boolean,
): Environment {
  const isHarmless = (name: string): boolean => [HARMLESS, ...tools.harmless].some((pattern) => pattern.test(name));
  const isRegistry = (name: string): boolean => [REGISTRY, ...tools.registries].some((pattern) => pattern.test(name));
  const inherited = Object.entries(process.env).filter(
    ([name]) =>
      named.includes(name) || (isHarmless(name) && !isSecretName(name)) || (withRegistries && isRegistry(name)),
  );
  return Object.fromEntries(inherited.map(([name, value]) => [name, value ?? '']));
}

export function isSecretName(name: string): boolean {
  return SECRET_NAME.test(name);
}

/** A search path without the folders that would test the wrong tree: those in the user's checkout or in another project. */
export function pathOutside(checkout: string, path: string, isProjectBin: (folder: string) => boolean): string {
  return path
    .split(delimiter)
    .filter((folder) => folder.startsWith('/') && !isWithin(folder, checkout) && !isProjectBin(folder))
    .join(delimiter);
}

/** The inherited PATH, after some other folders. */
export function pathFrom(first: readonly string[], { PATH }: Environment): string {
  return [...first, PATH].filter(Boolean).join(delimiter);
}
