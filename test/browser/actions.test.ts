import fs from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect } from 'vitest';
import { open } from '../support/browser.ts';
import { simple, test } from '../support/world.ts';

/** Set INTRAY_TEST_SEED to repeat or vary the random run. */
const SEED = Number(process.env.INTRAY_TEST_SEED ?? 1);

/** Opens a task's dialog by its button. */
async function begin(page, id, name) {
  await page.locator(`a.row[href="#task=${id}"]`).click();
  await page.getByRole('heading', { level: 1 }).getByText(id).waitFor();
  await page.getByRole('main').getByRole('button', { name, exact: true }).click();
  return page.getByRole('dialog');
}

async function confirm(dialog) {
  await dialog.locator('button.primary').click();
  await dialog.waitFor({ state: 'detached' });
}

test('a task is written with an attachment, outlives a reload, and is queued once', async ({ quick }) => {
  const repo = quick.repo();
  const { page } = await open(quick);
  const dialog = page.getByRole('dialog');
  const attach = (text) =>
    dialog
      .getByLabel('Attachments')
      .setInputFiles({ name: 'spec.txt', mimeType: 'text/plain', buffer: Buffer.from(text) });
  await page.getByRole('button', { name: 'New task' }).click();
  await dialog.getByLabel('What to do').fill('Greet the user');
  await dialog.getByLabel('Commands that must pass').fill('true\ntest -d .');
  await dialog.getByLabel('Set an option').selectOption('priority');
  await dialog.getByRole('textbox', { name: 'priority' }).fill('5');
  await dialog.getByLabel('Repository', { exact: true }).fill(join(repo, 'absent'));
  await attach('Be kind');
  await page.reload();
  await page.getByRole('button', { name: 'New task' }).click();
  const refusal = async (words) => {
    await dialog.locator('button.primary').click();
    await dialog.getByRole('alert').getByText(words).waitFor();
  };
  await refusal('Attach spec.txt again');
  await attach('');
  await refusal(/repo: .*absent/);
  await dialog.getByLabel('Repository', { exact: true }).fill(repo);
  await refusal('attachments: spec.txt is empty');
  await dialog.getByRole('button', { name: 'Remove spec.txt' }).click();
  await attach('Be kind');

  // The request arrives twice, as after an answer that was lost.
  await page.route('**/api/add', async (route) => {
    const [response] = await Promise.all([route.fetch(), route.fetch()]);
    await route.fulfill({ response });
  });
  await confirm(dialog);
  const folder = join(quick.home, 'state/greet-the-user');
  expect(fs.readdirSync(join(quick.home, 'state')).toSorted()).toEqual(['_agent', 'greet-the-user']);
  expect(JSON.parse(fs.readFileSync(join(folder, 'task.json'), 'utf8'))).toMatchObject({
    gates: ['true', 'test -d .'],
    priority: 5,
  });
  expect(fs.readFileSync(join(folder, 'attachments/spec.txt'), 'utf8')).toBe('Be kind');
  await page.getByRole('button', { name: 'New task' }).click();
  await expect.poll(() => dialog.getByLabel('Repository', { exact: true }).inputValue()).toBe(repo);
  expect(await dialog.getByLabel('What to do').inputValue()).toBe('');
});

