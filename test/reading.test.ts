import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { parseJsonc } from '../src/protocol/reading/jsonc.ts';
import { CLI, simple, test } from './support/world.ts';

test.for(['"repo":', '"repo"', '"repo": "/a', '"repo": "/a"', '"repo": "/a",', '"gates": [', '"gates": ["a",'])(
  'a task file cut off on line 3, after %s, gives that place',
  (last) => {
    for (const newline of ['\n', '\r\n']) {
      expect(() => parseJsonc(['{', '"prompt": "x",', last].join(newline))).toThrow(
        `Not valid JSON: Unexpected end of input at line 3, column ${last.length + 1}`,
      );
    }
  },
);

test('a mistake before the end of a file keeps its own place', () => {
  expect(() => parseJsonc('{\n"prompt" 1,\n"repo":')).toThrow('at line 2, column 10');
  expect(() => parseJsonc('{\n"prompt": "x"\n"repo": "y"}')).toThrow('at line 3, column 1');
});

test.for([
  ['EMFILE', 1],
  ['EIO', 1000],
])('a state.json whose read meets %s %i times is never set aside', async ([code, times], { quick }) => {
  const preload = quick.write(
    'failing.cjs',
    `const fs = require('node:fs'), real = fs.readFileSync;
    let left = ${times};
    fs.readFileSync = (path, ...rest) => {
      const isLoading = new Error().stack.includes('loadTask');
      if (isLoading && String(path).endsWith('state.json') && left-- > 0) {
        fs.writeFileSync(${JSON.stringify(quick.path('failed'))}, '');
        throw Object.assign(new Error('${code}'), { code: '${code}' });
      }
      return real(path, ...rest);
    };`,
  );
  quick.drop('t', simple(quick.repo()));
  await quick.spawn([process.execPath, '--stack-trace-limit=50', '-r', preload, CLI, 'run', '--once']).done;
  expect([quick.has('failed'), quick.outcome('t')?.verdict]).toEqual([true, times === 1 ? 'PASS' : undefined]);
  await quick.drain();
  expect(quick.outcome('t').verdict).toBe('PASS');
  expect(fs.readdirSync(join(quick.home, 'state/t')).filter((name) => name.includes('damaged'))).toEqual([]);
});
