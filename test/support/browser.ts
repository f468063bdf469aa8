// Importing this starts Chromium for the file's tests.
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
  const server = world.spawn([process.execPath, CLI, 'ui']);
  await expect.poll(() => server.output).toContain('http://');
  return /http:\S+/.exec(server.output)[0];
}

export async function open(world, options = {}) {
  const url = await serve(world);
  const page = await browser.newPage(options);
  const problems = [];
  page.on('pageerror', (error) => problems.push(error.message));
  page.on('console', (message) => message.type() === 'error' && problems.push(message.text()));
  page.on(
    'request',
    (request) => new URL(request.url()).origin === new URL(url).origin || problems.push(request.url()),
  );
  onTestFinished(() => page.close());
  await page.goto(url);
  return { page, problems };
}
