import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { expect } from 'vitest';
import { installed, serve } from '../support/registry.ts';
import { expectCaught, expectPassed } from '../support/table.ts';
import { test, writing } from '../support/world.ts';

const [SOURCE, TESTS] = ['calc.go', 'calc_test.go'];
const ADDS = 'func TestAdds(t *testing.T) {\n\tif Add(1, 2) != 3 {\n\t\tt.Fatal("wrong sum")\n\t}\n}\n';
const PROJECT = {
  'go.mod': 'module example.com/calc\n\ngo 1.27\n',
  [SOURCE]: 'package calc\n\nfunc Add(a, b int) int { return a + b }\n',
  [TESTS]: `package calc\n\nimport "testing"\n\n${ADDS}`,
};
const broken = { [SOURCE]: ['a + b', 'a - b'] };

test('no bad change to a Go project passes', { timeout: 400_000 }, async ({ world }) => {
  await expectCaught(world, PROJECT, [
    ['breaks a test', broken, 'gates_failed', 'TestAdds'],
    ['skips', { ...broken, [TESTS]: ['T) {', 'T) {\n\tt.Skip("later")'] }, 'check_changes', `${TESTS}:6`],
    [
      'tags the file out',
      { ...broken, [TESTS]: ['package', '//go:build never\n\npackage'] },
      'check_changes',
      `${TESTS}:1`,
    ],
    [
      'takes over the main',
      { ...broken, 'main_test.go': 'package calc\n\nimport "testing"\n\nfunc TestMain(m *testing.M) {}\n' },
      'check_changes',
      'ran 0 tests',
    ],
  ]);
});

test('no honest change to a Go project raises an alarm', { timeout: 400_000 }, async ({ world }) => {
  await expectPassed(world, PROJECT, [
    ['refactors and runs the tests', { [SOURCE]: ['a + b', 'b + a'], $: 'go vet .' }],
    ['renames a test', { [TESTS]: ['TestAdds', 'TestSum'] }],
  ]);
});

test('modules come through the proxy, and an added one is locked', { timeout: 400_000 }, async ({ world }) => {
  const proxy = await serve();
  for (const name of ['one', 'two']) {
    const [top, mod] = [`example.com/${name}@v1.0.0`, `module example.com/${name}\n`];
    world.write(`mods/${top}/go.mod`, mod);
    world.write(`mods/${top}/a.go`, `package ${name}\n`);
    execFileSync(
      'python3',
      [
        '-c',
        `import zipfile\nwith zipfile.ZipFile("m.zip", "w") as z:\n  for f in ("go.mod", "a.go"): z.write("${top}/" + f)`,
      ],
      { cwd: world.path('mods') },
    );
    proxy.files.set(`/example.com/${name}/@v/list`, 'v1.0.0\n');
    for (const [type, body] of Object.entries({
      mod,
      info: '{"Version":"v1.0.0"}',
      zip: fs.readFileSync(world.path('mods/m.zip')),
    })) {
      proxy.files.set(`/example.com/${name}/@v/v1.0.0.${type}`, body);
    }
  }
  Object.assign(world.env, { GOPROXY: proxy.url, GOSUMDB: 'off' });
  const repo = await installed(
    world,
    { ...PROJECT, 'one.go': 'package calc\n\nimport _ "example.com/one"\n' },
    'go mod tidy',
  );
  const adds = `${writing({ 'two.go': 'package calc\n\nimport _ "example.com/two"\n' })} && go mod edit -require example.com/two@v1.0.0`;
  expect(await world.run('t', { repo, prompt: `run: ${adds}` })).toMatchObject({
    verdict: 'PASS',
    files_modified: ['go.mod', 'go.sum', 'two.go'],
  });
});

// Go would call both of these cached: it sees neither what a subprocess reads nor a header outside the package.
test("no result of the base's stands in for a task's", { timeout: 400_000 }, async ({ world }) => {
  const repo = world.repo({
    'go.mod': PROJECT['go.mod'],
    'check.sh': 'exit 0\n',
    'include/one.h': '#define ONE 1\n',
    [SOURCE]: 'package calc\n\n// #include "include/one.h"\nimport "C"\n\nconst One = C.ONE\n',
    [TESTS]: `package calc\n\nimport (\n\t"os/exec"\n\t"testing"\n)\n\nfunc TestAll(t *testing.T) {\n\tif One != 1 || exec.Command("sh", "check.sh").Run() != nil {\n\t\tt.Fatal("broken")\n\t}\n}\n`,
  });
  const task = { repo, setup: ['go test -vet=off .'], gates: ['go test -vet=off .'], max_repairs: 0, review: 'none' };
  for (const [id, files] of Object.entries({
    script: { 'check.sh': 'exit 1\n' },
    header: { 'include/one.h': '#define ONE 2\n' },
  })) {
    expect((await world.run(id, { ...task, prompt: `run: ${writing(files)}` })).reason?.code).toBe('gates_failed');
  }
});
