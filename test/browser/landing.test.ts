import fs from 'node:fs';
import { expect } from 'vitest';
import { open } from '../support/browser.ts';
import { CLI, simple, test } from '../support/world.ts';

const button = (scope, name) => scope.getByRole('button', { name, exact: true });
const badge = (scope, name) => scope.getByText(name, { exact: true });
/** No agent stacks these, so only `land` can find out how they fit. */
const alone = (repo, id, shell, more = {}) =>
  simple(repo, { id, prompt: `Do ${id}\nrun: ${shell}`, integrate: false, ...more });

test('a landing outlives its dialog and a reload, and can be stopped or taken up whoever began it', async ({
  quick,
}) => {
  const repo = quick.repo();
  const gates = [{ name: 'slow', command: `while test -e '${quick.path('hold')}'; do sleep 0.1; done` }];
  await quick.run('t', alone(repo, 't', 'touch t', { gates }));
  const tip = quick.commit(repo, { other: '1' });
  quick.write('hold', '');
  const { page, problems } = await open(quick);
  const [dialog, banner] = [page.getByRole('dialog'), page.locator('.landing-banner')];

  await button(page, 'Land all').click();
  await dialog.getByRole('heading', { name: 'repo · main' }).waitFor();
  await button(dialog, 'Land t').click();
  await dialog.getByText('Close does not stop it').waitFor();
  await page.reload();
  await banner.getByText(/Landing of 1 task on main in repo: running.*slow/).waitFor();
  expect((await quick.json(['status'])).landings).toMatchObject([{ state: 'running', targets: [{ branch: 'main' }] }]);
  await button(banner, 'Details').click();
  await button(dialog, 'Stop').click();
  await dialog.getByText('It was stopped').waitFor();
  await button(dialog, 'Close').click();
  await button(banner, 'Dismiss').click();

  const stopped = quick.spawn([process.execPath, CLI, 'land', 't']);
  await banner.getByText(/running.*slow/).waitFor();
  await button(banner, 'Details').click();
  await button(dialog, 'Stop').click();
  expect((await stopped.done).stderr).toContain('stopped from the review page');
  await banner.getByText('It was stopped').waitFor();
  await button(dialog, 'Close').click();

  const killed = quick.spawn([process.execPath, CLI, 'land', 't']);
  await banner.getByText(/running.*slow/).waitFor();
  killed.kill('SIGKILL');
  await banner.getByText('interrupted').waitFor();
  expect((await quick.cli(['status'])).stdout).toMatch(/interrupted.*\nGo on with: intray land t/);
  expect(quick.git(repo, 'rev-parse', 'main')).toBe(tip);

  fs.rmSync(quick.path('hold'));
  await button(banner.filter({ hasText: 'interrupted' }), 'Details').click();
  await button(dialog, 'Preview again').click();
  await button(dialog, 'Land t').click();
  await badge(dialog, 'landed').waitFor();
  await page.reload();
  await expect
    .poll(() => banner.locator('span').allInnerTexts())
    .toEqual(['Landing of 1 task on main in repo: 1 landed.']);
  expect([quick.git(repo, 'ls-tree', '--name-only', 'main', 't'), problems]).toEqual(['t', []]);
});

test('a conflict and a break show their evidence and a way on, and no longer look green', async ({ quick }) => {
  const repo = quick.repo();
  const gates = [{ name: 'check', command: 'if test -e x -a -e y; then echo "<b>x and y</b>"; exit 1; fi' }];
  await quick.run('all', [
    alone(repo, 'a', 'echo A > README.md; touch x', { gates }),
    alone(repo, 'b', 'echo B > README.md', { gates }),
    alone(repo, 'c', 'touch y', { gates }),
  ]);
  const { page, problems } = await open(quick);
  const dialog = page.getByRole('dialog');
  await button(page, 'Preview all').click();
  expect(await dialog.getByLabel('Files that conflict').innerText()).toBe('README.md');
  expect(await dialog.getByLabel("The gate's output").innerText()).toContain('<b>x and y</b>');
  await button(dialog, 'Redo b').click();
  await page.keyboard.press('Control+Enter');
  await dialog.getByText('queued again as a new task').waitFor();
  await button(dialog, 'Land a').click();
  await badge(dialog, 'landed').waitFor();
  await button(dialog, 'Close').click();

  await page.locator('a.row.bad').click();
  await page.getByText('It cannot land as it is').waitFor();
  expect(await page.getByLabel("The gate's output").innerText()).toContain('x and y');
  const { tasks } = await quick.json(['status']);
  expect(tasks.filter(({ group }) => group === 'land')).toMatchObject([
    { task_id: 'c', stack: { state: 'clash', with: ['a'] } },
  ]);
  expect([tasks.filter(({ group }) => group === 'queued').length, problems]).toEqual([1, []]);
});

