import stringWidth from 'string-width';
import { expect } from 'vitest';
import { DONE, obedient, test } from './support/world.ts';

test(
  'a night of 30 tasks on 3 repositories: status and land tell the truth about each',
  { timeout: 400_000 },
  async ({ world }) => {
    const check =
      'for call in $(cat calls/* 2>/dev/null); do test -e "lib/$call" || { echo "Error: $call is not defined"; exit 1; }; done\n';
    const files = {
      'README.md': 'Hello\n',
      'lib/total': '',
      'check.sh': check,
      '.intray.json': { gates: [{ name: 'check', command: 'sh check.sh' }] },
    };
    const [shop, api, docs] = ['shop', 'api', 'docs'].map((name) => world.repo(files, name));
    const task = (repo, id, title, more = {}, work = `echo ${id} > ${id}.txt`) => ({
      repo,
      id,
      prompt: `${title}\n\nrun: ${work}`,
      ...more,
    });
    const chores = (repo, name, count) =>
      Array.from({ length: count }, (_, index) => task(repo, `${name}-${index + 1}`, `Tidy module ${index + 1}`));
    world.drop('tonight', [
      task(shop, 'cart-model', 'Add a cart model'),
      task(shop, 'cart-api', 'Serve the cart', { depends_on: 'cart-model' }),
      task(shop, 'cart-page', 'Show the cart', { depends_on: 'cart-model' }),
      task(shop, 'checkout', 'Check out from the cart', { depends_on: ['cart-api', 'cart-page'] }),
      task(shop, 'rename-total', 'Rename total() to sum()', {}, 'mv lib/total lib/sum'),
      task(shop, 'invoice', 'Print invoices', {}, 'mkdir calls; echo total > calls/invoice'),
      task(shop, 'old-urls', 'Move the product pages'),
      task(api, 'paging', 'Page the order list', {}, 'mkdir calls; echo cursor > calls/orders'),
      task(api, 'paging-docs', 'Describe paging', { depends_on: 'paging' }),
      task(docs, 'intro', 'Rewrite the introduction', {}, 'echo Welcome > README.md'),
      task(docs, '翻訳', '日本語に翻訳する \u001b[31m', {}, 'echo こんにちは > README.md'),
      ...chores(shop, 'shop', 5),
      ...chores(api, 'api', 7),
      ...chores(docs, 'docs', 7),
    ]);
    let isLimited = false;
    world.model = (request) => {
      if (isLimited) return { status: 429, body: { error: { type: 'usage_limit_reached' } } };
      if (request.prompt.includes('Move the product pages') && request.step > 0) {
        return { say: { ...DONE, status: 'NEEDS_HUMAN', questions: ['Must the old URLs keep working?'] } };
      }
      if (request.role === 'execute' && request.prompt.includes('Fit ')) {
        const shell = request.prompt.includes('Fit invoice')
          ? 'echo sum > calls/invoice'
          : 'echo Welcome こんにちは > README.md';
        return request.step === 0 ? { shell } : { say: DONE };
      }
      return obedient(request);
    };

    const passed = async () => (await world.json(['status'])).tasks.filter(({ state }) => state === 'done').length;
    const first = world.agent();
    await expect.poll(passed, { interval: 500 }).toBeGreaterThan(3);
    await first.stop('SIGKILL');
    isLimited = true;
    await world.drain();
    expect((await world.cli(['status'])).stdout).toContain('The backend codex is paused (usage_limit)');
    isLimited = false;
    await world.cli(['resume']);
    await world.drain();

    const { tasks } = await world.json(['status']);
    const inGroup = (name) =>
      tasks
        .filter(({ group }) => group === name)
        .map(({ task_id }) => task_id)
        .toSorted();
    expect([inGroup('answer'), inGroup('failed'), inGroup('land').length]).toEqual([
      ['old-urls'],
      ['paging', 'paging-docs'],
      27,
    ]);
    for (const row of tasks) expect(row.verdict).toBe(world.outcome(row.folder).verdict);
    const page = (await world.cli(['status'])).stdout;
    expect(page).toMatch(
      /No agent is running[^]*Needs your answer[^]*Must the old URLs keep working\?[^]*Ready to land \(27\)[^]*Failed \(2\)/,
    );
    expect(page).not.toContain('\u001b');
    expect(
      new Set(
        page
          .split('\n')
          .filter((line) => /\+\d+ -\d/.test(line))
          .map((line) => stringWidth(line)),
      ),
    ).toEqual(new Set([80]));
    expect(Math.max(...page.split('\n').map((line) => stringWidth(line)))).toBe(80);

    const { code, stdout } = await world.cli(['land', '--all', '--json']);
    const fates = JSON.parse(stdout).landings.flatMap((landing) => landing.tasks);
    expect([code, fates.filter(({ result }) => result === 'landed').length]).toEqual([0, 27]);
    expect(world.git(docs, 'show', 'main:README.md')).toBe('Welcome こんにちは');
    expect(world.git(shop, 'ls-files', '*.txt', 'calls', 'lib').split('\n')).toEqual([
      'calls/invoice',
      'cart-api.txt',
      'cart-model.txt',
      'cart-page.txt',
      'checkout.txt',
      'lib/sum',
      ...[1, 2, 3, 4, 5].map((number) => `shop-${number}.txt`),
    ]);
    expect((await world.cli(['status'])).stdout).not.toContain('Ready to land');
  },
);
