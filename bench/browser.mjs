import { setTimeout as sleep } from 'node:timers/promises';
import { chromium } from 'playwright-core';
import { CLI } from '../test/support/scratch.mjs';
import { must, until } from './measure.mjs';

export async function startBrowser(scratch) {
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? (await must(scratch.spawn(['which', 'chromium']).done)).trim(),
  });
}

/** A tab in a new profile, with nothing cached. The browser is left to finish making that, as a user's has. */
export async function openTab(browser) {
  const tab = await browser.newPage();
  await sleep(1000);
  return tab;
}

export async function startPage(scratch) {
  const server = scratch.spawn([process.execPath, CLI, 'ui']);
  await until(() => server.output.includes('http:'));
  return { url: /http:\S+/.exec(server.output)[0], stop: server.stop };
}

/**
 * Code for the page that waits until `condition` holds and is painted, and gives the time since the navigation began.
 * Playwright's own waits poll up to half a second apart, which would be counted too.
 */
export function paintedWhen(condition) {
  return `new Promise((resolve) => {
    new MutationObserver((_, observer) => {
      if (!(${condition})) return;
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
    }).observe(document, { childList: true, subtree: true });
  })`;
}

/** The time from the statements of `action` until `condition` holds and is painted. */
export function timeInPage(tab, action, condition) {
  return tab.evaluate(`(async () => {
    const [began, painted] = [performance.now(), ${paintedWhen(condition)}];
    ${action};
    return (await painted) - began;
  })()`);
}
