// Retakes docs/review-page.png. Only the model is scripted: the agent, Codex, git, the gates and the page are real.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { chromium } from 'playwright-core';
import { findProgram } from '../src/system/process/programs.ts';
import { CLI, PROJECT, reviewOf, Scratch } from '../test/support/scratch.mjs';

const write = (path, text) => `cat > ${path} <<'END'\n${text}\nEND\n`;
const turn = (shell, summary) => [{ shell }, { say: { status: 'DONE', summary } }];
const testOf = (module, name, cases) => `import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ${name} } from './${module}.js';
${Object.entries(cases)
  .map(([title, [given, wanted]]) => `\ntest('${title}', () => {\n  assert.equal(${name}(${given}), ${wanted});\n});`)
  .join('\n')}`;
const slug = (pattern) => `export function slugify(title) {\n  return title.toLowerCase().replace(${pattern}, '-');\n}`;
const DIGITS = { 'keeps digits': ["'Top 10'", "'top-10'"] };

/** Each task, with the executor's turns in order. The last turn repeats. */
const NIGHT = [
  {
    id: 'cart-total',
    prompt: 'Add up the cart, in cents',
    turns: [
      turn(
        write(
          'cart.js',
          'export function total(lines) {\n  return lines.reduce((sum, it) => sum + it.cents * it.count, 0);\n}',
        ) + write('cart.test.js', testOf('cart', 'total', { 'counts each item': ['[{ cents: 250, count: 2 }]', 500] })),
        'total() adds up the lines of a cart.',
      ),
    ],
  },
  {
    id: 'invoice-numbers',
    prompt: 'Pad invoice numbers to six digits',
    turns: [
      turn(
        write('invoice.js', "export const numberOf = (serial) => String(serial).padStart(6, '0');") +
          write(
            'invoice.test.js',
            testOf('invoice', 'numberOf', { pads: [42, "'000042'"], 'cuts nothing': [1234567, "'1234567'"] }),
          ),
        'numberOf() pads a serial number with zeros.',
      ),
    ],
  },
  {
    id: 'accents',
    prompt: 'Make slugify() keep accented letters',
    acceptance_criteria: ['Accented letters are kept', 'A test covers them'],
    evidence: ['slug.js now keeps every Unicode letter and digit.', '"keeps accents" expects crème-brûlée.'],
    turns: [
      turn(
        write('slug.js', slug(String.raw`/[^\p{L}]+/gu`)) +
          write(
            'slug.test.js',
            testOf('slug', 'slugify', { ...DIGITS, 'keeps accents': ["'Crème brûlée'", "'crème-brûlée'"] }),
          ),
        'slugify() keeps accented letters.',
      ),
      turn(
        write('slug.js', slug(String.raw`/[^\p{L}\p{N}]+/gu`)),
        'slugify() keeps accented letters. My first try dropped digits, which it now keeps as before.',
      ),
    ],
  },
  {
    id: 'old-urls',
    prompt: 'Move the product pages to /shop',
    turns: [[{ say: { status: 'NEEDS_HUMAN', questions: ['Must the old URLs keep working?'] } }]],
  },
  {
    id: 'short-slugs',
    prompt: 'Make slugs shorter',
    max_repairs: 0,
    turns: [turn(write('slug.js', slug('/[^a-z]+/g')), 'Slugs leave out numbers.')],
  },
  { id: 'search-index', prompt: 'Index the products for search', turns: [[{ shell: 'npm run reindex' }]] },
  { id: 'search-box', prompt: 'Add a search box to the header', depends_on: 'search-index' },
];

const scratch = await Scratch.create();
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? findProgram('chromium') });
try {
  const repo = scratch.repo(
    {
      'package.json': { name: 'shop', type: 'module', scripts: { test: 'node --test', reindex: 'sleep 600' } },
      'slug.js': `${slug('/[^a-z0-9]+/g')}\n`,
      'slug.test.js': `${testOf('slug', 'slugify', DIGITS)}\n`,
    },
    'shop',
  );
  scratch.model = nextMove;
  scratch.drop(
    'night',
    NIGHT.map(({ turns: _turns, evidence: _evidence, ...task }) => ({ repo, ...task })),
  );
  scratch.agent();
  const server = scratch.spawn([process.execPath, CLI, 'ui']);
  const page = await browser.newPage({ viewport: { width: 1280, height: 1000 } });
  page.setDefaultTimeout(300_000);
  while (!server.output.includes('http://') && server.exitCode === null) await sleep(50);
  await page.goto(/http:\S+/.exec(server.output)[0]);
  for (const name of ['Ready to land 3', 'Failed 1', 'Running 1', 'Queued 1']) {
    await page.getByRole('navigation').getByRole('heading', { name }).waitFor();
  }
  await page.getByRole('navigation').getByText('Stacked').nth(2).waitFor();
  await page.locator('a.row[href="#task=accents"]').click();
  await page.getByText('Place in the stack').waitFor();
  await page.getByRole('tab', { name: 'Diff +' }).waitFor();
  await page.screenshot({ path: join(PROJECT, 'docs/review-page.png'), animations: 'disabled' });
} finally {
  await browser.close();
  await scratch.close();
}

function nextMove({ role, prompt, prompts, step }) {
  const { turns, evidence = [] } = NIGHT.find((task) => prompts[0].includes(task.prompt));
  if (role === 'execute') {
    const moves = turns[prompts.length - 1] ?? turns.at(-1);
    return moves[step] ?? moves.at(-1);
  }
  const review = reviewOf(prompt, 'PASS');
  for (const [index, text] of evidence.entries()) review.criteria[index].evidence = text;
  return { say: review };
}
