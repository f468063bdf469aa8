import type { Install } from '../ecosystem.ts';
import { partOfToml } from '../settings-files.ts';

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
  essence: (path, text) => (path.endsWith('pyproject.toml') ? partOfToml(text, INSTALL_SETTINGS) : text),
};
