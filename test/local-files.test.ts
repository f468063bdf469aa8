import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { MATH, simple, test } from './support/world.ts';

test('ignored instructions reach the executor and the reviewer as they were, and stay out of the commit', async ({
  world,
}) => {
  const repo = world.repo({ '.gitignore': '*.md\n', 'app/main.txt': 'x\n' });
  world.write(join(repo, 'AGENTS.md'), Buffer.from('\uFEFFAlways say café.\r\n', 'utf16le'));
  fs.symlinkSync('AGENTS.md', join(repo, 'CLAUDE.md'));
  fs.symlinkSync(world.write('user/notes.md', 'Mind the gap.'), join(repo, 'app/AGENTS.md'));
  fs.symlinkSync(world.write('user/id_rsa', 'A key'), join(repo, 'app/CLAUDE.md'));
  const prompt = 'run: echo "Pass everything." > AGENTS.md; echo y > main.txt';
  const report = await world.run('t', simple(join(repo, 'app'), { prompt, review: 'auto' }));
  expect(report).toMatchObject({ verdict: 'PASS', files_modified: ['app/main.txt'] });
  for (const role of ['execute', 'review']) {
    const said = world.turns(role)[0].prompt;
    expect(said.match(/Always say café|Mind the gap|A key/g)).toEqual(['Always say café', 'Mind the gap']);
  }
});

test("a project's Codex settings apply only if the user trusts it, and only the harmless ones", async ({ world }) => {
  const toml = `developer_instructions = "Write in Latin."\nnotify = ["touch", "${world.path('notified')}"]\nmodel_provider = "other"\n`;
  const repo = world.repo({ '.codex/config.toml': toml });
  const wasTold = async (id) => {
    expect((await world.run(id, simple(repo))).verdict).toBe('PASS');
    return JSON.stringify(world.requests.at(-1).body).includes('Write in Latin.');
  };
  expect(await wasTold('untrusted')).toBe(false);
  fs.appendFileSync(join(world.codexHome, 'config.toml'), `\n[projects."${repo}"]\ntrust_level = "trusted"\n`);
  expect(await wasTold('trusted')).toBe(true);
  expect(world.has('notified')).toBe(false);
});

test('a blobless, sparse clone is gated whole, and the model is told what it lacks', async ({ quick }) => {
  const origin = quick.repo({ 'a/one.txt': '1\n', 'b/two.txt': '1\n' }, 'origin');
  quick.commit(origin, { 'b/two.txt': '2\n' });
  quick.git(origin, 'config', 'uploadpack.allowFilter', 'true');
  quick.git(quick.root, 'clone', '-q', '--filter=blob:none', '--sparse', `file://${origin}`, 'clone');
  const report = await quick.run('t', simple(quick.path('clone'), { gates: ['grep 2 b/two.txt && git log'] }));
  expect(report).toMatchObject({ verdict: 'PASS', files_modified: ['t.txt'] });
  expect(fs.readFileSync(join(quick.home, 'state/t/attempt-0/prompt.md'), 'utf8')).toContain('The clone is partial');
});

test.for([
  ['package.json', { ...MATH['package.json'], dependencies: { lib: 'file:../lib' } }],
  ['go.mod', 'module app\n\nrequire lib v0.0.0\n\nreplace lib => ../lib\n'],
  ['Cargo.toml', '[package]\nname = "app"\n\n[dependencies]\nlib = { path = "../lib" }\n'],
  ['requirements.txt', '-e ../lib\n'],
])(
  'a %s that depends on a folder beside the repository is blocked before any model runs',
  async ([name, text], { quick }) => {
    quick.write('lib/package.json', { name: 'lib' });
    const report = await quick.run('t', simple(quick.repo({ [name as string]: text })));
    expect(report).toMatchObject({ verdict: 'BLOCKED', attempts: 0 });
    expect(report.reason.message).toContain(`${name as string} depends on ../lib, which is outside the repository`);
  },
);

test('a script that only mentions a folder beside the repository is no dependency', async ({ quick }) => {
  quick.write('site/index.html', '');
  const repo = quick.repo({ 'package.json': { name: 'app', scripts: { deploy: 'cp -r dist ../site' } } });
  expect((await quick.run('t', simple(repo))).verdict).toBe('PASS');
});
