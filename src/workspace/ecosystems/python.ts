import { join, posix } from 'node:path';
import { shellQuote } from '../../system/text.ts';
import { type Ecosystem, nearest, pathsIn, sectionsOf, type Sources, type Toolchain } from './ecosystem.ts';

const MARKERS = ['pyproject.toml', 'setup.py', 'setup.cfg', 'requirements.txt', 'pytest.ini', 'tox.ini'];
const REQUIREMENTS =
  /^(requirements([-_.](dev|test|tests|testing))?|(dev|test)[-_]requirements|requirements\/(base|dev|test|tests|testing))\.txt$/;
const TEST_FILE = /(^|\/)(test[^/]*|[^/]*_test)\.py$/;
const DEV_GROUPS = ['dev', 'test', 'tests', 'testing'];

export const python: Ecosystem = {
  name: 'python',
  reads:
    /^(pyproject\.toml|setup\.(py|cfg)|(tox|mypy)\.ini|.*requirements.*\.txt|(base|dev|test|tests|testing)\.txt|test_?[^/]*\.py)$/,
  manifests:
    /(^|\/)(pyproject\.toml|setup\.(py|cfg)|[^/]*requirements[^/]*\.txt|requirements\/[^/]*\.txt|\.python-version)$/,
  lockfiles: /(^|\/)uv\.lock$/,
  installerConfig: /(^|\/)(uv\.toml|pip\.conf)$/,

  essence: (path, text) =>
    path.endsWith('pyproject.toml')
      ? sectionsOf(
          text,
          /^(project(\.(optional-dependencies|scripts|entry-points.*))?$|build-system|dependency-groups|tool\.(uv|poetry))/,
        ).replace(/^(version|description)\s*=.*$/gm, '')
      : text,

  detect(sources) {
    const own =
      nearest(sources, MARKERS) ??
      (pathsIn(sources, sources.folder).some((path) => /^(tests?\/)?test[^/]*\.py$/.test(path))
        ? sources.folder
        : undefined);
    if (own === undefined) return undefined;
    const text = (name: string): string => sources.text(posix.join(own, name));
    const paths = pathsIn(sources, own);
    const requirements = paths.filter((path) => REQUIREMENTS.test(path));
    const declared = [...requirements, 'pyproject.toml', 'setup.py', 'setup.cfg'].map(text).join('\n');
    const tools = findTools(sources, own, paths, declared);
    const uvRoot = nearest(sources, ['uv.lock'], own);
    const root = uvRoot ?? own;
    const installer = uvRoot === undefined ? withPip(text, requirements, tools) : withUv(text('pyproject.toml'));
    // Inside a virtualenv `python` is its own; outside, only `python3` is sure to exist.
    const run = (tool: string, module = tool): string | undefined =>
      tools.includes(tool) ? `python3 -m ${module}` : undefined;
    // A project often checks only some of its folders, and says which where it runs the tool.
    const asRun = (tool: string): string | undefined =>
      new RegExp(`^\\s+(${tool}(?: [\\w./][\\w./-]*| --strict)+)$`, 'm').exec(
        `${text('Makefile')}\n${text('tox.ini')}`,
      )?.[1];
    const hasMypyFiles = /^(files|packages|modules)\s*=/m.test(
      sectionsOf(['pyproject.toml', 'setup.cfg', 'mypy.ini'].map(text).join('\n'), /mypy$/),
    );
    return {
      root,
      ...installer,
      gates: {
        tsc: tools.includes('mypy')
          ? (asRun('mypy') ?? ['mypy', ...(hasMypyFiles ? [] : sourceFolders(paths))].join(' '))
          : undefined,
        test: (installer.install ? run('pytest') : tools.includes('pytest') ? 'pytest' : undefined) ?? unittest(paths),
        lint: tools.includes('ruff') ? (asRun('ruff check') ?? 'ruff check .') : undefined,
      },
      bin: [posix.join(root, '.venv/bin')],
      pythonPath: [own, ...(paths.some((path) => path.startsWith('src/')) ? [posix.join(own, 'src')] : [])],
      runtime: ['python3', ...(uvRoot === undefined ? [] : ['uv'])],
    };
  },

  environment: ({ packages, writable, isOnline }) => ({
    // Bytecode written beside a package would count as an edit to the install.
    PYTHONDONTWRITEBYTECODE: '1',
    PIP_CACHE_DIR: join(writable, 'pip'),
    PIP_DISABLE_PIP_VERSION_CHECK: '1',
    UV_CACHE_DIR: join(writable, 'uv'),
    UV_PYTHON_INSTALL_DIR: join(packages, 'python'),
    UV_LINK_MODE: 'copy',
    ...(isOnline ? { UV_COMPILE_BYTECODE: '1' } : { UV_NO_SYNC: '1' }),
  }),
};

type Installer = Pick<Toolchain, 'install' | 'fetch' | 'packages'>;

