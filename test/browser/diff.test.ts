import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { open } from '../support/browser.ts';
import { PNG } from '../support/images.ts';
import { simple, test } from '../support/world.ts';

const numbered = (count: number, word = 'line') =>
  Array.from({ length: count }, (_, n) => `${word} ${n + 1}\n`).join('');
const fileOf = (page, name: string) =>
  page.locator('.changed-file', { has: page.locator('summary', { hasText: name }) });

async function openDiff(world) {
  const opened = await open(world, { viewport: { width: 1400, height: 900 } });
  await opened.page.evaluate("location.hash = 'task=t'");
  await opened.page.getByRole('tab', { name: 'Diff' }).click();
  return opened;
}

async function show(page, name: string) {
  await page.getByRole('list', { name: 'Changed files' }).getByRole('button', { name }).click();
  return fileOf(page, name);
}

test('each kind of change shows as git counts it, and still does once the repository is gone', async ({ quick }) => {
  const repo = quick.repo({
    'a.png': PNG,
    'code.ts': `${numbered(60, '//')}const price = 10;\n${numbered(30, '// end')}`,
    'ends.txt': 'one\ntwo\n',
    'latin.txt': Buffer.from('café\n', 'latin1'),
    'link.txt': 'text\n',
    'old "name".txt': numbered(50),
    'run.sh': 'true\n',
  });
  const work = quick.path('work.sh');
  quick.write(
    work,
    String.raw`head -c 1800000 /dev/urandom >> a.png
    seq 3000 > b.lock
    sed 's/price = 10/price = 25/' code.ts > next && mv next code.ts
    printf 'one\r\ntwo\r\n' > ends.txt
    printf 'caf\303\251\n' > latin.txt
    ln -sf run.sh link.txt
    mv 'old "name".txt' 'né w.txt'
    chmod +x run.sh
    printf 'admin\342\200\256 user' > turned.txt
    echo '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="7"><script>console.error("ran")</script></svg>' > z.svg`,
  );
  await quick.run('t', simple(repo, { prompt: `run: sh ${work}` }));
  const { page, problems } = await openDiff(quick);
  expect(quick.git(repo, 'diff', '--shortstat', 'main', 'intray/t')).toMatch(/10 files.* 3007 ins.* 5 del/);
  await page.getByText('10 files +3007 −5').waitFor();
  await page.getByRole('tab', { name: 'Diff +3007 −5' }).waitFor();
  const folded = await page.locator('.changed-file:not([open]) .file-name').allTextContents();
  expect(folded).toEqual(['b.lock']);
  await expect
    .poll(() => fileOf(page, 'a.png').locator('figcaption').allTextContents())
    .toEqual(['Before 1 × 1', 'After 1 × 1']);

  const code = await show(page, 'code.ts');
  await expect.poll(() => code.locator('.diff-code-edit').allTextContents()).toEqual(['10', '25']);
  await code.locator('[data-token~=keyword]').first().waitFor();
  await code.getByRole('button', { name: 'More above' }).click();
  await code.getByRole('button', { name: 'Show 37 lines' }).click();
  await code.getByRole('button', { name: 'Show the rest' }).click();
  await expect.poll(() => code.locator('.diff-line').count()).toBe(92);
  expect(await code.locator('.file-gap').count()).toBe(0);
  await page.getByRole('button', { name: 'Side by side' }).click();
  await expect
    .poll(() => code.locator('.diff-line-compare td').allTextContents())
    .toEqual(['61', 'const price = 10;', '61', 'const price = 25;']);

  const expectKinds = async () => {
    for (const [name, texts] of Object.entries({
      'ends.txt': ['Line ends: LF → CRLF', 'oneCR'],
      'latin.txt': ['Encoding: Latin-1 → UTF-8', '1café1café'],
      'link.txt': ['file → symlink', 'text', 'run.sh'],
      'né w.txt': ['renamed from old "name".txt'],
      'run.sh': ['file → executable'],
      'turned.txt': ['adminU+202E user', 'no newline'],
    })) {
      const file = await show(page, name);
      for (const text of texts) await expect.poll(() => file.textContent()).toContain(text);
    }
  };
  await expectKinds();
  await (await show(page, 'z.svg')).getByText('9 × 7').waitFor();
  expect(problems).toEqual([]);

  fs.rmSync(repo, { recursive: true });
  const later = (await openDiff(quick)).page;
  await later.getByText('the patch that was kept').waitFor();
  await later.getByText('10 files +3007 −5').waitFor();
  await (await show(later, 'code.ts')).getByText('57 lines left out').waitFor();
  await (await show(later, 'link.txt')).getByText('run.sh').waitFor();
});

