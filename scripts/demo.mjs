// The real agent and the real Codex binary take a sample repository through a failing gate, a repair and a report.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { CLI, Scratch } from '../test/support/scratch.mjs';

if (!existsSync(CLI)) {
  console.error('Run `npm ci` first.');
  process.exit(1);
}

const scratch = await Scratch.create();
const slugify = (body) => `export const slugify = (title) => ${body};\n`;
const repo = scratch.repo(
  {
    'package.json': { name: 'shop', type: 'module', scripts: { test: 'node --test' } },
    'slug.js': slugify("title.toLowerCase().replace(/[^a-z0-9]+/g, '-')"),
    'slug.test.js': `import assert from 'node:assert/strict';
import { test } from 'node:test';
import { slugify } from './slug.js';

test('keeps digits', () => assert.equal(slugify('Top 10'), 'top-10'));
`,
  },
  'shop',
);

const edit = (body, more, summary) => [
  { shell: `cat > slug.js <<'END'\n${slugify(body)}END\n${more}` },
  { say: { status: 'DONE', summary } },
];
const newTest = `echo "test('keeps accents', () => assert.equal(slugify('Crème brûlée'), 'crème-brûlée'));" >> slug.test.js`;
scratch.script({
  execute: [
    edit(String.raw`title.toLowerCase().replace(/[^\p{L}]+/gu, '-')`, newTest, 'slugify() keeps accented letters.'),
    edit(
      String.raw`title.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, '-')`,
      '',
      'slugify() keeps accented letters, and digits as before.',
    ),
  ],
});

async function intray(...args) {
  console.log(`\n$ intray ${args.join(' ')}`);
  const [code] = await once(spawn(process.execPath, [CLI, ...args], { env: scratch.env, stdio: 'inherit' }), 'close');
  return code;
}

try {
  console.log('The model is scripted: its first edit breaks a test on purpose, and no account or network is used.');
  console.log('The agent, the Codex binary, its sandbox, git and the tests are real.');
  const task = { repo, prompt: 'Make slugify() keep accented letters' };
  console.log(`\n$ echo '${JSON.stringify(task)}' > inbox/accents.json`);
  scratch.drop('accents', task);
  await intray('run', '--once', '--text');
  await intray('diff', 'accents');
  process.exitCode = await intray('wait', 'accents', '--timeout', '1');
} finally {
  await scratch.close();
}
