import { expect } from 'vitest';
import { open } from '../support/browser.ts';
import { simple, test } from '../support/world.ts';

const button = (scope, name) => scope.getByRole('button', { name, exact: true });

test('a resolution that comes while the page is open is shown, and lands only once it was listed', async ({
  quick,
}) => {
  const repo = quick.repo();
  const work = quick.write(
    'work.sh',
    String.raw`case $INTRAY_TASK_ID in
      resolve*) printf 'Hello\na\nb\nrefitted\n' > README.md ;;
      *) echo $INTRAY_TASK_ID >> README.md ;;
    esac`,
  );
  const task = (id) => simple(repo, { id, prompt: `Do ${id}\nrun: sh '${work}'` });
  await quick.run('b', task('b'));
  const { page, problems } = await open(quick);
  const dialog = page.getByRole('dialog');
  const added = () => page.locator('.diff-code-insert').allTextContents();
  await page.evaluate("location.hash = 'task=b&tab=diff'");
  await expect.poll(added).toEqual(['b']);
  await button(page, 'Land').click();
  await button(dialog, 'Land b').waitFor();

  const tip = quick.commit(repo, { 'README.md': 'Hello\na\n' });
  await quick.drain();
  await expect.poll(added).toEqual(['b', 'refitted']);
  await button(dialog, 'Land b').click();
  await dialog.getByText('It has changed since you saw it').waitFor();
  expect(quick.git(repo, 'rev-parse', 'main')).toBe(tip);
  await button(dialog, 'Close').click();

  await button(page, 'Its own change').click();
  await expect.poll(added).toEqual(['b']);
  await button(page, 'Preview').click();
  await dialog.locator('li', { hasText: /green.*It lands as resolve\.b/ }).waitFor();
  await button(dialog, 'Close').click();
  await button(page, 'Land').click();
  await dialog.getByText('It lands as resolve.b remade it').waitFor();
  await button(dialog, 'Land b').click();
  await dialog.getByText('landed', { exact: true }).waitFor();
  expect([quick.git(repo, 'show', 'main:README.md'), problems]).toEqual(['Hello\na\nb\nrefitted', []]);
});

test('two tabs share their comments, which go once as the answer', async ({ quick }) => {
  await quick.run('t', simple(quick.repo(), { prompt: 'run: seq 2 > two.txt', require_approval: 'result' }));
  const { page } = await open(quick);
  await page.evaluate("location.hash = 'task=t&tab=diff'");
  await button(page, 'Comment on line 1').click();
  await page.keyboard.type('First');
  const other = await page.context().newPage();
  await other.goto(page.url());
  await button(other, 'Comment on line 2').click();
  await other.keyboard.type('Second');
  await expect.poll(() => page.getByLabel('Your comment on two.txt, line 2').inputValue()).toBe('Second');
  await page.getByLabel('Your comment on two.txt, line 1').fill('First, again');
  await button(page, 'Review comments').click();
  await button(page, 'Send as the answer').click();
  await other.getByRole('region', { name: 'Draft comments' }).waitFor({ state: 'detached' });
  expect(quick.state('t').lead.notes).toEqual([expect.stringMatching(/> 1\nFirst, again\n.*> 2\nSecond$/s)]);
});

test('on a phone, removed tests show their own lines and bury nothing, and no text reads backwards', async ({
  quick,
}) => {
  const tests = Array.from({ length: 12 }, (_, n) => `test('case ${n}', () => {\n  expect(f(${n})).toBe(${n});\n});\n`);
  const repo = quick.repo({ 'a.test.js': tests.join('') });
  await quick.run('t', simple(repo, { prompt: 'Drop \u202Egnp.exe\nrun: sed -i.bak 1,30d a.test.js && rm *.bak' }));
  const { page } = await open(quick, { viewport: { width: 390, height: 844 } });
  await page.locator('.entry').waitFor();
  expect(await page.locator('.doubted').count()).toBe(4);
  expect((await page.locator('.top').boundingBox()).height).toBeLessThan(65);
  await page.locator('.entry').click();
  await expect
    .poll(() => page.locator('.code-excerpt .diff-code-selected').allTextContents())
    .toEqual([0, 1, 2].map((n) => `test('case ${n}', () => {`));
  expect(await page.locator('.question:visible').count()).toBe(3);
  await page.getByText('And 7 more').click();
  expect(await page.locator('.question:visible').count()).toBe(10);
  const words = await page.locator('body').textContent();
  expect([words.includes('Drop [U+202E]gnp.exe'), words.includes('\u202E')]).toEqual([true, false]);

  await page.evaluate("location.hash = 'task=absent'");
  await page.getByText('There is no task').getByRole('link', { name: 'Queue' }).click();
  await page.locator('.entry').waitFor();
});