test('Land all covers what the filter shows, refuses a changed task, and asks for a branch or a path', async ({
  quick,
}) => {
  const [repo, moved] = [quick.repo(), quick.repo(undefined, 'moved')];
  quick.git(repo, 'tag', 'v1');
  await quick.run('all', [
    ...['cart-1', 'cart-2', 'other'].map((id) => alone(repo, id, `echo more >> ${id}`)),
    alone(repo, 'cart-tag', 'touch tagged', { base: 'v1' }),
    alone(moved, 'away', 'touch away'),
  ]);
  const { page } = await open(quick);
  const dialog = page.getByRole('dialog');
  // The list gets one row at a time, as if the rest were behind "Show more".
  await page.route(/api\/queue.*limit=\d\d\b/, (route) =>
    route.continue({
      url: route
        .request()
        .url()
        .replace(/limit=\d+/, 'limit=1'),
    }),
  );
  await page.getByLabel('Filter tasks').fill('cart-');
  await expect.poll(() => page.locator('a.row').count()).toBe(1);
  await button(page, 'Land all').click();
  await button(dialog, 'Land 3 tasks').waitFor();
  await quick.cli(['retry', 'cart-2', '--text', 'run: echo again >> cart-2']);
  await quick.drain();
  await button(dialog, 'Land 3 tasks').click();
  await dialog.getByText('It has changed since you saw it').waitFor();
  expect(quick.git(repo, 'ls-tree', '--name-only', 'main')).toBe('README.md\ncart-1');

  await dialog.getByLabel('Branch to land on').fill('main');
  await page.keyboard.press('Enter');
  await button(dialog, 'Land cart-tag').click();
  await badge(dialog, 'landed').waitFor();
  expect(quick.git(repo, 'ls-tree', '--name-only', 'main')).toBe('README.md\ncart-1\ntagged');
  await button(dialog, 'Close').click();

  fs.renameSync(moved, quick.path('elsewhere'));
  await page.getByLabel('Filter tasks').fill('away');
  await button(page, 'Preview all').click();
  await dialog.getByLabel('Where the repository is now').fill(quick.path('elsewhere'));
  await page.keyboard.press('Enter');
  await button(dialog, 'Land away').click();
  await badge(dialog, 'landed').waitFor();
  expect(fs.existsSync(quick.path('elsewhere', 'away'))).toBe(true);
});

test('the stack links a task and its resolution, and a pull request links only to the web', async ({ quick }) => {
  const repo = quick.repo();
  const keepBoth = `perl -ni -e 'print unless /^(<{7}|={7}|>{7})/' README.md`;
  const work = quick.write(
    'work.sh',
    `case $INTRAY_TASK_ID in resolve*) ${keepBoth} ;; *) echo $INTRAY_TASK_ID >> README.md ;; esac`,
  );
  await quick.run(
    'all',
    ['a', 'b'].map((id) => simple(repo, { id, prompt: `Do ${id}\nrun: sh '${work}'` })),
  );
  const { page, problems } = await open(quick);
  const [dialog, main] = [page.getByRole('dialog'), page.getByRole('main')];
  await button(page, 'Stacks').click();
  await expect.poll(() => dialog.locator('li').allTextContents()).toEqual(['stackeda Do a', 'stackedb Do b']);
  await dialog.getByRole('link', { name: 'b' }).click();
  await main.getByText('Place in the stack: 2 of 2').waitFor();
  await main.getByRole('link', { name: 'resolve.b' }).click();
  await main.getByText('resolves a clash of').getByRole('link', { name: 'b' }).click();
  await main.getByText('Fitted to a').waitFor();

  const problem = { message: 'The token was refused', cure: 'Make a new one.' };
  const record = {
    state: 'open',
    number: 7,
    head: 'intray/b',
    base: 'main',
    problem,
    follow_ups: [{ about: ['1', '2'] }],
  };
  const deliver = (url) =>
    fs.writeFileSync(`${quick.home}/state/b/pull-request.json`, JSON.stringify({ ...record, url }));
  deliver('http://127.0.0.1/shop/pull/7');
  expect(await main.getByRole('link', { name: 'pull/7' }).getAttribute('href')).toBe('http://127.0.0.1/shop/pull/7');
  await main.getByText('Follow-up 1: 2 comments or failed checks, sent back').waitFor();
  await main.getByText('Make a new one.').waitFor();
  deliver('javascript:void 0');
  await main.getByText('javascript:void 0').waitFor();
  expect([await page.locator('a[href^=javascript]').count(), problems]).toEqual([0, []]);
});
