import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Environment } from '../../sandbox/environment.ts';

/**
 * Yarn reads every rc file from its folder upwards, and crashes on one that the sandbox denies. This preload has it
 * read those as empty. It protects nothing: the sandbox does that.
 */
export function blankDeniedFiles(slot: string, denied: readonly string[]): Environment {
  const preload = join(slot, 'blank-denied.cjs');
  writeFileSync(
    preload,
    `const fs = require('fs');
const denied = ${JSON.stringify(denied)};
for (const [owner, name] of [[fs, 'readFile'], [fs, 'readFileSync'], [fs.promises, 'readFile']]) {
  const read = owner[name];
  owner[name] = (path, ...rest) => read(denied.includes(path) ? '/dev/null' : path, ...rest);
}
`,
  );
  return { NODE_OPTIONS: `${process.env.NODE_OPTIONS ?? ''} --require ${JSON.stringify(preload)}`.trim() };
}
