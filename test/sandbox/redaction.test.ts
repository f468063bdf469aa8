import { join } from 'node:path';
import { expect } from 'vitest';
import { DONE, simple, test } from '../support/world.ts';

const ENV = 'API_URL=http://localhost:3000\nAPI_KEY=dummy-key-1234\nHOOK=https://chat.example/T0/Xy12Zq9\n';

function withEnv(world) {
  const repo = world.repo({ '.gitignore': '.env\n' });
  world.write(join(repo, '.env'), ENV);
  return repo;
}

test("the lead's words, the code and valid output are never altered", async ({ world }) => {
  const repo = withEnv(world);
  const words = 'postgres at http://localhost:3000';
  const output = JSON.stringify({ words, mode: 'sesame-mode' });
  world.script({
    execute: [[{ shell: `echo '${words} sesame-mode' > db.txt` }, { say: { ...DONE, summary: words, output } }]],
  });
  const task = simple(repo, {
    prompt: `Use ${words}`,
    copy: '.env',
    review: 'codex',
    gates: 'cat .env',
    output_schema: { type: 'object' },
  });
  const report = await world.run('t', task, { env: { PGPASSWORD: 'postgres', SOME_TOKEN: 'sesame-mode' } });

  expect(report).toMatchObject({ summary: words, output: { words, mode: 'sesame-mode' } });
  expect(world.git(repo, 'log', '-1', '--format=%s', report.commit)).toBe(`Use ${words}`);
  expect(world.turns('review')[0].prompt).toMatch(new RegExp(`Objective\\nUse ${words}[^]*\\+${words} sesame-mode`));
  expect(report.gates.results[0].output).toBe('API_URL=http://localhost:3000\nAPI_KEY=[redacted]\nHOOK=[redacted]');
});

test("a secret in the model's command line is blanked in status, also where the line is cut", async ({ world }) => {
  world.drop('t', simple(withEnv(world), { copy: '.env', prompt: 'Wait' }));
  world.script({ execute: [`echo dummy-key-1234 ${'x'.repeat(88)} dummy-key-1234; sleep 600`] });
  world.agent();
  await expect.poll(() => world.state('t')?.activity ?? '').toMatch(/Running '?echo \[redacted]/);
  expect((await world.cli(['status', '--json'])).stdout).not.toContain('dummy');
});
