import { setTimeout as sleep } from 'node:timers/promises';
import { chromium } from 'playwright-core';
import { CLI } from '../test/support/scratch.mjs';
import { homeWithHistory } from './history.mjs';
import { medians, must, quantile, row, runBatch, startAgent, timed, trivial, until } from './measure.mjs';

/** The review page in Chromium, with 10,000 tasks beside 10. */
export async function page(create) {
  const homes = [await homeWithHistory(create, 10_000), await homeWithHistory(create, 10)];
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM ?? (await must(homes[0].spawn(['which', 'chromium']).done)).trim(),
  });
  try {
    await queue(browser, homes);
  } finally {
    await browser.close();
  }
}

async function queue(browser, homes) {
  const compare = (measure, [large, small]) => row(`${measure}, 10,000 tasks`, 'ms', large, '10 tasks', small);
  const tabs = [];
  const firstSearches = [];
  for (const scratch of homes) {
    const server = scratch.spawn([process.execPath, CLI, 'ui']);
    await until(() => server.output.includes('http:'));
    const [tab, url] = [await browser.newPage(), /http:\S+/.exec(server.output)[0]];
    await firstRows(tab, url);
    firstSearches.push(await search(tab, 'old9'));
    tabs.push({ tab, url });
  }
  compare("The page's first search", firstSearches);

  const opening = tabs.map(({ url }) => async () => {
    const tab = await browser.newPage();
    const time = await timed(() => firstRows(tab, url));
    await tab.close();
    return time;
  });
  compare("The page's first rows", await medians(7, ...opening));
  const searching = tabs.map(
    ({ tab }) =>
      (round) =>
        search(tab, `old${round % 9}`),
  );
  compare('A search in the page', await medians(21, ...searching));

  const busy = [];
  for (const [index, scratch] of homes.entries()) {
    const agent = await startAgent(scratch);
    const samples = [];
    const batch = runBatch(scratch, 'busy', 30, () => trivial(scratch.repoPath)).then(() => 'ended');
    do samples.push(await searching[index](samples.length));
    while ((await Promise.race([batch, sleep(100)])) !== 'ended');
    await agent.stop();
    busy.push(samples);
  }
  compare(
    'A search while tasks end',
    busy.map((samples) => quantile(samples)),
  );
  compare(
    'A search while tasks end, 95th percentile',
    busy.map((samples) => quantile(samples, 0.95)),
  );
}

async function firstRows(tab, url) {
  await tab.goto(url, { waitUntil: 'commit' });
  await tab.locator('a.row').first().waitFor({ timeout: 120_000 });
}

/** The time from the typing until the list holds the task and only rows that match, by the page's own clock. */
function search(tab, id) {
  return tab.evaluate(`new Promise((resolve) => {
    const [input, began] = [document.getElementById('filter'), performance.now()];
    new MutationObserver((_, observer) => {
      const rows = [...document.querySelectorAll('a.row')];
      if (rows.length === 0 || !rows.every((row) => row.hash.includes('${id}'))) return;
      observer.disconnect();
      resolve(performance.now() - began);
    }).observe(input.parentNode, { childList: true, subtree: true });
    input.value = '${id}';
    input.dispatchEvent(new Event('input'));
  })`);
}