/** Only the tools that the project configures, or whose style its tests are written in. */
function findTools(sources: Sources, own: string, paths: string[], declared: string): string[] {
  const config = ['pyproject.toml', 'setup.cfg', 'tox.ini']
    .map((name) => sources.text(posix.join(own, name)))
    .join('\n');
  const isConfigured = (section: RegExp, ...files: string[]): boolean =>
    sectionsOf(config, section) !== '' || files.some((file) => paths.includes(file));
  const tests = paths.filter((path) => TEST_FILE.test(path));
  const needsPytest = tests.some((path) =>
    /^(import pytest|from pytest|(async )?def test)/m.test(sources.text(posix.join(own, path))),
  );
  const hasPytest =
    needsPytest ||
    /\bpytest\b/.test(declared) ||
    isConfigured(/^(tool[.:])?pytest/, 'pytest.ini', 'conftest.py', 'tests/conftest.py');
  return [
    ...(hasPytest && tests.length > 0 ? ['pytest'] : []),
    ...(isConfigured(/^(tool\.)?mypy/, 'mypy.ini', '.mypy.ini') ? ['mypy'] : []),
    ...(isConfigured(/^tool\.ruff/, 'ruff.toml', '.ruff.toml') ? ['ruff'] : []),
  ];
}

function withUv(pyproject: string): Installer {
  const extras = devGroups(pyproject, /^project\.optional-dependencies$/).map((extra) => ` --extra ${extra}`);
  const groups = devGroups(pyproject, /^dependency-groups$/).map((group) => ` --group ${group}`);
  const wanted = [...extras, ...groups].join('');
  // Building a source distribution runs its code, so a changed manifest gets wheels only.
  return {
    install: `uv sync --frozen${wanted}`,
    packages: { names: namesOf(listedIn(pyproject)), remove: 'uv pip uninstall' },
    fetch: `uv sync --no-build --no-install-workspace --inexact${wanted}`,
  };
}

/** A project that declares no dependencies gets no virtualenv, and is checked with the tools on PATH. */
function withPip(text: (name: string) => string, requirements: string[], tools: string[]): Installer {
  const pyproject = text('pyproject.toml');
  const extras = devGroups(pyproject, /^project\.optional-dependencies$/);
  const isPackage =
    extras.length > 0 ||
    /^dependencies\s*=\s*\[\s*["'#]|^\[tool\.poetry\.dependencies/m.test(pyproject) ||
    /install_requires\s*=\s*(?!\[\s*\])\S/.test(text('setup.py') + text('setup.cfg'));
  if (!isPackage && requirements.length === 0) return {};
  const files = requirements.map((file) => `-r ${shellQuote(file)}`);
  const itself = isPackage ? ['-e', shellQuote(extras.length > 0 ? `.[${extras.join(',')}]` : '.')] : [];
  const pip = (...args: string[]): string =>
    `python3 -m venv .venv && .venv/bin/python -m pip install ${[...args, ...tools].join(' ')}`;
  // pip would run the project's own build backend to learn its needs, so a changed manifest is read as text.
  const fromIndex = [...listedIn(pyproject), ...requirements.flatMap((file) => text(file).split('\n'))]
    .map((line) => line.replace(/\s(#|--hash).*|\\\s*$/g, '').trim())
    .filter((line) => /^[a-z\d][\w.[\],-]*\s*([<>=!~;(][^@/]*)?$/i.test(line) && !/\.(zip|tar|gz|tgz)\b/.test(line));
  return {
    install: pip(...files, ...itself),
    packages: { names: namesOf(fromIndex), remove: '.venv/bin/python -m pip uninstall --yes' },
    fetch: pip('--only-binary=:all:', 'pip', ...fromIndex.map(shellQuote)),
  };
}

/** The requirements in the project's dependencies and its development groups. */
function listedIn(pyproject: string): string[] {
  return [
    ...sectionsOf(pyproject, /^(project|project\.optional-dependencies|dependency-groups)$/).matchAll(
      /^([\w-]+)\s*=\s*\[((?:"[^"]*"|'[^']*'|[^\]"'])*)\]/gm,
    ),
  ]
    .filter(([, key = '']) => key === 'dependencies' || DEV_GROUPS.includes(key))
    .flatMap(([, , list = '']) =>
      [...list.replace(/\{[^}]*\}/g, '').matchAll(/"([^"]*)"|'([^']*)'/g)].map((match) => match[1] ?? match[2] ?? ''),
    );
}

function namesOf(requirements: string[]): string[] {
  return requirements.flatMap((requirement) => /^\w[\w.-]*/.exec(requirement)?.[0].toLowerCase() ?? []);
}

function sourceFolders(paths: string[]): string[] {
  if (paths.some((path) => /^src\/.*\.py$/.test(path))) return ['src'];
  const packages = paths.flatMap((path) => /^(?!tests?\/)(\w+)\/__init__\.py$/.exec(path)?.[1] ?? []);
  return packages.length > 0 ? packages : ['.'];
}

function devGroups(pyproject: string, heading: RegExp): string[] {
  const section = sectionsOf(pyproject, heading);
  return DEV_GROUPS.filter((group) => new RegExp(`^${group}\\s*=`, 'm').test(section));
}

function unittest(paths: string[]): string | undefined {
  const tests = paths.filter((path) => /(^|\/)test[^/]*\.py$/.test(path));
  if (tests.length === 0) return undefined;
  // Discovery does not enter a folder that is not a package, and would report success on no tests.
  const loose = ['tests', 'test'].find(
    (folder) => tests.some((path) => path.startsWith(`${folder}/`)) && !paths.includes(`${folder}/__init__.py`),
  );
  return `python3 -m unittest discover${loose ? ` -s ${loose}` : ''}`;
}
