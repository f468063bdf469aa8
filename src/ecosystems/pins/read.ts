import { posix } from 'node:path';
import { isObject } from '../../protocol/reading/lenient.ts';
import type { Environment } from '../../sandbox/environment.ts';
import { oneLine } from '../../system/text.ts';
import { readManifest, textsOf } from '../node/manifest.ts';
import { hasOwnSources } from '../python/requirements.ts';
import { entriesOf, readToml } from '../settings-files.ts';
import { ancestors, type Sources } from '../sources.ts';
import { LOCKERS } from './installations.ts';
import { rangeOfPython, rangeOfVersion } from './ranges.ts';

/** What one file asks of one tool's version. */
export interface Pin {
  tool: string;
  file: string;
  /** The version as the file gives it; empty if any will do. */
  written: string;
  /** The same as a semver range. Null for a name, such as "nightly" or "pypy3.10". */
  range: string | null;
  /** It is the `packageManager` field. */
  isPackageManager?: boolean;
  /** A sentence on what happens without the tool. */
  instead?: string;
  /** Variables that stop an installer from refusing to work when the pin is not met. */
  waiver?: Environment;
}

type Text = (name: string) => string;
type Found = Omit<Pin, 'range'> & Partial<Pin>;

const MISE_FILES = [
  '.mise.toml',
  'mise.toml',
  'mise/config.toml',
  '.mise/config.toml',
  '.config/mise.toml',
  '.config/mise/config.toml',
];
const VERSION_FILES = {
  '.nvmrc': 'node',
  '.node-version': 'node',
  '.bun-version': 'bun',
  '.python-version': 'python',
  '.go-version': 'go',
};
const ALIASES = new Map([
  ['nodejs', 'node'],
  ['golang', 'go'],
]);

/** pnpm would download the pinned version of itself, or refuse to run. Up to version 10 it reads npm's variables. */
const KEEP_PNPM = {
  // In capitals, because pnpm empties the lower-case ones for a script, which may run pnpm again.
  NPM_CONFIG_MANAGE_PACKAGE_MANAGER_VERSIONS: 'false',
  NPM_CONFIG_PACKAGE_MANAGER_STRICT: 'false',
  pnpm_config_pm_on_fail: 'ignore',
};

/** The names of the files that only pins are read from. The ecosystems read the manifests anyway. */
export const PIN_FILES =
  /^(\.nvmrc|\.(node|bun|python|go)-version|\.tool-versions|(\.?mise|config)\.toml|rust-toolchain(\.toml)?)$/;

/** A commit's pins, the weightiest first: each tool's nearest version file, and then the limits in the manifests. */
export function readPins(sources: Sources): Pin[] {
  const inFolders = (read: typeof readLimits): Pin[] =>
    ancestors(sources.folder).flatMap((folder) =>
      read(
        (name) => sources.text(posix.join(folder, name)),
        (name) => sources.has(posix.join(folder, name)),
      ).map((found) => ({
        range: rangeOfVersion(found.tool, found.written),
        ...found,
        written: oneLine(found.written, 60),
        file: posix.join(folder, found.file),
      })),
    );
  // A JDK's name includes its vendor, and it is chosen through JAVA_HOME.
  const versions = inFolders(readVersions).filter(({ tool, written }) => written && tool !== 'java');
  return [
    ...versions.filter((pin) => pin === versions.find(({ tool }) => tool === pin.tool)),
    ...inFolders(readLimits),
  ];
}

function readVersions(text: Text): Found[] {
  const manifest = readManifest(text('package.json'));
  const [, manager, version = ''] = /^(\w+)@(\d[^+]*)/.exec(textsOf(manifest).packageManager ?? '') ?? [];
  const waiver = manager === 'pnpm' ? KEEP_PNPM : {};
  const rust = ['rust-toolchain', 'rust-toolchain.toml'].map((file) => {
    const channel = readToml(text(file))('toolchain.channel') ?? /^\s*([\w.-]+)\s*$/.exec(text(file))?.[1];
    return { tool: 'rust', file, written: versionIn(channel) };
  });
  return [
    ...(manager ? [{ tool: manager, file: 'package.json', written: version, isPackageManager: true, waiver }] : []),
    ...rust,
    ...MISE_FILES.flatMap((file) =>
      entriesOf(readToml(text(file))('tools')).map(([tool, value]) => ({ tool, file, written: versionIn(value) })),
    ),
    ...wordsByLine(text('.tool-versions')).map(([tool = '', written = '']) => ({
      tool,
      file: '.tool-versions',
      written,
    })),
    ...Object.entries(VERSION_FILES).map(([file, tool]) => ({
      tool,
      file,
      written: wordsByLine(text(file))[0]?.[0] ?? '',
    })),
    ...Object.entries(textsOf(manifest.volta))
      .filter(([tool]) => tool !== 'extends')
      .map(([tool, written]) => ({ tool, file: 'package.json', written })),
  ].map((found) => ({ ...found, tool: ALIASES.get(found.tool) ?? oneLine(found.tool.replace(/^core:/, ''), 80) }));
}

function readLimits(text: Text, has: (name: string) => boolean): Found[] {
  const manifest = readManifest(text('package.json'));
  // Later Yarns do not check engines, and refuse a variable that they do not know.
  const isYarn1 =
    has('yarn.lock') && !has('.yarnrc.yml') && !/^yarn@(?!1\.)/.test(textsOf(manifest).packageManager ?? '');
  const waiver = { npm_config_engine_strict: 'false', ...(isYarn1 && { YARN_IGNORE_ENGINES: 'true' }) };
  const engines = Object.entries(textsOf(manifest.engines))
    .filter(([tool]) => /^(node|npm|pnpm|yarn|bun)$/.test(tool))
    .map(([tool, written]) => ({ tool, file: 'package.json', written, waiver }))
    // Words in place of a version, as in "npm": "please-use-pnpm", are there to turn that tool away.
    .filter(({ tool, written }) => rangeOfVersion(tool, written) !== null);
  const pyproject = readToml(text('pyproject.toml'));
  const python = versionIn(pyproject('project.requires-python') ?? pyproject('tool.poetry.dependencies.python'));
  const instead = hasOwnSources(pyproject)
    ? undefined
    : 'pip installs the locked versions, and cannot update the lockfile.';
  const go = /^go\s+(\d[\d.]*\d)/m.exec(text('go.mod'))?.[1];
  return [
    ...engines,
    ...(python ? [{ tool: 'python', file: 'pyproject.toml', written: python, range: rangeOfPython(python) }] : []),
    ...(go ? [{ tool: 'go', file: 'go.mod', written: `>=${go}` }] : []),
    ...LOCKERS.flatMap((tool) => (has(`${tool}.lock`) ? { tool, file: `${tool}.lock`, written: '', instead } : [])),
  ];
}

/** mise takes a version, a table with one, or a list whose first is the default. */
function versionIn(value: unknown): string {
  if (Array.isArray(value)) return versionIn(value[0]);
  if (isObject(value)) return versionIn(value.version);
  return typeof value === 'string' || typeof value === 'number' ? String(value) : '';
}

function wordsByLine(text: string): string[][] {
  return text
    .split('\n')
    .map((line) => line.replace(/#.*/, '').trim())
    .filter(Boolean)
    .map((line) => line.split(/\s+/));
}