test('comments survive a reload, stay with their commit, and go back as one follow-up', async ({ quick }) => {
  const repo = quick.repo();
  await quick.run('t', simple(repo, { prompt: 'run: echo Welcome > README.md' }));
  const { page } = await openDiff(quick);
  await page.getByRole('button', { name: 'Comment on removed line 1' }).click();
  await page.keyboard.type('Keep this');
  await page.getByRole('button', { name: 'Comment on removed line 1' }).click();
  await page.keyboard.type(' line');
  await page.reload();
  await page.getByRole('tab', { name: 'Diff' }).click();
  expect(await page.getByLabel('Your comment on README.md, removed line 1').inputValue()).toBe('Keep this line');
  const first = quick.git(repo, 'rev-parse', 'intray/t');

  await page.getByRole('button', { name: 'Review comments' }).click();
  await quick.cli(['retry', 't', '--text', 'More\nrun: echo more > more.txt']);
  await quick.drain();
  await page.getByText('1 draft comment, 1 on an older commit').waitFor();
  await page.getByRole('button', { name: 'Send and retry' }).click();
  await page.getByRole('alert').getByText('Your comments are kept').waitFor();
  await page.getByRole('button', { name: 'Close' }).click();
  await page.getByText('2 files').waitFor();
  await fileOf(page, 'README.md').getByText('Welcome').waitFor();
  expect(await page.locator('.diff textarea').count()).toBe(0);

  await page.getByRole('button', { name: 'Since the last attempt' }).click();
  await expect.poll(() => page.locator('.diff-code').allTextContents()).toEqual(['more']);
  await page.getByRole('tab', { name: 'Diff +1 −0' }).waitFor();
  await page.getByRole('button', { name: 'Comment on line 1' }).click();
  await page.keyboard.type('Say less');
  await page.getByRole('button', { name: 'Review comments' }).click();
  await page.getByRole('button', { name: 'Send and retry' }).click();
  await page.getByRole('region', { name: 'Draft comments' }).waitFor({ state: 'detached' });
  await quick.drain();
  const prompt = fs.readFileSync(join(quick.home, 'state/t/attempt-2/prompt.md'), 'utf8');
  expect(prompt).toContain(
    `README.md, removed line 1 (as of commit ${first.slice(0, 10)}; the line may have moved or changed since):\n> Hello\nKeep this line\n\nmore.txt, line 1:\n> more\nSay less`,
  );
});

test('after a landing and a retry it shows what Land will do, and draws a long file as it is reached', async ({
  quick,
}) => {
  await quick.run('t', simple(quick.repo(), { prompt: 'run: echo one > one.txt' }));
  await quick.cli(['land', 't']);
  await quick.cli(['retry', 't', '--text', 'More\nrun: seq 20000 > two.txt']);
  await quick.drain();
  const { page, problems } = await openDiff(quick);
  await page.getByText('This is the rest, which Land will apply').waitFor();
  await page.getByRole('tab', { name: 'Diff +20000 −0' }).waitFor();
  await page.getByRole('button', { name: 'Comment on line 1', exact: true }).waitFor();
  expect(await page.locator('summary .file-name').allTextContents()).toEqual(['two.txt']);
  expect(await page.locator('.diff-line').count()).toBeLessThan(500);
  await page.locator('.changed-file').evaluate((file) => file.scrollIntoView(false));
  await page.locator('.diff-code', { hasText: '20000' }).waitFor();
  expect(problems).toEqual([]);
});