test('an answer is kept as a draft and is never only spaces; plans and reviews have forms', async ({ quick }) => {
  const repo = quick.repo();
  await quick.run('all', [
    simple(repo, { id: 'asks', require_approval: 'result' }),
    simple(repo, { id: 'plans', plan: 'lead' }),
    ...['judged', 'pasted'].map((id) => simple(repo, { id, review: 'lead', acceptance_criteria: 'It greets' })),
  ]);
  const { page } = await open(quick);
  const dialog = await begin(page, 'asks', 'Answer');
  const answer = dialog.getByLabel('Your answer');
  await answer.fill('   ');
  await page.keyboard.press('Control+Enter');
  expect(await answer.evaluate((field) => field.validationMessage)).toContain('Spaces alone');
  await answer.fill('Use French');
  for (const leave of [() => page.keyboard.press('Escape'), () => page.goBack(), () => page.reload()]) {
    await leave();
    await dialog.waitFor({ state: 'detached' });
    await begin(page, 'asks', 'Answer');
    expect(await answer.inputValue()).toBe('Use French');
  }
  await confirm(dialog);
  expect(quick.state('asks').lead.notes).toEqual(['Use French']);

  await begin(page, 'plans', 'Give a plan');
  await dialog.getByLabel('Steps').fill('Read\n\nWrite');
  await dialog.getByLabel('Paths that it may change').fill('*.txt');
  await confirm(dialog);
  expect(quick.state('plans').work.plan).toMatchObject({ steps: ['Read', 'Write'], scope: { allow: ['*.txt'] } });

  await begin(page, 'judged', 'Give a review');
  await dialog.getByRole('group', { name: 'It greets' }).getByLabel('Not fine').check();
  await dialog.getByLabel('What you saw of AC1').fill('No greeting');
  await dialog.getByLabel('Fail', { exact: true }).check();
  await dialog.getByLabel('The smallest change').fill('Say hello');
  await confirm(dialog);
  expect(quick.state('judged').evidence.review).toMatchObject({
    verdict: 'FAIL',
    criteria: [{ id: 'AC1', status: 'FAIL', evidence: 'No greeting' }],
    repair_request: 'Say hello',
  });

  await begin(page, 'pasted', 'Give a review');
  await dialog.getByLabel("Use a chat's answer").check();
  await dialog
    .getByLabel('Paste the review')
    .fill('Here: {"verdict":"PASS","criteria":[{"id":"AC1","status":"PASS"}]}');
  await confirm(dialog);
  expect(quick.state('pasted').evidence.review.verdict).toBe('PASS');
});

test('a retry offers its cure, is refused once the task has changed, and can cover all that failed', async ({
  quick,
}) => {
  const repo = quick.repo();
  await quick.run('all', [
    simple(repo, { id: 'idle', prompt: 'run: true', max_repairs: 0 }),
    ...['one', 'two'].map((id) => simple(repo, { id, gates: `test ! -e ${id}.txt`, max_repairs: 0 })),
  ]);
  const { page } = await open(quick);
  const dialog = await begin(page, 'idle', 'Retry');
  await dialog.getByLabel('Set allow to no_changes').check();
  await confirm(dialog);

  await begin(page, 'one', 'Retry');
  await quick.cli(['retry', 'one', '--set', 'gates=true']);
  await quick.drain();
  await dialog.locator('button.primary').click();
  await dialog.getByText('one has changed since you saw it. It has passed.').waitFor();
  expect(['idle', 'one'].map((id) => quick.state(id).state)).toEqual(['done', 'done']);
  await page.keyboard.press('Escape');

  await page.getByRole('button', { name: 'Retry all' }).click();
  await dialog.getByRole('button', { name: 'Retry 1' }).waitFor();
  await confirm(dialog);
  expect(quick.state('two').state).toBe('pending');
});

test('a task that ran out of tokens is retried with more', async ({ world }) => {
  const { next_steps } = await world.run('t', simple(world.repo(), { max_tokens: 1, gates: 'test ! -e t.txt' }));
  const { page } = await open(world);
  const dialog = await begin(page, 't', 'Retry');
  await dialog.getByText('Without this, it stops again').waitFor();
  await confirm(dialog);
  expect(next_steps.at(-1)).toContain(`--set max_tokens=${world.state('t').lead.options.max_tokens} `);
});

test('of two replies to the same state, the agent applies one', async ({ quick }) => {
  await quick.run('t', simple(quick.repo()));
  const { page } = await open(quick);
  const details = page.waitForResponse('**/api/task?*');
  await page.locator('a.row').click();
  const { seen } = await (await details).json();
  quick.drop('first', { reply_to: 't', action: 'retry', text: 'More', seen });
  await quick.drain();
  quick.drop('second', { reply_to: 't', action: 'retry', text: 'Other', seen });
  await quick.drain();
  expect(quick.state('t').lead.notes).toEqual(['More']);
  expect(quick.outcome('second').reason.message).toContain('t has changed since you saw it');
});

