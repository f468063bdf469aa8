import { once } from 'node:events';
import fs from 'node:fs';
import { get } from 'node:http';
import { join } from 'node:path';
import { expect } from 'vitest';
import { open, serve } from '../support/browser.ts';
import { DONE, simple, test } from '../support/world.ts';

/** A fast typist's Escape and next key, both before the browser has told the page that the dialog closed. */
function closeAndPress(page, key) {
  return page.evaluate(`new Promise((resolve) => {
    const dialog = document.querySelector('dialog');
    dialog.addEventListener('close', () => setTimeout(resolve));
    dialog.close();
    dispatchEvent(new KeyboardEvent('keydown', { key: '${key}' }));
  })`);
}

test('by keyboard alone: answer a question, read the diff, and land the task', async ({ world }) => {
  const repo = world.repo();
  world.script({
    execute: [{ say: { status: 'NEEDS_HUMAN', questions: ['Which greeting?'] } }, 'echo Welcome > README.md'],
  });
  const { page, problems } = await open(world);
  await page.getByText('Your tray is empty').waitFor();
  world.drop('greet', simple(repo, { acceptance_criteria: 'It greets' }));
  world.agent();

  await page.getByRole('navigation').getByText('Which greeting?').waitFor();
  await page.keyboard.press('j');
  await page.getByRole('button', { name: 'Answer' }).waitFor();
  await page.keyboard.press('a');
  await page.getByLabel('Your answer').waitFor();
  await closeAndPress(page, 'a');
  await page.getByLabel('Your answer').waitFor();
  await page.keyboard.type('Say welcome');
  await page.keyboard.press('Control+Enter');
  await page.getByText('Seen in the diff').waitFor();
  expect(world.turns()[1].prompt).toContain('Say welcome');

  await page.keyboard.press('2');
  await expect.poll(() => page.locator('.diff-code').allTextContents()).toEqual(['Hello', 'Welcome']);
  await page.keyboard.press('p');
  await page.getByRole('dialog').getByText('green', { exact: true }).waitFor();
  expect(world.git(repo, 'show', 'main:README.md')).toBe('Hello');
  await page.keyboard.press('Escape');
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  await page.keyboard.press('l');
  await page.getByRole('button', { name: 'Land greet' }).waitFor();
  await closeAndPress(page, 'l');
  await page.getByRole('button', { name: 'Land greet' }).waitFor();
  await page.keyboard.press('Control+Enter');
  await page.getByRole('dialog').getByText('landed', { exact: true }).waitFor();
  expect([world.git(repo, 'show', 'main:README.md'), problems]).toEqual(['Welcome', []]);
});

test('the filter keeps its focus and its text when it is cleared after matching nothing', async ({ quick }) => {
  await quick.run('t', simple(quick.repo(), { prompt: 'A billing report\nrun: touch t.txt' }));
  const { page } = await open(quick);
  await page.locator('a.row').click();
  await page.getByRole('button', { name: 'Land', exact: true }).waitFor();
  await page.keyboard.type('/zzz');
  await page.getByText('No task matches').waitFor();
  await page.keyboard.press('Control+a');
  await page.keyboard.press('Backspace');
  await page.keyboard.type('billing report');
  await expect.poll(() => page.locator('input:focus').count()).toBe(1);
  expect(await page.getByLabel('Filter tasks').inputValue()).toBe('billing report');
  await page.locator('a.row').waitFor();
  expect(await page.getByRole('dialog').count()).toBe(0);
});

test('the filter stays when the queue becomes empty', async ({ quick }) => {
  quick.drop('bad', '[1]');
  await quick.drain();
  const { page } = await open(quick);
  await page.locator('a.row').waitFor();
  await page.keyboard.press('/');
  fs.rmSync(join(quick.home, 'outbox'), { recursive: true });
  await page.getByText('Your tray is empty').waitFor();
  await page.keyboard.type('still here');
  expect(await page.locator('input:focus').count()).toBe(1);
  expect(await page.getByLabel('Filter tasks').inputValue()).toBe('still here');
});

test('the filter narrows only the list, and Escape clears both', async ({ quick }) => {
  await quick.run('t', simple(quick.repo(), { require_approval: 'result' }));
  const { page } = await open(quick);
  await page.locator('a.row').waitFor();
  await page.keyboard.type('/zzz');
  await page.getByText('No task matches').waitFor();
  expect([
    await page.getByRole('heading', { level: 1 }).textContent(),
    await page.locator('.tile[href="#task=t"] b').allTextContents(),
    await page.title(),
  ]).toEqual(['1 decision to make', ['1'], '(1) intray']);
  await page.keyboard.press('Escape');
  await page.locator('a.row').waitFor();
  expect(await page.getByLabel('Filter tasks').inputValue()).toBe('');
});

