import type { Install } from '../ecosystem.ts';
import { entriesOf, partOfToml, readToml } from '../settings-files.ts';
import { listedInSetup } from './installers.ts';

/** The parts of pyproject.toml that an install depends on. */
const INSTALL_SETTINGS = [
  'build-system',
  'dependency-groups',
  'tool.uv',
  ...['name', 'requires-python', 'dynamic', 'dependencies', 'optional-dependencies', 'scripts', 'entry-points'].map(
    (key) => `project.${key}`,
  ),
  ...['dependencies', 'dev-dependencies', 'group', 'extras', 'source', 'scripts', 'package-mode'].map(
    (key) => `tool.poetry.${key}`,
  ),
];

export const install: Install = {
  manifests: /(^|\/)(pyproject\.toml|setup\.(py|cfg)|[^/]*requirements[^/]*\.txt|requirements\/[^/]*\.txt)$/,
  lockfiles: /(^|\/)(uv|poetry)\.lock$/,
  installerConfig: /(^|\/)((uv|poetry)\.toml|pip\.conf)$/,
  packages: /(^|\/)(\.?venv|[^/]+\.egg-info)$/,
  neverCommitted: /(^|\/)\.venv\//,
  unreachable:
    /Failed to establish a new connection|All attempts to connect to \S+ failed|error sending request for url/i,
  dependencies: (path, text) =>
    requirementsIn(path, text)
      .flatMap((line) => /^\s*([a-z\d][\w.-]*(?:\+\w+:\S+)?)/i.exec(line)?.[1]?.replace(/\/\/[^/]*@/, '//') ?? [])
      .map((name) => name.toLowerCase().replaceAll('_', '-')),
  essence: (path, text) => (path.endsWith('pyproject.toml') ? partOfToml(text, INSTALL_SETTINGS) : text),
};

function requirementsIn(path: string, text: string): string[] {
  if (path.endsWith('pyproject.toml')) return requirementsInProject(text);
  if (/setup\.(py|cfg)$/.test(path)) return listedInSetup((name) => (path.endsWith(name) ? text : ''));
  // A compiled file, which says "# via" for each package, lists indirect dependencies too.
  return path.endsWith('.txt') && !text.includes('# via') ? text.split('\n') : [];
}

function requirementsInProject(text: string): string[] {
  const read = readToml(text);
  const valuesOf = (name: string): unknown[] => entriesOf(read(name)).map(([, value]) => value);
  const lists = [
    ...['project.dependencies', 'build-system.requires', 'tool.uv.dev-dependencies'].map(read),
    ...['project.optional-dependencies', 'dependency-groups'].flatMap(valuesOf),
  ];
  const groups = entriesOf(read('tool.poetry.group')).map(([name]) => `group.${name}.dependencies`);
  const poetry = ['dependencies', 'dev-dependencies', ...groups].flatMap((name) =>
    entriesOf(read(`tool.poetry.${name}`)),
  );
  return [
    ...lists.flat().filter((item) => typeof item === 'string'),
    ...poetry.map(([name]) => name).filter((name) => name !== 'python'),
  ];
}
