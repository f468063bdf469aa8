import { delimiter, dirname } from 'node:path';
import { isWithin } from '../system/files.ts';

export type Environment = Record<string, string>;

/** A secret can have any name, so only what tools are known to need is passed on. */
const HARMLESS = new RegExp(
  `^(${[
    'PATH|HOME|USER|LOGNAME|SHELL|TZ|LANG|LANGUAGE|LC_\\w+|XDG_(CONFIG|DATA)_(HOME|DIRS)',
    'SSL_CERT_(FILE|DIR)|NIX_\\w+|\\w+_CA_(BUNDLE|CERTS)|GIT_SSL_CAINFO|PIP_CERT',
    'NODE_OPTIONS|(NVM|FNM|VOLTA|ASDF|MISE|PYENV|RBENV|SDKMAN|RUSTUP)_\\w+|PNPM_HOME|BUN_INSTALL',
    'GO(ROOT|FLAGS|TOOLCHAIN|EXPERIMENT|PRIVATE|NOSUMDB)|CGO_\\w+|RUSTFLAGS|(JAVA|ANDROID|GRADLE|MAVEN)_HOME|DOTNET_ROOT',
    'CC|CXX|AR|(C|CXX|CPP|LD)FLAGS|CPATH|(LD_|DYLD_)?LIBRARY_PATH|PKG_CONFIG_PATH|SDKROOT|DEVELOPER_DIR|PLAYWRIGHT_BROWSERS_PATH',
  ].join('|')})$`,
);

/** How package managers are told where their registries are. */
const REGISTRY =
  /^((https?|all|no)_proxy|npm_config_(registry|userconfig|cafile|@.*|\/\/.*)|(yarn|corepack)_npm_\w+|yarn_registry|bun_config_\w+|pip_\w+|uv_(\w*index\w*|find_links|no_index|native_tls|python\w*)|go(proxy|noproxy|sumdb|insecure|auth)|cargo_(registr|net|http)\w+|netrc)$/i;

const SECRET_NAME = /KEY|TOKEN|SECRET|PASSW|PASS\b|CREDENTIAL|AUTH(?!OR)|_PAT$|DSN|WEBHOOK/i;

/** The agent's variables that a sandboxed command may see: the harmless ones, and those `named`. */
export function inheritedEnvironment(named: readonly string[], withRegistries: boolean): Environment {
  const inherited = Object.entries(process.env).filter(
    ([name]) =>
      named.includes(name) || (HARMLESS.test(name) && !isSecretName(name)) || (withRegistries && REGISTRY.test(name)),
  );
  return Object.fromEntries(inherited.map(([name, value]) => [name, value ?? '']));
}

export function isSecretName(name: string): boolean {
  return SECRET_NAME.test(name);
}

/**
 * PATH without what would test the wrong tree: the user's checkout, their active virtualenv, and the packages of
 * whichever project's `npm run` started the agent.
 */
export function pathOutside(checkout: string, PATH = process.env.PATH ?? ''): string {
  const { VIRTUAL_ENV: virtualenv, npm_config_local_prefix: npmProject } = process.env;
  const isForeign = (folder: string): boolean =>
    !folder.startsWith('/') ||
    isWithin(folder, checkout) ||
    (!!virtualenv && isWithin(folder, virtualenv)) ||
    (!!npmProject && folder.endsWith('/node_modules/.bin') && isWithin(npmProject, dirname(dirname(folder))));
  return PATH.split(delimiter)
    .filter((folder) => !isForeign(folder))
    .join(delimiter);
}
