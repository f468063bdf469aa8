import { setTimeout as sleep } from 'node:timers/promises';
import { openTab, paintedWhen, startBrowser, startPage, timeInPage } from './browser.mjs';
import { homeWithHistory } from './history.mjs';
import { medians, quantile, row, runBatch, startAgent, trivial } from './measure.mjs';

/** The review page in Chromium, with 10,000 tasks beside 10. */
export async function page(create) {
  const homes = [await homeWithHistory(create, 10_000), await homeWithHistory(create, 10)];
  const browser = await startBrowser(homes[0]);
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
    const [tab, { url }] = [await openTab(browser), await startPage(scratch)];
    await firstRows(tab, url);
    firstSearches.push(await search(tab, 'old9'));
    tabs.push({ tab, url });
  }
  compare("The page's first search", firstSearches);

  const opening = tabs.map(({ url }) => async () => {
    const tab = await openTab(browser);
    const time = await firstRows(tab, url);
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
  await tab.addInitScript(`window.firstRows = ${paintedWhen("document.querySelector('a.row')")}`);
  await tab.goto(url, { waitUntil: 'commit' });
  return tab.evaluate('firstRows');
}

/** The time from the typing until the list holds only rows that match. */
function search(tab, id) {
  const typing = `filter.value = '${id}'; filter.dispatchEvent(new Event('input'))`;
  const rows = "[...document.querySelectorAll('a.row')]";
  return timeInPage(tab, typing, `${rows}.length > 0 && ${rows}.every((row) => row.hash.includes('${id}'))`);
}
