import { expectAccessibleEverywhere, open } from '../support/browser.ts';
import { PNG } from '../support/images.ts';
import { simple, test, writing } from '../support/world.ts';

const button = (scope, name) => scope.getByRole('button', { name, exact: true });

async function show(page, id) {
  await page.locator(`a.row[href="#task=${id}"]`).click();
  await page.getByRole('heading', { level: 1 }).getByText(id).waitFor();
  await page.locator('.story li').first().waitFor();
}

/** Opens a dialog by its button, and checks it once it shows `text`. */
async function checkDialog(page, name, text) {
  await button(page, name).click();
  await page.getByRole('dialog').getByText(text).first().waitFor();
  await expectAccessibleEverywhere(page);
  await page.keyboard.press('Escape');
  await page.getByRole('dialog').waitFor({ state: 'detached' });
}

test('a passed task is accessible: its overview, diff, logs and landing', async ({ quick }) => {
  const code = (price) => `${'// Prices\n'.repeat(9)}export const price = cents(${price}, 'net'); // Rounded\n`;
  const work = writing({ 'price.ts': code(25), 'ends.txt': 'one\r\n' });
  const repo = quick.repo({ 'price.ts': code(10), 'a.png': PNG });
  await quick.run('t', simple(repo, { prompt: `Raise the price\nrun: echo >> a.png; ${work}`, gates: 'echo fine' }));
  const { page } = await open(quick);
  await show(page, 't');
  await page.getByText('Details of attempt 1').click();
  await expectAccessibleEverywhere(page);

  await page.getByRole('tab', { name: 'Diff' }).click();
  await page.getByRole('button', { name: 'Comment on line 10' }).click();
  await page.keyboard.type('Why?');
  for (const layout of ['Unified', 'Side by side']) {
    await button(page, layout).click();
    await page.locator('[data-token~=keyword]').first().waitFor();
    await expectAccessibleEverywhere(page);
  }
  await button(page, 'Review comments').click();
  await button(page, 'Send and retry').waitFor();
  await expectAccessibleEverywhere(page);

  await page.getByRole('tab', { name: 'Logs' }).click();
  await page.locator('.log span').first().waitFor();
  await expectAccessibleEverywhere(page);
  await checkDialog(page, 'Land', 'Land t');
  await checkDialog(page, 'Preview', /^green$/);
});

test('a task that waits or has failed is accessible, and so is each form', async ({ quick }) => {
  const repo = quick.repo();
  await quick.run('all', [
    simple(repo, { id: 'asks', require_approval: 'result' }),
    simple(repo, { id: 'plans', plan: 'lead' }),
    simple(repo, { id: 'judged', review: 'lead', acceptance_criteria: 'It greets' }),
    simple(repo, { id: 'fails', gates: 'seq 40; test ! -e fails.txt', max_repairs: 0 }),
  ]);
  const { page } = await open(quick);
  await show(page, 'asks');
  await expectAccessibleEverywhere(page);
  await checkDialog(page, 'Answer', 'Your answer');
  await show(page, 'plans');
  await checkDialog(page, 'Give a plan', 'Steps');
  await show(page, 'judged');
  await checkDialog(page, 'Give a review', 'Verdict');
  await show(page, 'fails');
  await expectAccessibleEverywhere(page);
  await checkDialog(page, 'Retry', 'What to do differently');
  await checkDialog(page, 'New task', 'What to do');
});

test('a running task is accessible', async ({ quick }) => {
  quick.drop('t', simple(quick.repo(), { prompt: 'run: sleep 600' }));
  quick.agent();
  const { page } = await open(quick);
  await show(page, 't');
  await page.locator('main .badge.busy').waitFor();
  await expectAccessibleEverywhere(page);
});
