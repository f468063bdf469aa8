import type { Install } from '../ecosystem.ts';
import { DEPENDENCY_FIELDS, LIFECYCLE_SCRIPTS, readManifest, textsOf } from './manifest.ts';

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

export const install: Install = {
  manifests: /(^|\/)(package\.json|pnpm-workspace\.yaml|patches\/.*\.patch)$/,
  lockfiles: /(^|\/)(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|yarn\.lock|bun\.lockb?)$/,
  installerConfig:
    /(^|\/)(\.npmrc|\.yarnrc(\.yml)?|\.yarn\/(plugins|releases)\/.*|\.?pnpmfile\.[cm]?js|bunfig\.toml|\.corepack\.env)$/,
  configFolder: '.yarn',
  packages: /(^|\/)(node_modules|\.pnp\.[\w.]+|\.yarn(\/.*)?)$/,
  neverCommitted: /(^|\/)node_modules\//,
  toolCaches: [
    '.cache',
    '.vite',
    '.vite-temp',
    '.vitest',
    '.vitest-cache',
    '.tmp',
    '.astro',
    '.pnpm-task-run-state-v1',
  ],
  scriptFailed:
    /^npm (error|ERR!) path .*node_modules|node_modules\S* (pre|post)?install: Failed|^error .*node_modules.*: Command failed|couldn't be built|install script from /m,
  unreachable: /ENOTFOUND|EAI_AGAIN|ETIMEDOUT|ECONNRE(FUSED|SET)|\bE5\d\d\b/i,

  dependencies(_path, text) {
    const manifest = readManifest(text);
    return DEPENDENCY_FIELDS.flatMap((field) => Object.entries(textsOf(manifest[field])))
      .filter(([, version]) => !/^(workspace|file|link):/.test(version))
      .map(([name]) => name);
  },

  essence(path, text) {
    if (!path.endsWith('package.json')) return text;
    const manifest = readManifest(text);
    return JSON.stringify([
      INSTALL_FIELDS.map((field) => manifest[field]),
      LIFECYCLE_SCRIPTS.map((name) => textsOf(manifest.scripts)[name]),
    ]);
  },
};
