import { dirname, join } from 'node:path';
import type { Environment } from '../../sandbox/environment.ts';
import { inConfig, inData, inHome, userFolder } from '../../sandbox/user-folders.ts';
import { harmlessLines, harmlessToml, settingsFilesAt } from '../../sandbox/user-settings.ts';
import { isWithin } from '../../system/files.ts';
import type { ToolEnvironment } from '../ecosystem.ts';

export const environment: ToolEnvironment = {
  harmless: /^(NODE_OPTIONS|(NVM|FNM|VOLTA)_\w+|PNPM_HOME|BUN_INSTALL|PLAYWRIGHT_BROWSERS_PATH)$/,
  registries:
    /^(npm_config_(registry|userconfig|cafile|@.*|\/\/.*)|(yarn|corepack)_npm_\w+|yarn_registry|bun_config_\w+)$/i,

  variables: ({ packages, writable, isInstalling, programs }) => ({
    npm_config_cache: join(writable, 'npm'),
    // npm's own update check is a request that the sandbox blocks, which fails the whole command.
    npm_config_update_notifier: 'false',
    npm_config_audit: 'false',
    npm_config_fund: 'false',
    npm_config_logs_max: '0',

    PNPM_HOME: join(packages, 'pnpm'),
    pnpm_config_verify_deps_before_run: 'false',
    YARN_GLOBAL_FOLDER: join(packages, 'yarn'),
    YARN_ENABLE_TELEMETRY: '0',
    BUN_INSTALL_CACHE_DIR: join(writable, 'bun'),
    COREPACK_HOME: join(packages, 'corepack'),
    COREPACK_ENABLE_DOWNLOAD_PROMPT: '0',
    COREPACK_ENABLE_AUTO_PIN: '0',
    CYPRESS_CACHE_FOLDER: join(packages, 'cypress'),
    PUPPETEER_CACHE_DIR: join(packages, 'puppeteer'),
    PLAYWRIGHT_BROWSERS_PATH: playwrightBrowsers(),
    HUSKY: '0',
    ...(isInstalling && pnpmStore(packages, programs)),
  }),

  toolFolders: () => [
    userFolder('NVM_DIR', '.nvm'),
    userFolder('VOLTA_HOME', '.volta'),
    inData('fnm'),
    ...['.fnm', '.nvmrc', '.node-version'].map(inHome),
    playwrightBrowsers(),
  ],

  // `npm run` puts its project's packages on the PATH of an agent that it starts.
  isProjectBin(folder) {
    const project = process.env.npm_config_local_prefix;
    return !!project && folder.endsWith('/node_modules/.bin') && isWithin(project, dirname(dirname(folder)));
  },

  settingsFiles: () => [
    ...settingsFilesAt(
      harmlessLines,
      inHome('.npmrc'),
      process.env.npm_config_userconfig,
      process.env.NPM_CONFIG_USERCONFIG,
    ),
    ...settingsFilesAt(harmlessLines, inHome('.yarnrc'), inHome('.yarnrc.yml')),
    ...settingsFilesAt(
      harmlessLines,
      inConfig('pnpm/rc'),
      inConfig('pnpm/config.yaml'),
      inHome('Library/Preferences/pnpm/rc'),
    ),
    ...settingsFilesAt(harmlessToml, inHome('.bunfig.toml'), inConfig('.bunfig.toml')),
  ],
};

/** A hard link into pnpm's store would let one workspace poison the rest. */
function pnpmStore(packages: string, programs: string[]): Environment {
  // Up to version 10, pnpm reads npm's variables. npm itself warns of those that it does not know, and means to refuse them.
  const isNpmAlone = programs.includes('npm') && !programs.includes('pnpm');
  return Object.fromEntries(
    (isNpmAlone ? ['pnpm'] : ['npm', 'pnpm']).flatMap((prefix) => [
      [`${prefix}_config_store_dir`, join(packages, 'pnpm', 'store')],
      [`${prefix}_config_package_import_method`, 'clone-or-copy'],
    ]),
  );
}

function playwrightBrowsers(): string {
  const caches = process.platform === 'darwin' ? inHome('Library/Caches') : userFolder('XDG_CACHE_HOME', '.cache');
  return process.env.PLAYWRIGHT_BROWSERS_PATH ?? join(caches, 'ms-playwright');
}
