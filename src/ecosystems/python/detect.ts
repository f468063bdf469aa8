import { posix } from 'node:path';
import type { Detection } from '../ecosystem.ts';
import { installedLockers } from '../pins/installations.ts';
import { readPins } from '../pins/read.ts';
import { readToml, sectionsOfIni } from '../settings-files.ts';
import { nearest, pathsIn } from '../sources.ts';
import { type Needs, withPip, withPoetry, withUv } from './installers.ts';
import { hasOwnSources } from './requirements.ts';

const MARKERS = ['pyproject.toml', 'setup.py', 'setup.cfg', 'requirements.txt', 'pytest.ini', 'tox.ini'];
const REQUIREMENTS =
  /^(requirements([-_.](dev|test|tests|testing))?|(dev|test)[-_]requirements|requirements\/(base|local|dev|test|tests|testing))\.txt$/;
/**
 * An editable install puts the project on the virtualenv's path, where even `python -I` finds a `sitecustomize`. A name
 * without an extension may be a link to a package.
 */
const IMPORTABLE = /(^|\/)(?!setup\.py$)([^/.]+|[^/]+\.(py[cdw]?|so))$/;
const TEST_FILE = /(^|\/)(test[^/]*|[^/]*_test)\.py$/;

export const detection: Detection = {
  reads:
    /^(pyproject\.toml|(uv|poetry)\.lock|\.pre-commit-config\.yaml|setup\.(py|cfg)|(tox|mypy)\.ini|.*requirements.*\.txt|(base|common|main|prod|production|local|dev|test|tests|testing)\.txt|test_?[^/]*\.py)$/,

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
    const tools = findTools(text, paths, requirements);
    const uvRoot = nearest(sources, ['uv.lock'], own);
    const lockfile = uvRoot === undefined ? 'poetry.lock' : posix.join(posix.relative(own, uvRoot), 'uv.lock');
    const needs: Needs = {
      pyproject: readToml(text('pyproject.toml')),
      text,
      requirementFiles: requirements,
      tools,
      lock: text(lockfile) ? { path: lockfile, text: text(lockfile) } : undefined,
      isPinned: readPins(sources).some(({ tool }) => tool === 'python'),
    };
    const locker = uvRoot === undefined ? needs.lock && 'poetry' : 'uv';
    const isNeeded = hasOwnSources(readToml(sources.text(posix.join(uvRoot ?? own, 'pyproject.toml'))));
    const program = isNeeded ? locker : installedLockers().find((tool) => tool === locker);
    const root = program === 'uv' ? (uvRoot ?? own) : own;
    const installer =
      program === 'uv' ? withUv(needs, posix.relative(root, own)) : program ? withPoetry(needs) : withPip(needs);
    const pytest = installer.install ? 'python3 -m pytest' : 'pytest';
    return {
      root,
      ...installer,
      ...(installer.fetch && { loads: IMPORTABLE }),
      gates: {
        typecheck: tools.includes('mypy') ? (asProjectRuns('mypy', text) ?? mypy(text, paths)) : undefined,
        test: tools.includes('pytest') ? pytest : unittest(paths),
        lint: tools.includes('ruff') ? (asProjectRuns('ruff check', text) ?? 'ruff check .') : undefined,
      },
      bin: [posix.join(root, '.venv/bin')],
      searchPaths: {
        PYTHONPATH: [own, ...(paths.some((path) => path.startsWith('src/')) ? [posix.join(own, 'src')] : [])],
      },
      runtime: ['python3', ...(program ? [program] : [])],
    };
  },
};

/** Only the tools that the project configures, or whose style its tests are written in. */
function findTools(text: (name: string) => string, paths: string[], requirements: string[]): string[] {
  const pyproject = readToml(text('pyproject.toml'));
  const ini = `${text('setup.cfg')}\n${text('tox.ini')}`;
  const isConfigured = (tool: string, ...files: string[]): boolean =>
    pyproject(`tool.${tool}`) !== undefined ||
    sectionsOfIni(ini, new RegExp(`^(tool:)?${tool}`)) !== '' ||
    files.some((file) => paths.includes(file));
  const tests = paths.filter((path) => TEST_FILE.test(path));
  // Pytest cannot run Django's tests until it is configured to, so there it is not enough to be installed.
  const declarations = paths.includes('manage.py') ? [] : [...requirements, 'pyproject.toml', 'setup.py', 'setup.cfg'];
  const hasPytest =
    tests.some((path) => /^(import pytest|from pytest|(async )?def test)/m.test(text(path))) ||
    declarations.some((file) => /\bpytest\b/.test(text(file))) ||
    isConfigured('pytest', 'pytest.ini', 'conftest.py', 'tests/conftest.py');
  return [
    ...(hasPytest && tests.length > 0 ? ['pytest'] : []),
    ...(isConfigured('mypy', 'mypy.ini', '.mypy.ini') ? ['mypy'] : []),
    ...(isConfigured('ruff', 'ruff.toml', '.ruff.toml') ? ['ruff'] : []),
  ];
}

/** A project often checks only some of its folders, and says which where it runs the tool. */
function asProjectRuns(tool: string, text: (name: string) => string): string | undefined {
  const call = new RegExp(`^\\s+(${tool}(?: [\\w./][\\w./-]*| --strict)+)$`, 'm');
  return call.exec(`${text('Makefile')}\n${text('tox.ini')}`)?.[1];
}

function mypy(text: (name: string) => string, paths: string[]): string {
  const pyproject = readToml(text('pyproject.toml'));
  const ini = sectionsOfIni(`${text('setup.cfg')}\n${text('mypy.ini')}`, /^mypy$/);
  const knowsItsFiles = ['files', 'packages', 'modules'].some(
    (key) => pyproject(`tool.mypy.${key}`) ?? new RegExp(`^${key}\\s*=`, 'm').test(ini),
  );
  return ['mypy', ...(knowsItsFiles ? [] : sourceFolders(paths))].join(' ');
}

function sourceFolders(paths: string[]): string[] {
  if (paths.some((path) => /^src\/.*\.py$/.test(path))) return ['src'];
  const packages = paths.flatMap((path) => /^(?!tests?\/)(\w+)\/__init__\.py$/.exec(path)?.[1] ?? []);
  return packages.length > 0 ? packages : ['.'];
}

function unittest(paths: string[]): string | undefined {
  const tests = paths.filter((path) => /(^|\/)test[^/]*\.py$/.test(path));
  if (tests.length === 0) return undefined;
  // Django's tests need its settings and a database of their own, which only its runner gives them.
  if (paths.includes('manage.py')) return 'python3 manage.py test';
  // Discovery does not enter a folder that is not a package, and would report success on no tests.
  const loose = ['tests', 'test'].find(
    (folder) => tests.some((path) => path.startsWith(`${folder}/`)) && !paths.includes(`${folder}/__init__.py`),
  );
  return `python3 -m unittest discover${loose ? ` -s ${loose}` : ''}`;
}
