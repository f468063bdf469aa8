import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect } from 'vitest';
import { test, writing } from '../support/world.ts';

const runner = (quick, repo) => (id, files) =>
  quick.run(id, { repo, prompt: `run: ${writing(files)}`, max_repairs: 0, review: 'none' });

test("a change to one crate is gated with the crates that use it, though the task's folder is that crate", async ({
  quick,
}) => {
  const crate = (name, more = '') => `[package]\nname = "${name}"\nversion = "0.1.0"\nedition = "2024"\n${more}`;
  const repo = quick.repo({
    'Cargo.toml':
      '[workspace]\nresolver = "2"\nmembers = ["crates/*"]\n[workspace.dependencies]\na = { path = "crates/a" }\n',
    '.gitignore': 'target\n',
    'crates/a/Cargo.toml': crate('a'),
    'crates/a/src/lib.rs': 'pub const N: u8 = 1;\n',
    'crates/b/Cargo.toml': crate('b', '[dependencies]\na.workspace = true\n'),
    'crates/b/src/lib.rs': 'pub const M: u8 = a::N;\n',
    'crates/c/Cargo.toml': crate('c'),
    'crates/c/src/lib.rs': '',
  });
  execFileSync('cargo', ['generate-lockfile', '--offline', '--quiet'], { cwd: repo, env: quick.env });
  quick.commit(repo, {});
  expect(
    await runner(quick, join(repo, 'crates/a'))('breaks', { 'src/lib.rs': 'pub const O: u8 = 1;\n' }),
  ).toMatchObject({
    verdict: 'FAIL',
    gates: { results: [{ command: 'cargo build -p a -p b', passed: false }] },
  });
});

test('a change to one module of a go.work is gated with the modules that import it', async ({ quick }) => {
  const repo = quick.repo({
    'go.work': 'go 1.27\n\nuse (\n\t./a\n\t./b\n\t./c\n)\n',
    ...Object.fromEntries(['a', 'b', 'c'].map((it) => [`${it}/go.mod`, `module example.com/${it}\n\ngo 1.27\n`])),
    'a/a.go': 'package a\n\nconst N = 1\n',
    'b/b.go': 'package b\n\nimport "example.com/a"\n\nconst M = a.N\n',
    'c/c.go': 'package c\n',
  });
  expect(await runner(quick, join(repo, 'a'))('breaks', { 'a.go': 'package a\n\nconst O = 1\n' })).toMatchObject({
    verdict: 'FAIL',
    gates: { failed_gate: 'build-b', gated: { packages: ['example.com/a', 'example.com/b'] } },
  });
});

test('a Python project beside a Node root is gated with its own paths', async ({ quick }) => {
  const repo = quick.repo({
    'package.json': { scripts: { test: 'true' } },
    '.gitignore': '__pycache__\n',
    'api/pyproject.toml': '[project]\nname = "api"\n',
    'api/src/api.py': 'N = 1\n',
    'api/tests/test_api.py':
      'import unittest, api\nclass T(unittest.TestCase):\n  def test_n(self):\n    assert api.N == 1\n',
  });
  expect(await runner(quick, repo)('breaks', { 'api/src/api.py': 'N = 2\n' })).toMatchObject({
    verdict: 'FAIL',
    gates: { results: [{ name: 'test' }, { name: 'test-api', baseline: { passed: true } }] },
  });
});
