import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { monorepos } from '../../src/ecosystems/node/monorepo/index.ts';
import { test } from '../support/world.ts';

const FAILS = "test('fails', () => { throw new Error('no') });\n";
const FOLDERS = ['lib', 'p/changed', 'p/changed/lib', 'p/other', 'test'];
const solution = (...paths) => ({ files: [], references: paths.map((path) => ({ path })) });

// Every folder has a fault. A filter that hid one of the changed package, or one outside the packages, would be a false PASS.
test.for([
  ['jest --ci', 'x.test.js', FAILS, {}],
  [
    'jest',
    'x.test.js',
    FAILS,
    {
      'jest.config.json': { projects: ['<rootDir>/p/*', '<rootDir>/lib', '<rootDir>/test'] },
      'test/jest.config.json': {},
    },
  ],
  ['vitest --globals', 'x.test.js', FAILS, {}],
  [
    'vitest run',
    'x.test.js',
    `import { test } from 'vitest';\n${FAILS}`,
    { 'vitest.config.mjs': "export default { test: { projects: ['p/*', 'lib', 'test'] } };" },
  ],
  ["mocha -u tdd '{lib,p,test}/**/*.js'", 'x.js', FAILS, {}],
  ['eslint .', 'x.js', 'debugger;\n', { 'eslint.config.mjs': "export default [{ rules: { 'no-debugger': 2 } }];" }],
  ['prettier --check .', 'x.js', 'let  a\n', {}],
  ['biome lint', 'x.js', 'debugger;\n', { 'notes.txt': '' }],
  [
    'tsc -b',
    'x.ts',
    'export const a: number = "";\n',
    {
      'tsconfig.json': solution('lib', './p/changed/tsconfig.json', 'p/other', 'test'),
      ...Object.fromEntries(FOLDERS.map((it) => [`${it}/tsconfig.json`, { compilerOptions: { composite: true } }])),
    },
  ],
] as const)(
  '%s at the root checks the changed package and what is in no package',
  ([script, name, text, more], { quick }) => {
    const files = {
      'package.json': { workspaces: ['lib', 'p/*'], scripts: { test: script } },
      ...Object.fromEntries(
        ['lib', 'p/changed', 'p/other'].map((it) => [`${it}/package.json`, { name: it.replace('/', '-') }]),
      ),
      ...Object.fromEntries(FOLDERS.map((folder, index) => [`${folder}/in${index}${name}`, text])),
      ...more,
    };
    const root = quick.repo(files);
    const bin = dirname(execFileSync('which', [script.split(' ')[0]], { encoding: 'utf8' }).trim());
    symlinkSync(dirname(bin), join(root, 'node_modules'));
    const only = new Set(['p/changed']);
    const command = monorepos
      .find({
        folder: '',
        paths: Object.keys(files),
        has: (path) => path in files,
        text: (path) => (path in files ? readFileSync(join(root, path), 'utf8') : ''),
      })
      ?.narrow?.('npm run test', '', { checked: only, built: only, files: [], isContained: true });
    const { stdout, stderr } = spawnSync(command ?? 'false', {
      cwd: root,
      shell: true,
      encoding: 'utf8',
      env: { ...quick.env, CI: 'true' },
    });
    const seen = FOLDERS.filter((_, index) => (stdout + stderr).includes(`in${index}${name}`));
    expect(seen, `${command}\n${stdout}${stderr}`).toEqual(['p/changed', 'p/changed/lib', 'test']);
  },
);
