import fs from 'node:fs';
import { join } from 'node:path';
import { row, trivial } from './measure.mjs';

const lines = (line) => Array.from({ length: 300 }, (_, number) => line(number)).join('\n');
const CASES = [
  [
    'tsc',
    'tsc --noEmit --lib es5 a.ts',
    'a.ts',
    lines((n) => `export const value${n}: number = 'text ${n}';`),
    "Type 'string' is not assignable",
  ],
  [
    'Vitest',
    'vitest run --globals',
    'a.test.js',
    lines(
      (n) =>
        `test('case ${n}', () => { console.log('noise'.repeat(30)); expect({ n: ${n} }).toEqual({ n: ${n === 150 ? -1 : n} }); });`,
    ),
    'expected { n: 150 } to deeply equal { n: -1 }',
  ],
  [
    'pytest',
    'pytest -v',
    'test_a.py',
    lines((n) => `def test_${n}():\n    print("noise\\n" * 500)\n    assert ${n} == ${n === 150 ? -1 : n}`),
    'assert 150 == -1',
  ],
];

export async function repair(create) {
  const scratch = await create();
  const repo = scratch.repo();
  for (const [name, gate, file, source, assertion] of CASES) {
    await scratch.run(
      name,
      trivial(repo, { prompt: `run: cp ${scratch.write(file, source)} .`, gates: [gate], max_repairs: 1 }),
    );
    const prompt = fs.readFileSync(join(scratch.home, 'state', name, 'attempt-1/prompt.md'));
    if (!prompt.includes(assertion)) throw new Error(`The repair for ${name} lacks: ${assertion}`);
    row(
      `Text sent for a repair, ${name}`,
      'KB',
      prompt.length / 1000,
      'whole output',
      fs.statSync(scratch.outcome(name).gates.results[0].log).size / 1000,
    );
  }
}