test('rejected files are mended or cleared, work is opened, and edits in place are undone', async ({ quick }) => {
  const repo = quick.repo();
  quick.drop('typo', { repo, promt: 'Greet' });
  quick.drop('junk', '[1]');
  await quick.run('branch', simple(repo));
  await quick.run('here', simple(repo, { workspace: 'in_place', prompt: 'run: touch a.txt b.txt' }));
  const { page } = await open(quick);
  const dialog = await begin(page, 'typo', 'Mend');
  await dialog.getByRole('textbox').fill(JSON.stringify({ repo: join(repo, 'absent'), prompt: 'Greet' }));
  await dialog.locator('button.primary').click();
  await dialog.getByRole('alert').getByText('absent').waitFor();
  await dialog.getByRole('textbox').fill(JSON.stringify({ repo, prompt: 'Greet' }));
  await confirm(dialog);
  expect(quick.state('typo').state).toBe('pending');
  await confirm(await begin(page, 'junk', 'Clear'));
  await page.locator('a.row[href="#task=junk"]').waitFor({ state: 'detached' });
  const kept = fs.globSync(join(quick.home, 'state/_agent/cleared/*/original.txt')).toSorted();
  expect(kept.map((path) => fs.readFileSync(path, 'utf8'))).toEqual(['[1]', expect.stringContaining('promt')]);

  await begin(page, 'branch', 'Open');
  await dialog.locator('button.primary').click();
  expect(fs.readFileSync(join(await dialog.locator('pre').textContent(), 'branch.txt'), 'utf8')).toBe('done\n');
  await page.keyboard.press('Escape');

  await begin(page, 'here', 'Undo');
  await dialog.getByLabel('Keep b.txt').check();
  await expect.poll(() => dialog.getByRole('listitem').allTextContents()).toEqual(['a.txt']);
  await dialog.locator('button.primary').click();
  await dialog.getByText('To take this back').waitFor();
  expect(quick.git(repo, 'status', '--short')).toBe('?? b.txt');
});

test(`random typing and clicking changes no branch and no task (seed ${SEED})`, async ({ quick }) => {
  const repo = quick.repo();
  const ids = ['passed', 'asks', 'failed', 'judged'];
  await quick.run('all', [
    simple(repo, { id: 'passed' }),
    simple(repo, { id: 'asks', require_approval: 'result' }),
    simple(repo, { id: 'failed', gates: 'test ! -e failed.txt', max_repairs: 0 }),
    simple(repo, { id: 'judged', review: 'lead' }),
  ]);
  const facts = () => [
    quick.git(repo, 'for-each-ref', 'refs/heads'),
    fs.readdirSync(join(quick.home, 'state')),
    ids.map((id) => quick.state(id)),
  ];
  const before = facts();
  const { page, problems } = await open(quick);
  const dialog = page.getByRole('dialog');

  // Words typed with the focus on the page are no shortcuts, and Enter in a field sends nothing.
  await page.locator('a.row[href="#task=passed"]').click();
  await page.getByRole('button', { name: 'Retry', exact: true }).waitFor();
  await page.keyboard.type('billing report\n');
  expect(await dialog.count()).toBe(0);
  await begin(page, 'failed', 'Retry');
  await dialog.getByLabel('Set an option').selectOption('priority');
  await dialog.getByRole('textbox', { name: 'priority' }).pressSequentially('5\n');

  const words = ['billing report', 'land all', 'yes', 'retry', 'cancel', 'zzz', '/', 'l', 'n', 'v', 'j', 'x', 'a'];
  const keys = ['Enter', 'Space', 'Tab', 'Shift+Tab', 'Escape', 'Backspace', 'ArrowDown'];
  const move = fc.record({ kind: fc.nat(5), pick: fc.noBias(fc.nat(9999)) });
  const decisive = '[aria-keyshortcuts="Control+Enter"], [type=file]';
  let inDialogs = 0;
  for (const { kind, pick } of await fc.sample(fc.noBias(move), { seed: SEED, numRuns: 200 })) {
    const isOpen = (await dialog.count()) > 0;
    inDialogs += Number(isOpen);
    if (kind < 2) await page.keyboard.type(words[pick % words.length]);
    else if (kind < 4) await page.keyboard.press(keys[pick % keys.length]);
    else {
      const controls = isOpen
        ? `dialog[open] :is(button, input, textarea, summary):not(${decisive})`
        : 'a.row, nav input, .actions > button';
      const box = await page.locator(controls).evaluateAll((all, number) => {
        const shown = all.filter((control) => control.checkVisibility());
        const control = shown[number % shown.length];
        control?.scrollIntoView({ block: 'center' });
        return control?.getBoundingClientRect().toJSON();
      }, pick);
      if (box) await page.mouse.click(box.x + box.width / 2, box.y + box.height / 2);
    }
  }
  expect(inDialogs).toBeGreaterThan(20);
  expect([facts(), problems]).toEqual([before, []]);
});
