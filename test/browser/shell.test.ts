import fs from 'node:fs';
import { basename, join } from 'node:path';
import { expect } from 'vitest';
import { findHome } from '../../src/store/home.ts';
import { pauseQueue } from '../../src/store/queue/queue-fault.ts';
import { QueueFault } from '../../src/system/errors.ts';
import { expectAccessible, expectAccessibleEverywhere, open, startServer } from '../support/browser.ts';
import { CLI, simple, test } from '../support/world.ts';

const listed = async (page) =>
  (await page.evaluate('[...document.querySelectorAll("a.row")].map((row) => row.hash.slice(6))')).toSorted();

test('the digest links to each task, rows say where they stand, and search covers what it should', async ({
  quick,
}) => {
  const repo = quick.repo(undefined, 'billing');
  await quick.run('all', [
    simple(repo, {
      id: 'ready',
      prompt: `Export invoices\n${'Mind the totals. '.repeat(40)}Zeppelin\nrun: touch "$(echo ledger).csv"`,
    }),
    simple(repo, { id: 'asks', require_approval: 'result' }),
    simple(repo, { id: 'fails', gates: 'test ! -e fails.txt' }),
    simple(repo, { id: 'refused', require_approval: 'result' }),
  ]);
  await quick.cli(['reject', 'refused']);
  const { page, problems } = await open(quick);
  await page.getByText('1 of 4 passed since').waitFor();
  const row = (id) => page.locator(`a.row[href="#task=${id}"]`);
  expect(await row('ready').textContent()).toMatch(/^Export invoices.*billing · ready/);
  expect(await row('refused').locator('.badge.quiet').textContent()).toBe('rejected');
  await expectAccessibleEverywhere(page);

  for (const [words, ids] of [
    ['zeppelin', ['ready']],
    ['undefined', []],
    ['ledger.csv', ['ready']],
    [basename(quick.root), []],
    ['intray/asks', ['asks']],
    ['null', []],
    ['BILLING', ['asks', 'fails', 'ready', 'refused']],
  ] as const) {
    await page.getByLabel('Filter tasks').fill(words);
    await expect.poll(() => listed(page)).toEqual(ids);
  }

  const opening = page.context().waitForEvent('page');
  await page
    .getByRole('main')
    .getByRole('link', { name: 'Export invoices' })
    .click({ modifiers: ['ControlOrMeta'] });
  const tab = await opening;
  await tab.getByRole('tab', { name: 'Diff' }).waitFor();
  expect([new URL(tab.url()).hash, await page.context().cookies(), problems]).toEqual(['#task=ready', [], []]);
  // A link with a wrong key must not lock the user out.
  await tab.goto(new URL('/#token=wrong', tab.url()).href);
  await tab.getByText('1 of 4 passed since').waitFor();
  await tab.close();

  // Only git knows of this change.
  quick.git(repo, 'merge', '-q', 'intray/ready');
  await row('ready').getByText('handled').waitFor();

  fs.writeFileSync(join(quick.home, 'intray.config.json'), '{ "concurency": 2 }');
  await page
    .getByRole('status')
    .getByText(/intray\.config\.json.*concurency/)
    .waitFor();
  await row('refused').click();
  await page.getByRole('main').locator('.badge.quiet', { hasText: 'rejected' }).first().waitFor();
  quick.configure({});
  await page.getByText('The config has a fault').waitFor({ state: 'detached' });
});

test('the empty page has advice that runs a task', async ({ quick }) => {
  const { page } = await open(quick);
  await page.getByText('Your tray is empty').waitFor();
  await expectAccessibleEverywhere(page);
  const [add, run] = await page.locator('.shell-command').allTextContents();
  const paste = (command, cwd) =>
    quick.spawn(['sh', '-c', `intray() { exec "${process.execPath}" "${CLI}" "$@"; }; ${command}`], {
      cwd,
      env: { INTRAY_HOME: '' },
    });
  const repo = quick.repo();
  quick.drop('dropped', simple(repo));
  fs.writeFileSync(join(quick.home, 'inbox', 'notes.md'), 'This is no task.');
  await page.getByText('dropped.json waits in the inbox.').waitFor();
  expect((await paste(add, repo).done).code).toBe(0);
  paste(run, repo);
  await page.locator('a.row', { hasText: 'Make slugify' }).waitFor();
  await page.locator('a.row.good[href="#task=dropped"]').waitFor();
});

test('pauses end at a button, and a killed agent and a stopped server are said plainly', async ({ quick }) => {
  const { page, server, url } = await open(quick);
  await page.getByRole('button', { name: 'Pause' }).click();
  await page.getByText('The queue is paused by hand').waitFor();
  const release = quick.path('release');
  quick.drop(
    'slow',
    simple(quick.repo(), { prompt: `run: for i in $(seq 300); do test -e ${release} || sleep 0.1; done; touch x` }),
  );
  const agent = quick.agent();
  await page.getByText('Waits for the queue, which is paused').waitFor();
  await page.getByRole('button', { name: 'Resume' }).click();
  await page.getByRole('heading', { name: 'Running 1' }).waitFor();

  await agent.stop('SIGKILL');
  fs.writeFileSync(release, '');
  await quick.cli(['add', 'Come next', '--id', 'next', '--repo', quick.path('repo')]);
  pauseQueue(
    findHome(quick.home),
    new QueueFault('login_required', 'The login has expired.', 'Run `codex login`.'),
    'codex',
  );
  await page.getByText('1 task was interrupted when its agent stopped.').waitFor();
  await page.getByText('Run codex login.').waitFor();
  await page.locator('a.row', { hasText: 'Waits for an agent' }).waitFor();
  await expectAccessibleEverywhere(page);
  await page.getByRole('button', { name: 'Try again now' }).click();
  await page.getByText('The backend codex').waitFor({ state: 'detached' });
  expect(quick.read('state/_agent/pause.json')).toBeUndefined();
  for (const [id, badge] of [
    ['slow', 'interrupted'],
    ['next', 'queued'],
  ]) {
    await page.locator(`a.row[href="#task=${id}"]`).click();
    await page.getByRole('main').locator('.badge', { hasText: badge }).first().waitFor();
    expect(await page.locator('body').textContent()).not.toMatch(/Running|Agent running|free slot/);
  }

  await server.stop();
  await page.getByText('The server has stopped').waitFor();
  expect([await listed(page), await page.locator('.agent').count()]).toEqual([[], 0]);
  await expectAccessible(page);
  const again = await startServer(quick, '--port', new URL(url).port);
  await page.getByText('This page has no valid key').waitFor();
  await page.goto(again.url);
  await expect.poll(() => listed(page)).toEqual(['next', 'slow']);
});
