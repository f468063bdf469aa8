import satisfies from 'semver/functions/satisfies.js';
import { expect } from 'vitest';
import { rangeOfPython } from '../src/ecosystems/pins/ranges.ts';
import { readPins } from '../src/ecosystems/pins/read.ts';
import { listRequirements } from '../src/ecosystems/python/requirements.ts';
import { withVersion } from '../src/ecosystems/python/tool-versions.ts';
import { readToml } from '../src/ecosystems/settings-files.ts';
import { simple, test } from './support/world.ts';

/** A stand-in for a version of Node, which says its version and otherwise runs the real one. */
const nodeOf = (version) =>
  `#!/bin/sh\n[ "$1" = --version ] && echo v${version} && exit\nexec '${process.execPath}' "$@"\n`;

test('the nearest version file of each tool counts, and then the limits', () => {
  const files = {
    'web/.nvmrc': '# Ours\r\nlts/iron\r\n',
    '.tool-versions': 'nodejs 18.1.0\ngolang 1.22.1 1.21.0 # two\n',
    'mise.toml': '[tools]\npython = [{ version = "3.12" }, "3.11"]\n[hooks]\nenter = "false"\n',
    'rust-toolchain.toml': '[toolchain]\nchannel = "nightly-2025-01-01"\n',
    'package.json': '{"packageManager": "pnpm@9.1.0+sha512.ab", "engines": {"node": ">=20", "npm": "use-pnpm"}}',
  };
  const sources = { folder: 'web', paths: [], has: (path) => path in files, text: (path) => files[path] ?? '' };
  expect(readPins(sources).map(({ tool, file, range }) => `${tool} ${file} ${range}`)).toEqual([
    'node web/.nvmrc 20',
    'pnpm package.json 9.1.0',
    'rust rust-toolchain.toml null',
    'python mise.toml >=3.12.0 <3.13.0-0',
    'go .tool-versions 1.22.1',
    'node package.json >=20.0.0',
  ]);
});

test.for([
  ['>=3.9, !=3.10.*, <3.12', '3.9.1 3.11.7'],
  ['>3.9,<=3.11', '3.9.1 3.10.0'],
  ['~=3.10', '3.10.0 3.11.7 3.12.1'],
  ['~=3.10.0', '3.10.0'],
  ['==3.11.*', '3.11.7'],
  ['~3.9 || ^3.12', '3.9.1 3.12.1'],
])('Python %s allows %s', ([specifiers, allowed]) => {
  const versions = ['3.8.0', '3.9.1', '3.10.0', '3.11.7', '3.12.1'];
  expect(versions.filter((version) => satisfies(version, rangeOfPython(specifiers))).join(' ')).toBe(allowed);
});

test("groups, extras and Poetry's tables are put in pip's words", () => {
  const pyproject = `[project]
name = "my_app"
dependencies = ["a>=1"]
optional-dependencies = { cli = ["b"], gpu = ["no"] }
[dependency-groups]
dev = [{ include-group = "Base_Tools" }, "My-App[cli]"]
base-tools = ["c", { include-group = "dev" }]
docs = ["no"]
[tool.poetry.dependencies]
python = "^3.9"
d = { version = "^0.2.1", extras = ["x"], python = "<3.11" }
no = { version = "*", optional = true }
[tool.poetry.group]
any.dependencies = { e = "~1.2", f = "1.0", g = { path = "libs/g" } }
docs = { optional = true, dependencies = { no = "*" } }
`;
  expect(listRequirements(readToml(pyproject))).toEqual([
    'a>=1',
    'c',
    'b',
    'd[x]>=0.2.1,<0.3; python_version < "3.11"',
    'e>=1.2,<1.3',
    'f==1.0',
    './libs/g',
  ]);
});

test("a linter's version comes from the lockfile, or else from pre-commit", () => {
  const hooks = `repos:
  - { repo: https://github.com/pre-commit/mirrors-mypy, rev: v1.10.0 }
  - repo: https://github.com/astral-sh/ruff-pre-commit
    rev: ${'a1'.repeat(20)}  # frozen: v0.4.1
`;
  expect(['mypy', 'ruff', 'pytest'].map((tool) => withVersion(tool, '', hooks))).toEqual([
    'mypy==1.10.0',
    'ruff==0.4.1',
    'pytest',
  ]);
  expect(withVersion('ruff', 'name = "ruff"\nversion = "0.5.0"\n', hooks)).toBe('ruff==0.5.0');
  expect(withVersion('ruff', '', 'repos: [*none')).toBe('ruff');
  expect(withVersion('ruff', '', 'repos: [*none]')).toBe('ruff');
});

test("setup, the model and the gates get the base's pinned versions, from any manager", async ({ world }) => {
  const corepack = 'user/.cache/node/corepack/v1/pnpm/7.0.1';
  world.write('user/.nvm/versions/node/v91.2.0/bin/node', nodeOf('91.2.0'));
  world.write('user/.volta/tools/image/node/92.0.0/bin/node', nodeOf('92.0.0'));
  world.write('user/.asdf/installs/answer/4.2.0/bin/answer', '#!/bin/sh\necho 42\n');
  world.write(`${corepack}/.corepack`, { bin: { pnpm: './bin/pnpm.cjs' } });
  world.write(`${corepack}/bin/pnpm.cjs`, 'console.log("seven")\n');
  const repo = world.repo({
    '.nvmrc': '\uFEFFv91\r\n',
    '.tool-versions': 'answer 4.2.0\n',
    '.gitignore': 'node_modules\n',
    'package.json': { packageManager: 'pnpm@7.0.1', engines: { node: '>=90' } },
  });
  const says = 'echo $(node --version) $(pnpm) $(answer)';
  const task = simple(repo, {
    setup: [`mkdir -p node_modules && ${says} > node_modules/setup`],
    prompt: `run: ${says} > model && echo 92 > .nvmrc`,
    gates: [`cat node_modules/setup model && ${says}`],
  });
  const report = await world.run('first', task);
  expect(report.gates.results[0]?.output, report.summary).toContain('v91.2.0 seven 42\n'.repeat(3).trim());
  expect(report.not_verified.join()).not.toContain('asks for');

  // A newer fit makes the install stale.
  world.write('user/.local/share/fnm/node-versions/v91.10.0/installation/bin/node', nodeOf('91.10.0'));
  expect((await world.run('second', task)).gates.results[0].output).toContain('v91.10.0 seven 42\n'.repeat(3).trim());
});

test('a pin that cannot be met is said first, and the nearest version is used', async ({ world }) => {
  for (const version of ['91.2.0', '92.0.0']) {
    world.write(`user/.local/share/mise/installs/node/${version}/bin/node`, nodeOf(version));
  }
  const repo = world.repo({ '.node-version': '91.1.0\n' });
  const note = '.node-version asks for node 91.1.0, but commands run with 91.2.0.';
  const report = await world.run('passes', simple(repo, { gates: ['node --version | grep v91.2.0'] }));
  expect([report.verdict, report.not_verified[0]]).toEqual(['PASS', note]);
  expect(world.turns()[0].prompt).toContain(note);

  world.commit(repo, { '.intray.json': { setup: ['false'] } });
  expect((await world.run('blocked', simple(repo))).reason.message.split('\n')[0]).toBe(note);
  const { stdout } = await world.cli(['doctor', '--repo', repo]);
  expect(stdout.slice(stdout.indexOf(note))).toContain('`false` exited');
});
