import { join, posix } from 'node:path';
import type { Environment } from '../../sandbox/environment.ts';
import { ancestors, type Ecosystem, nearest, pathsIn, type Sources } from '../ecosystem.ts';
import { detectGates } from './gates.ts';
import { chooseManager, LOCKFILES } from './managers.ts';
import { DEPENDENCY_FIELDS, LIFECYCLE_SCRIPTS, type Manifest, readManifest, textsOf } from './manifest.ts';

const INSTALL_FIELDS = [
  ...DEPENDENCY_FIELDS,
  'name',
  'bin',
  'overrides',
  'resolutions',
  'workspaces',
  'pnpm',
  'allowScripts',
  'trustedDependencies',
];

export const node: Ecosystem = {
  name: 'node',
  reads: /^(package|tsconfig)\.json$/,
  manifests: /(^|\/)(package\.json|pnpm-workspace\.yaml|patches\/.*\.patch)$/,
  lockfiles: /(^|\/)(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|yarn\.lock|bun\.lockb?)$/,
  installerConfig:
    /(^|\/)(\.npmrc|\.yarnrc(\.yml)?|\.yarn\/(plugins|releases)\/.*|\.?pnpmfile\.[cm]?js|bunfig\.toml|\.corepack\.env)$/,

  essence(path, text) {
    if (!path.endsWith('package.json')) return text;
    const manifest = readManifest(text);
    return JSON.stringify([
      INSTALL_FIELDS.map((field) => manifest[field]),
      LIFECYCLE_SCRIPTS.map((name) => textsOf(manifest.scripts)[name]),
    ]);
  },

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

  environment: ({ packages, writable, isInstalling, programs }) => ({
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
    HUSKY: '0',
    ...(isInstalling && pnpmStore(packages, programs)),
  }),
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

function findMembers(sources: Sources, root: string): string[] {
  return pathsIn(sources, root)
    .filter((path) => path.endsWith('/package.json') && !/(^|\/)(_*fixtures?_*|_*tests?_*|node_modules)\//.test(path))
    .map((path) => posix.join(root, posix.dirname(path)));
}
