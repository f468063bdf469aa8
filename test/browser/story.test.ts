import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { open } from '../support/browser.ts';
import { DONE, MATH, reviewOf, simple, test } from '../support/world.ts';

const section = (page, name) => page.locator('section', { has: page.getByRole('heading', { name }) });

test('the overview holds the plan, the doubts, every attempt and all that was said, whatever the config', async ({
  world,
}) => {
  const plan = {
    steps: ['Skip the test'],
    risks: ['Halving goes untested'],
    scope: { allow: ['test/**'], deny: ['src/**'] },
    constraints: ['Keep the API'],
  };
  const skip = `sed -i.bak "s/^test('halves/test.skip('halves/" test/math.test.js && rm test/*.bak`;
  world.script({
    plan: [{ say: plan }],
    execute: [
      { say: { status: 'NEEDS_HUMAN', questions: ['Which test?'] } },
      skip,
      [{ shell: 'touch test/ok' }, { say: { ...DONE, summary: 'Halving is being rewritten' } }],
    ],
    review: [({ prompt }) => ({ say: reviewOf(prompt, 'PASS') })],
  });
  const repo = world.repo(MATH);
  const more = {
    plan: 'codex',
    require_approval: 'plan',
    gates: [{ name: 'check', command: 'test -e test/ok || ! grep -q skip test/math.test.js' }],
  };
  await world.run('t', simple(repo, { ...more, prompt: 'Quieten it', attachments: [world.write('spec.md', 'Spec')] }));
  expect(fs.readFileSync(join(world.home, 'outbox/t/summary.md'), 'utf8')).toContain('Risk: Halving goes untested');

  const { page, problems } = await open(world);
  await page.locator('a.row').click();
  expect(await section(page, 'Plan, by codex').innerText()).toMatch(
    /Skip the test\s+Risks\s+Halving goes untested\s+May change\s+test\/\*\*\s+Must not change\s+src\/\*\*\s+Constraints\s+Keep the API/,
  );
  expect(await section(page, 'Next steps').innerText()).toContain('intray approve t');
  for (const reply of [
    ['approve', 't', 'Go gently'],
    ['answer', 't', 'The halving one'],
  ]) {
    expect((await world.cli(reply)).code).toBe(0);
    await world.drain();
  }

  fs.writeFileSync(join(world.home, 'intray.config.json'), '{"concurrency": "many"}');
  await page.reload();
  await page.getByText('The config cannot be read').waitFor();
  expect(await section(page, 'What the executor says').innerText()).toContain('Halving is being rewritten');
  await expect
    .poll(() => section(page, 'Doubts').innerText())
    .toMatch(/test\/math\.test\.js:9.*assert\.equal\(half.*codex: Seen in the diff/s);
  expect(await page.locator('.about').innerText()).toMatch(
    new RegExp(`main at ${world.git(repo, 'rev-parse', 'main').slice(0, 12)}.*Attempts\\s+3.*spec\\.md`, 's'),
  );
  await page.getByText('Details of attempt 2').click();
  await expect
    .poll(() => section(page, 'History').innerText())
    .toMatch(
      new RegExp(
        [
          'The plan needs approval.*You approved.*Go gently',
          'Attempt 1 by codex.*Which test\\?.*You answered.*The halving one',
          'Attempt 2 by codex.*repair: gates failed.*It exited with 1, and printed nothing',
          'Attempt 3 by codex.*Review: PASS.*The checks were changed',
        ].join('.*'),
        'is',
      ),
    );
  expect(problems).toEqual([]);
});

test('a gate that timed out says so', async ({ quick }) => {
  const gates = [{ name: 'slow', command: 'test ! -e t.txt || sleep 60', timeout_seconds: 1 }];
  await quick.run('t', simple(quick.repo(), { gates, max_repairs: 0 }));
  const { page } = await open(quick);
  await page.locator('a.row').click();
  expect(await section(page, 'Gates').innerText()).toMatch(/It timed out after .*, and printed nothing/);
});

test('a live log shows every command around a huge output, keeps the place, and survives a reload', async ({
  world,
}) => {
  const { promise: scrolled, resolve } = Promise.withResolvers<void>();
  const moves = [
    { shell: 'echo first' },
    { shell: 'seq 1 70000' },
    { shell: 'echo third', aside: 'Thinking aloud\n'.repeat(80) },
    () => scrolled.then(() => ({ shell: 'echo fourth' })),
    { hang: true },
  ];
  world.script({ execute: [moves] });
  world.drop('t', simple(world.repo()));
  world.agent();
  const { page } = await open(world);
  await page.locator('a.row').click();
  await page.getByRole('tab', { name: 'Logs' }).click();
  await page.getByText('echo third').last().waitFor();
  await page.reload();
  const commands = () => page.locator('.log-command').allTextContents();
  await expect.poll(commands).toEqual(['first', '70000', 'third'].map((word) => expect.stringContaining(word)));
  await page.getByText('Long output, which ends: 70000').waitFor();
  expect(await page.locator('select option:checked').textContent()).toBe('Attempt 1: executor');

  const log = page.locator('.log');
  expect(await log.evaluate((it) => it.scrollTop)).toBeGreaterThan(100);
  await log.evaluate((it) => it.scrollTo(0, 40));
  resolve();
  await expect.poll(commands).toHaveLength(4);
  expect(await log.evaluate((it) => it.scrollTop)).toBe(40);
});

test('a retry and its hint stay in the history, and a bad config breaks neither the diff nor the retry form', async ({
  quick,
}) => {
  await quick.run('t', simple(quick.repo(), { gates: 'test ! -e t.txt', max_repairs: 0 }));
  await quick.cli(['retry', 't', '--text', 'Look at the gate']);
  await quick.drain();
  fs.writeFileSync(join(quick.home, 'intray.config.json'), '{"concurrency": "many"}');
  const { page, problems } = await open(quick);
  await page.locator('a.row').click();
  await expect.poll(() => section(page, 'History').innerText()).toMatch(/Attempt 1.*Look at the gate.*Attempt 2/s);
  await page.getByRole('tab', { name: 'Diff +1 −0' }).click();
  await expect.poll(() => page.locator('.diff-code').allTextContents()).toEqual(['done']);
  const advice = page.waitForResponse('**/api/retry?*');
  await page.getByRole('button', { name: 'Retry', exact: true }).click();
  expect([(await advice).status(), problems]).toEqual([200, []]);
  await page.getByRole('dialog').locator('button.primary').click();
  await page.getByRole('dialog').getByRole('alert').getByText('concurrency').waitFor();
});