test('stray typing confirms neither a landing nor a reply', async ({ quick }) => {
  const repo = quick.repo();
  await quick.run('t', simple(repo));
  const { page } = await open(quick);
  const orders: unknown[] = [];
  // Asking for the tasks' resolutions changes nothing.
  const isOrder = (request) => request.method() === 'POST' && !request.url().endsWith('/refits');
  page.on('request', (request) => isOrder(request) && orders.push(request.postDataJSON()));
  await page.locator('a.row').click();
  for (const [key, button] of [
    ['l', 'Land t'],
    ['p', 'Land t'],
    ['r', 'Retry'],
  ]) {
    await page.getByRole('button', { name: 'Preview', exact: true }).waitFor();
    await page.keyboard.press(key);
    const confirm = page.getByRole('dialog').getByRole('button', { name: button });
    await confirm.waitFor();
    await page.keyboard.type('ing report\n');
    // Tab can bring the focus here too.
    await confirm.press('Space');
    await confirm.press('Enter');
    await page.keyboard.press('Escape');
    await page.getByRole('dialog').waitFor({ state: 'detached' });
  }
  expect(orders).toEqual([
    { tasks: [{ task_id: 't', commit: quick.outcome('t').commit, resolution: '' }], preview: true },
  ]);

  await page.keyboard.press('p');
  await page.getByRole('button', { name: 'Land t' }).waitFor();
  await page.keyboard.press('Control+Enter');
  await page.getByRole('dialog').getByText('landed', { exact: true }).waitFor();
  expect(quick.git(repo, 'rev-parse', 'main')).toBe(quick.outcome('t').commit);
});

test('approve, reject, retry and cancel work, at phone width too', async ({ quick }) => {
  const repo = quick.repo();
  await quick.run('all', [
    ...['yes', 'no'].map((id) => simple(repo, { id, require_approval: 'result' })),
    simple(repo, { id: 'again', gates: 'test ! -e again.txt' }),
    simple(repo, { id: 'never', depends_on: 'nothing' }),
  ]);
  const { page } = await open(quick, { viewport: { width: 375, height: 700 } });
  for (const [id, button, state] of [
    ['yes', 'Approve', 'done'],
    ['no', 'Reject', 'error'],
    ['again', 'Retry', 'pending'],
    ['never', 'Cancel task', 'canceled'],
  ]) {
    await page.locator(`a[href="#task=${id}"].row`).click();
    await page.getByRole('button', { name: button }).click();
    await page.getByRole('dialog').getByRole('button', { name: button }).click();
    await expect.poll(() => quick.state(id).state).toBe(state);
    expect(
      await page.evaluate(
        '[document.documentElement, document.querySelector("main")].every((it) => it.scrollWidth <= it.clientWidth)',
      ),
    ).toBe(true);
    await page.getByRole('link', { name: '← Queue' }).click();
  }
});

test('markup in an id, a prompt, a summary, a file name, a diff and a log stays text', async ({ world }) => {
  const markup = '<img src=x onerror=alert(1)>';
  world.script({ execute: [[{ shell: `echo '${markup}' > '${markup}'` }, { say: { ...DONE, summary: markup } }]] });
  await world.run('t', simple(world.repo(), { id: markup, prompt: markup, gates: `echo '${markup}'` }));
  const { page, problems } = await open(world);
  await page.locator('a.row').click();
  const shown = () => page.getByRole('tabpanel').getByText(markup).count();
  await expect.poll(shown).toBeGreaterThanOrEqual(3);
  for (const [tab, count] of Object.entries({ Diff: 3, Logs: 1 })) {
    await page.getByRole('tab', { name: tab }).click();
    await expect.poll(shown).toBe(count);
    expect(await page.locator('img[src=x]').count()).toBe(0);
  }
  expect(problems).toEqual([]);
});

test('the server wants its token, its own Host and its own Origin, and sets a strict CSP', async ({ quick }) => {
  await quick.run('t', simple(quick.repo()));
  const url = new URL(await serve(quick));
  const authorization = `Bearer ${url.hash.slice('#token='.length)}`;
  const ask = async (path, headers) => (await once(get(new URL(path, url), { headers }), 'response'))[0].resume();
  const tries = [
    { authorization },
    {},
    { authorization: 'Bearer wrong' },
    { authorization, host: `other.example:${url.port}` },
    { authorization, origin: 'http://other.example' },
  ];
  expect(await Promise.all(tries.map(async (headers) => (await ask('/api/queue', headers)).statusCode))).toEqual([
    200, 401, 401, 403, 403,
  ]);
  expect((await ask('/api/log?id=t&name=../../intray.config.json', { authorization })).statusCode).toBe(400);
  expect([url.hostname, (await ask('/', {})).headers['content-security-policy']]).toEqual([
    '127.0.0.1',
    expect.stringMatching(/^default-src 'none'; script-src 'self'/),
  ]);
});
