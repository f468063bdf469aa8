import { openTab, startBrowser, startPage, timeInPage } from './browser.mjs';
import { medians, row, runBatch, startAgent, trivial } from './measure.mjs';

/** From a click on the Diff tab to coloured code on the page, with a server that has not read the diff before. */
export async function diffPage(create) {
  const scratch = await create();
  const agent = await startAgent(scratch);
  const code = (count) =>
    Array.from({ length: count }, (_, n) => `export const value${n} = price(${n}, 'old');\n`).join('');
  const shapes = { one: [1, 10_000], many: [400, 25], small: [1, 5] };
  for (const [name, [files, lines]] of Object.entries(shapes)) {
    const entries = Array.from({ length: files }, (_, number) => [`file${number}.ts`, code(lines)]);
    const repo = scratch.repo(Object.fromEntries(entries), name);
    const prompt = 'run: for file in *.ts; do sed s/old/new/ $file > next; mv next $file; done';
    await runBatch(scratch, name, 1, () => trivial(repo, { prompt }));
  }
  await agent.stop();

  const browser = await startBrowser(scratch);
  const [one, many, small] = await medians(
    5,
    ...Object.keys(shapes).map((name) => async () => {
      const [server, tab] = [await startPage(scratch), await openTab(browser)];
      await tab.goto(server.url);
      await tab.evaluate(`location.hash = 'task=${name}.0'`);
      await tab.getByRole('tab', { name: 'Diff' }).waitFor();
      const click = "document.querySelectorAll('[role=tab]')[1].click()";
      const time = await timeInPage(tab, click, "document.querySelector('.diff-code [data-token]')");
      await tab.close();
      await server.stop();
      return time;
    }),
  );
  await browser.close();
  row('The page opens a 20,000-line diff, in one file', 'ms', one, '10 lines', small);
  row('The page opens a 20,000-line diff, in 400 files', 'ms', many, '10 lines', small);
}
