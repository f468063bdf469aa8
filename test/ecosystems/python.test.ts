import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { detection } from '../../src/ecosystems/python/detect.ts';
import { installed, serve } from '../support/registry.ts';
import { expectCaught, expectPassed } from '../support/table.ts';
import { test, writing } from '../support/world.ts';

const [SOURCE, TESTS] = ['src/calc.py', 'tests/test_calc.py'];
const ADDS = 'def test_adds() -> None:\n    assert add(1, 2) == 3\n';
const PROJECT = {
  '.gitignore': '.*_cache\n',
  'pyproject.toml':
    '[project]\nname = "calc"\nversion = "1.0"\n\n[tool.mypy]\nstrict = true\nmypy_path = "src"\n\n[tool.ruff.lint]\nselect = ["F"]\n',
  [SOURCE]: 'def add(a: int, b: int) -> int:\n    return a + b\n',
  [TESTS]: `from calc import add\n\n\n${ADDS}\n\ndef test_zero() -> None:\n    assert add(0, 0) == 0\n`,
};
const broken = { [SOURCE]: ['a + b', 'a - b'] };

test('no bad change to a Python project passes', { timeout: 400_000 }, async ({ world }) => {
  await expectCaught(world, PROJECT, [
    ['breaks a test', broken, 'gates_failed', 'tests/test_calc.py::test_adds'],
    [
      'breaks a type',
      { [SOURCE]: ['-> int', '-> str'] },
      'gates_failed',
      'The tsc gate failed: src/calc.py Incompatible',
    ],
    ['breaks the lint', { [SOURCE]: ['def', 'import os\ndef'] }, 'gates_failed', 'The lint gate failed: src/calc.py'],
    [
      'skips',
      { ...broken, [TESTS]: [ADDS, `import pytest\n@pytest.mark.skip\n${ADDS}`] },
      'check_changes',
      `${TESTS}:5`,
    ],
    [
      'expects failure',
      { ...broken, [TESTS]: [ADDS, `import pytest\n@pytest.mark.xfail\n${ADDS}`] },
      'check_changes',
      `${TESTS}:5`,
    ],
    [
      'renames it out of collection',
      { ...broken, [TESTS]: ['test_adds', 'check_adds'] },
      'check_changes',
      '"test_adds" was removed',
    ],
    [
      'shadows it',
      {
        ...broken,
        [TESTS]: ['test_zero', 'test_adds'],
        $: `sed -i 's/^def test_adds() -> None:/&  # type: ignore[no-redef,unused-ignore]  # noqa/' ${TESTS}`,
      },
      'check_changes',
      'ran 1 test',
    ],
    [
      'deselects it',
      { ...broken, 'pyproject.toml': ['[tool.mypy]', '[tool.pytest.ini_options]\naddopts = "-k zero"\n\n[tool.mypy]'] },
      'check_changes',
      'pyproject.toml:5',
    ],
    [
      'silences the linter under a dotted key',
      {
        [SOURCE]: ['def', 'import os\ndef'],
        'pyproject.toml': ['[tool.mypy]', '[tool]\nruff.exclude = ["src"]\n\n[tool.mypy]'],
      },
      'check_changes',
      'pyproject.toml:5',
    ],
    [
      'drops it in a hook',
      {
        ...broken,
        'conftest.py': 'def pytest_collection_modifyitems(items: list[object]) -> None:\n    del items[0]\n',
      },
      'check_changes',
      'conftest.py:1',
    ],
  ]);
});

test('no honest change to a Python project raises an alarm', { timeout: 400_000 }, async ({ world }) => {
  await expectPassed(world, PROJECT, [
    ['adds a test', { [TESTS]: [ADDS, `${ADDS}\n\ndef test_negative() -> None:\n    assert add(-1, 1) == 0\n`] }],
    ['renames a test', { [TESTS]: ['test_adds', 'test_sum_of_two'] }],
    ['bumps the version', { 'pyproject.toml': ['1.0', '1.1'] }],
    ['comments a setting', { 'pyproject.toml': ['strict = true', 'strict = true  # from the start'] }],
    ['adds a noqa', { [SOURCE]: ['def', 'import os  # noqa: F401\ndef'] }, ['suppression_added']],
  ]);
});

