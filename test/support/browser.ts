// Importing this starts Chromium for the file's tests.
import axe from 'axe-core';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { findProgram } from '../../src/system/process/programs.ts';
import { CLI } from './world.ts';

let browser;
beforeAll(async () => {
  browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? findProgram('chromium') });
});
afterAll(() => browser.close());

export async function serve(world) {
  return (await startServer(world)).url;
}

export async function startServer(world, ...args) {
  const server = world.spawn([process.execPath, CLI, 'ui', ...args]);
  await expect.poll(() => server.output).toContain('http://');
  return { server, url: /http:\S+/.exec(server.output)[0] };
}

export async function open(world, options = {}) {
  const { server, url } = await startServer(world);
  const context = await browser.newContext(options);
  const page = await context.newPage();
  const problems = [];
  page.on('pageerror', (error) => problems.push(error.message));
  page.on('console', (message) => message.type() === 'error' && problems.push(message.text()));
  page.on(
    'request',
    (request) => new URL(request.url()).origin === new URL(url).origin || problems.push(request.url()),
  );
  onTestFinished(() => context.close());
  await page.goto(url);
  return { page, problems, server, url };
}

/** Checks the page as it is now with axe, and that it does not scroll sideways. */
export async function expectAccessible(page) {
  // The page's CSP refuses a script tag, but does not bind what the debugger evaluates.
  if (!(await page.evaluate('"axe" in window'))) await page.evaluate(axe.source);
  const { violations } = await page.evaluate('axe.run({ resultTypes: ["violations"] })');
  expect(
    violations.flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`)),
  ).toEqual([]);
  expect(await page.evaluate('document.documentElement.scrollWidth <= innerWidth')).toBe(true);
}

/** Checks the page in light, in dark and at the width of a phone. */
export async function expectAccessibleEverywhere(page) {
  for (const [colorScheme, width] of [
    ['light', 1280],
    ['dark', 1280],
    ['light', 390],
  ]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    await expectAccessible(page);
  }
  await page.setViewportSize({ width: 1280, height: 800 });
}
