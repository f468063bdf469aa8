import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { installed, npmRegistry } from './support/registry.ts';
import { test } from './support/world.ts';

const member = (name) => ({ name, version: '1.0.0', scripts: { test: "echo '# pass 1'" } });

// A guess that stood in for other commands' counts would hide lost tests, so the verdict must find its own commands known.
test.for([
  ['names', 'Mend p/a.', 'true', 'touch p/a/new'],
  ['has edited', 'Mend it.', 'echo >> "$(echo p/*/x)"', 'true'],
])("the base's tests are counted ahead for the package that a task %s", async ([, words, before, after], { quick }) => {
  await npmRegistry(quick);
  const files = {
    'package.json': { workspaces: ['p/*'] },
    'p/a/package.json': member('a'),
    'p/a/x': '',
    'p/b/package.json': member('b'),
  };
  const repo = await installed(quick, files, 'npm install');
  const logs = join(quick.home, 'state/t/attempt-0');
  const wait = `until grep -qs pass '${logs}/early-base-test.log'; do sleep 0.2; done`;
  const prompt = `${words}\nrun: ${before}; ${wait}; ${after}`;
  expect(await quick.run('t', { repo, prompt, review: 'none' })).toMatchObject({
    verdict: 'PASS',
    gates: { gated: { packages: ['a'] } },
  });
  expect(readdirSync(logs).filter((name) => name.endsWith('-test.log'))).toEqual([
    'early-base-test.log',
    'gate-test.log',
  ]);
});
