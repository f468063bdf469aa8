import { expect } from 'vitest';
import { test, writing } from '../support/world.ts';

// Each project has 60 failures on the base, which are long enough to bury the one that the change adds.
const OLD = Array.from({ length: 60 }, (_, number) => `old${number}`);
const each =
  (head, line, foot = '') =>
  (names) =>
    `${head}\n${names.map(line).join('\n')}\n${foot}\n`;
const jsTests = (head = '') =>
  each(
    `${head}describe('suite', () => {`,
    (name) => `it('${name}', () => { require('assert').strictEqual('${name} value', 'expected'); });
      it('passes on an error in ${name}', () => {});`,
    '});',
  );
const NODE_TEST = jsTests("const { describe, it } = require('node:test');\n");

test.for<any>([
  [
    'tsc',
    'tsc --noEmit --lib es5 a.ts',
    'a.ts',
    each('', (name) => `export const ${name}: number = ${name}Value;`),
    "Cannot find name 'freshValue'",
  ],
  [
    'ESLint',
    'eslint --no-config-lookup --rule no-undef:2 a.js',
    'a.js',
    each('', (name) => `${name}Value();`),
    "'freshValue' is not defined",
  ],
  ['node:test', 'node --test --test-reporter=tap', 'a.test.js', NODE_TEST, 'fresh value'],
  ['Node 20', 'node-20 --test', 'a.test.js', NODE_TEST, 'fresh value'],
  ['Node 20 spec', 'node-20 --test --test-reporter=spec', 'a.test.js', NODE_TEST, 'fresh value'],
  [
    'node:test spec',
    'node --test',
    'a.test.js',
    NODE_TEST,
    /test at a.test.js:\d+:\d+\n✖ fresh .*\n.*\n.*\n.*fresh value/,
  ],
  ['Vitest', 'vitest run --globals', 'a.test.js', jsTests(), 'fresh value'],
  ['Jest', 'jest --config={}', 'a.test.js', jsTests(), 'fresh value'],
  ['Mocha', 'mocha a.test.js', 'a.test.js', jsTests(), 'fresh value'],
  ['Bun', 'bun test', 'a.test.js', jsTests(), 'fresh value'],
  [
    'pytest',
    'pytest',
    'test_a.py',
    each('', (name) => `def test_${name}():\n    assert "${name} value" == "expected"\n`),
    "assert 'fresh value' == 'expected'",
  ],
  [
    'unittest',
    'python3 -m unittest',
    'test_a.py',
    each(
      'import unittest\nclass T(unittest.TestCase):',
      (name) => `    def test_${name}(self):\n        self.assertEqual("${name} value", "expected")`,
    ),
    'fresh value',
  ],
  [
    'go test',
    'GO111MODULE=off go test -v',
    'a_test.go',
    each('package a\nimport "testing"', (name) => `func Test_${name}(t *testing.T) { t.Fatal("${name} value") }`),
    'fresh value',
  ],
  [
    'cargo',
    'cargo test',
    'src/lib.rs',
    each('', (name) => `#[test]\nfn ${name}() { assert_eq!("${name} value", "expected"); }`),
    'fresh value',
  ],
])(
  "%s failures are sorted against the base's, and the repair gets the new one within 8 KB",
  { timeout: 300_000 },
  async ([, gate, file, source, assertion], { world }) => {
    const repo = world.repo({ [file]: source(OLD), 'Cargo.toml': '[package]\nname = "a"\nversion = "1.0.0"\n' });
    world.script({
      execute: [
        writing({ [file]: source([...OLD.slice(1, 40), 'fresh', ...OLD.slice(40)]) }),
        writing({ [file]: `\n\n${source(OLD)}` }),
      ],
    });
    const outcome = await world.run('t', { repo, prompt: 'Go', gates: [gate], max_repairs: 1, setup: [] });
    const { baseline } = world.read('state/t/attempt-0/gates.json').results[0];
    expect([baseline.new, baseline.fixed]).toEqual([
      [expect.stringContaining('fresh')],
      [expect.stringContaining('old0')],
    ]);
    expect(world.turns()[1].prompt).toMatch(assertion);
    expect(world.turns()[1].prompt).not.toMatch(/([✔✓]|ok \d+ -|\(pass\)) .*passes on an error/);
    expect(Buffer.byteLength(world.turns()[1].prompt)).toBeLessThanOrEqual(8000);
    expect(outcome).toMatchObject({ verdict: 'PARTIAL', reason: { code: 'preexisting_failures' } });
  },
);
