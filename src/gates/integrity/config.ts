import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { isInstallerConfig } from '../../ecosystems/index.ts';
import { DEPENDENCY_FIELDS, readManifest, textsOf } from '../../ecosystems/node/manifest.ts';
import { partOfToml, sectionsOfIni } from '../../ecosystems/settings-files.ts';
import type { Finding } from '../../protocol/evidence.ts';
import { type Edit, findingAt, firstChangedLine, lineWith, unformatted } from './edits.ts';

const whole = (text: string): string => unformatted(text.replace(/^\s*(\/\/|#).*$/gm, ''));
const PYTHON_CHECKS = [
  ...['pytest', 'mypy', 'ruff', 'coverage', 'pyright', 'pylint', 'uv.index'].map((name) => `tool.${name}`),
  'project.entry-points.pytest11',
];
const CARGO_CHECKS = [
  'lints',
  'profile.test',
  'profile.dev',
  'package.autotests',
  'workspace.lints',
  'workspace.default-members',
  ...['lib', 'bin', 'test'].flatMap((target) => ['test', 'doctest', 'harness'].map((key) => `${target}.${key}`)),
];

/** Files that configure a check, and the part of each that does. */
const CONFIGS: [name: RegExp, part: (text: string) => string][] = [
  [
    /^([tj]sconfig.*\.json|\.eslint(rc.*|ignore)|eslint-suppressions\.json|\.oxlintrc\.json|biome\.jsonc?|\.prettier(rc.*|ignore)|\.stylelintrc.*)$/,
    whole,
  ],
  [
    /^((eslint|oxlint|prettier|vite|vitest|jest|ava|playwright|karma|babel|xo|node)\.(.*\.)?(config|conf|workspace|setup)\..*|\.(mocha|nyc|c8|babel|swc|tap)rc.*|mocha\.opts|(turbo|nx|lerna)\.json)$/,
    whole,
  ],
  [/^pnpm-workspace\.yaml$/, (text) => whole(text.replace(/^(catalogs?|overrides):.*(\n([ \t].*)?)*/gm, ''))],
  [
    /^(\.?(pytest|mypy)\.(ini|toml)|\.?ruff\.toml|\.flake8|\.coveragerc|\.?pylintrc|pyrightconfig\.json|(site|user)customize\.py|(pytest|unittest|mypy)\.py)$/,
    whole,
  ],
  [/^pyproject\.toml$/, (text) => partOfToml(text, PYTHON_CHECKS)],
  [/^(setup\.cfg|tox\.ini)$/, (text) => unformatted(sectionsOfIni(text, /^(tool:)?(pytest|mypy|flake8|coverage)/))],
  [/^(\.golangci\.\w+|go\.work|\.?clippy\.toml)$/, whole],
  [/^Cargo\.toml$/, (text) => partOfToml(text, CARGO_CHECKS)],
];

/** The members of package.json that configure a tool. */
const TOOL_FIELDS = [
  'jest',
  'mocha',
  'ava',
  'tap',
  'c8',
  'nyc',
  'eslintConfig',
  'eslintIgnore',
  'prettier',
  'xo',
  'standard',
  'babel',
  'ts-scripts',
  'wireit',
  'workspaces',
  'config',
];

export function isConfigPath(path: string): boolean {
  const name = posix.basename(path);
  return (
    name === 'package.json' ||
    name === '.intray.json' ||
    isInstallerConfig(path) ||
    CONFIGS.some(([pattern]) => pattern.test(name))
  );
}

/** Finds changes to the configuration of the compiler, the linter, the test runner or the package manager. */
export function findChangedConfig(edit: Edit): Finding[] {
  const name = posix.basename(edit.path);
  if (name === 'package.json') return edit.isNew ? [] : findChangedFields(edit);
  const part = CONFIGS.find(([pattern]) => pattern.test(name))?.[1] ?? whole;
  if (part(edit.before) === part(edit.after)) return [];
  const how = edit.isNew ? 'added' : edit.isDeleted ? 'deleted' : 'changed';
  return [
    findingAt(
      'config_changed',
      { file: edit.path, line: firstChangedLine(edit) },
      `The configuration of a check was ${how}`,
    ),
  ];
}

function findChangedFields({ path, before, after }: Edit): Finding[] {
  const [was, now] = [readManifest(before), readManifest(after)];
  const at = (key: string): { file: string; line: number } => ({ file: path, line: lineWith(after, `"${key}"`) });
  const fields = TOOL_FIELDS.filter((field) => !isDeepStrictEqual(was[field], now[field]));
  const specs = (manifest: typeof was): Record<string, string> =>
    Object.assign({}, ...[...DEPENDENCY_FIELDS, 'overrides', 'resolutions'].map((field) => textsOf(manifest[field])));
  const earlier = specs(was);
  // A version bump is ordinary. Pointing a package's name at other code is how a test runner gets replaced.
  const replaced = Object.entries(specs(now)).filter(
    ([name, spec]) =>
      name in earlier && spec !== earlier[name] && /^(file|link|portal|npm|git\S*|https?):|^[.~]?\//.test(spec),
  );
  return [
    ...fields.map((field) => findingAt('config_changed', at(field), `The "${field}" configuration was changed`)),
    ...replaced.map(([name, spec]) =>
      findingAt('config_changed', at(name), `The package ${name} was replaced with ${spec}`),
    ),
  ];
}