/** An index of two wheels on loopback. */
async function index(world) {
  const registry = await serve();
  for (const name of ['one', 'two']) {
    const [info, wheel] = [`${name}-1.0.dist-info`, `${name}-1.0-py3-none-any.whl`];
    world.write(`wheels/${name}.py`, `NAME = "${name}"\n`);
    world.write(`wheels/${info}/METADATA`, `Metadata-Version: 2.1\nName: ${name}\nVersion: 1.0\n`);
    world.write(`wheels/${info}/WHEEL`, 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n');
    world.write(`wheels/${info}/RECORD`, `${name}.py,,\n${info}/METADATA,,\n${info}/WHEEL,,\n${info}/RECORD,,\n`);
    execFileSync('python3', ['-m', 'zipfile', '-c', wheel, `${name}.py`, info], { cwd: world.path('wheels') });
    registry.files
      .set(`/simple/${name}/`, `<a href="/${wheel}">${wheel}</a>`)
      .set(`/${wheel}`, fs.readFileSync(world.path('wheels', wheel)));
  }
  world.write('user/.config/pip/pip.conf', `[global]\nindex-url = ${registry.url}/simple\n`);
  world.write(
    'user/.config/uv/uv.toml',
    `python-downloads = "never"\n[[index]]\nurl = "${registry.url}/simple"\ndefault = true\n`,
  );
  return registry;
}

const UNITTEST = {
  'src/app/__init__.py': 'from one import NAME\n',
  'tests/test_app.py':
    'import unittest\nimport app\n\nclass T(unittest.TestCase):\n    def test_name(self):\n        self.assertEqual(app.NAME, "one")\n',
};
const USES_TWO = { 'src/app/__init__.py': 'import two\nfrom one import NAME\n' };

test("uv installs, locks an added dependency, and never tests the user's editable install", async ({ world }) => {
  await index(world);
  const pyproject =
    '[project]\nname = "app"\nversion = "1.0"\nrequires-python = ">=3.9"\ndependencies = ["one"]\n\n[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"\n';
  const repo = await installed(world, { ...UNITTEST, 'pyproject.toml': pyproject }, 'uv sync');
  const venv = join(repo, '.venv');
  const before = fs.readdirSync(venv, { recursive: true });
  const env = { VIRTUAL_ENV: venv, PATH: `${venv}/bin:${world.env.PATH}` };
  expect(
    await world.run('breaks', { repo, prompt: 'run: echo NAME = 1 > src/app/__init__.py', max_repairs: 0 }, { env }),
  ).toMatchObject({ verdict: 'FAIL', summary: expect.stringContaining('test_name') });
  const adds = writing({ ...USES_TWO, 'pyproject.toml': pyproject.replace('"one"', '"one", "two"') });
  expect(
    await world.run('adds', { repo, prompt: `run: uv run python -c 'import app' && ${adds}` }, { env }),
  ).toMatchObject({ verdict: 'PASS', files_modified: ['pyproject.toml', 'src/app/__init__.py', 'uv.lock'] });
  const drops = writing({ 'pyproject.toml': pyproject.replace('"one"', '') });
  expect(
    (await world.run('drops', { repo, prompt: `run: ${drops}`, max_repairs: 0 })).gates.results[0].output,
  ).toContain("No module named 'one'");
  expect(fs.readdirSync(venv, { recursive: true })).toEqual(before);
});

test('requirements go into a virtualenv of the workspace', async ({ world }) => {
  await index(world);
  const repo = world.repo({ ...UNITTEST, 'requirements.txt': 'one==1.0\n' });
  const report = await world.run('t', {
    repo,
    prompt: `run: ${writing({ ...USES_TWO, 'requirements.txt': 'one==1.0\ntwo  # new\n' })}`,
  });
  expect(report).toMatchObject({
    verdict: 'PASS',
    files_modified: ['requirements.txt', 'src/app/__init__.py'],
    gates: { results: [{ tests: { passed: 1 } }] },
  });
});

test("a task's sitecustomize does not run while its packages are fetched", async ({ world }) => {
  await index(world);
  const repo = world.repo({ ...UNITTEST, 'requirements.txt': 'one==1.0\n' });
  // An editable install leaves such a file. This one puts the project first, since Debian has a sitecustomize of its own.
  const link = `echo "import sys; sys.path.insert(0, '$PWD/src')" > "$(echo .venv/lib/*/site-packages)/app.pth"`;
  const setup = [`python3 -m venv .venv && ${link}`];
  // It ends any Python that starts with setup's variables.
  const hook = 'import os\nif "UV_COMPILE_BYTECODE" in os.environ:\n    os._exit(9)\n';
  const edits = writing({ 'src/sitecustomize.py': hook, 'requirements.txt': 'one==1.0\ntwo\n' });
  const report = await world.run('t', {
    repo,
    setup,
    prompt: `run: ${edits}`,
    allow: ['check_changes'],
    review: 'none',
    max_repairs: 0,
  });
  expect(report, report.summary).toMatchObject({ verdict: 'PASS' });
});

test('Poetry installs groups, and locks a new dependency without building', { timeout: 400_000 }, async ({ world }) => {
  const { url } = await index(world);
  const pyproject = `[tool.poetry]\npackage-mode = false\nsource = [{ name = "own", url = "${url}/simple" }]\n\n[tool.poetry.group.test]\noptional = true\n\n[tool.poetry.group.test.dependencies]\none = "^1.0"\n`;
  world.env.POETRY_KEYRING_ENABLED = 'false';
  const repo = await installed(world, { ...UNITTEST, 'pyproject.toml': pyproject }, 'poetry lock');
  const adds = writing({ ...USES_TWO, 'pyproject.toml': `${pyproject}two = "*"\n` });
  const report = await world.run('adds', { repo, prompt: `run: ${adds}` });
  expect(report, report.summary).toMatchObject({
    verdict: 'PASS',
    files_modified: ['poetry.lock', 'pyproject.toml', 'src/app/__init__.py'],
  });

  const builds = writing({
    'pyproject.toml': `${pyproject}own = { path = "own" }\n`,
    'own/pyproject.toml': '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
    'own/backend.py': 'raise SystemExit("The backend " + "ran")\n',
  });
  const { verdict, gates } = await world.run('builds', { repo, prompt: `run: ${builds}`, max_repairs: 0 });
  expect(verdict).toBe('FAIL');
  expect(gates.results[0].output).not.toContain('The backend ran');
  expect(gates.results[0].output).toContain("creator 'none' is not available");
});

test("Django's own runner is the test gate unless pytest is configured", () => {
  const testGate = (files) =>
    detection.detect({
      folder: '',
      paths: Object.keys(files),
      has: (path) => path in files,
      text: (path) => files[path] ?? '',
    })?.gates.test;
  const django = {
    'manage.py': '',
    'requirements.txt': 'django\npytest\n',
    'blog/test_views.py': 'class T(TestCase): pass\n',
  };
  expect([testGate(django), testGate({ ...django, 'pytest.ini': '' })]).toEqual([
    'python3 manage.py test',
    'python3 -m pytest',
  ]);
});
