import type { Install } from '../ecosystem.ts';
import { entriesOf, partOfToml, readToml } from '../settings-files.ts';

/** The parts of pyproject.toml that an install depends on. */
const INSTALL_SETTINGS = [
  'build-system',
  'dependency-groups',
  'tool.uv',
  ...['name', 'requires-python', 'dynamic', 'dependencies', 'optional-dependencies', 'scripts', 'entry-points'].map(
    (key) => `project.${key}`,
  ),
  ...['dependencies', 'dev-dependencies', 'group', 'extras', 'source', 'scripts'].map((key) => `tool.poetry.${key}`),
];

export const install: Install = {
  manifests:
    /(^|\/)(pyproject\.toml|setup\.(py|cfg)|[^/]*requirements[^/]*\.txt|requirements\/[^/]*\.txt|\.python-version)$/,
  lockfiles: /(^|\/)uv\.lock$/,
  installerConfig: /(^|\/)(uv\.toml|pip\.conf)$/,
  packages: /(^|\/)(\.?venv|[^/]+\.egg-info)$/,
  neverCommitted: /(^|\/)\.venv\//,
  unreachable: /Failed to establish a new connection/i,
  dependencies: (path, text) =>
    requirementsIn(path, text)
      .flatMap((line) => /^\s*([a-z\d][\w.-]*(?:\+\w+:\S+)?)/i.exec(line)?.[1]?.replace(/\/\/[^/]*@/, '//') ?? [])
      .map((name) => name.toLowerCase().replaceAll('_', '-')),
  essence: (path, text) => (path.endsWith('pyproject.toml') ? partOfToml(text, INSTALL_SETTINGS) : text),
};

function requirementsIn(path: string, text: string): string[] {
  if (path.endsWith('pyproject.toml')) return requirementsInProject(text);
  if (path.endsWith('setup.py')) {
    const list = /install_requires\s*=\s*\[((?:"[^"]*"|'[^']*'|[^\]"'])*)\]/.exec(text)?.[1] ?? '';
    return [...list.matchAll(/(["'])(.*?)\1/g)].map(([, , requirement = '']) => requirement);
  }
  if (path.endsWith('setup.cfg')) return /^install_requires *=(.*(?:\n[ \t].*)*)/m.exec(text)?.[1]?.split('\n') ?? [];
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
