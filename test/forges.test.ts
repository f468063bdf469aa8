import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { afterEach, expect, onTestFinished, vi } from 'vitest';
import { parseAddress } from '../src/delivery/forges/address.ts';
import { openForge } from '../src/delivery/forges/index.ts';
import { Config } from '../src/protocol/config.ts';
import { INSTANT_CODEX, simple, test } from './support/world.ts';

const TOKEN = '5f1d0c9be2a7436b8d3e4f60718293a4b5c6d7e8';
const ISSUE = { id: 7, number: 1, html_url: 'http://127.0.0.1/o/r/issues/1', title: 'Do it', labels: [] };

afterEach(() => {
  vi.unstubAllEnvs();
  vi.useRealTimers();
});

async function serve(listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, '127.0.0.1');
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, 'listening');
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

function open(repo: string, options: object, signal = new AbortController().signal) {
  return openForge(repo, { ...Config.parse({ repos: { [repo]: options } }), workspaces_dir: '' }, signal);
}

test.for([
  ['https://me:secret@GitHub.com/o/r.git/', 'https://github.com'],
  ['git@github.com:o/r.git', 'https://github.com'],
  ['ssh://git@ssh.github.com:443/o/r', 'https://github.com'],
  ['work:/o/r', 'https://work'],
  ['http://[::1]:3000/code/git/o/r', 'http://[::1]:3000/code/git'],
  ['/srv/o/r.git', undefined],
  ['../a:o/r', undefined],
  ['file:///o/r', undefined],
  ['https://example.com/r', undefined],
])('the remote %s is on %s', ([remote, site]) => {
  expect(parseAddress(remote!)).toEqual(site && { host: new URL(site).hostname, site, owner: 'o', name: 'r' });
});

test('limits and outages say when to ask again, and a limit is kept to', async ({ quick }) => {
  vi.useFakeTimers({ toFake: ['Date'], now: Date.UTC(2030, 0) });
  let reply: [status: number, headers: Record<string, string>, body?: string];
  let asked = 0;
  const origin = await serve((_request, response) => {
    asked++;
    if (reply[0] === 0) response.destroy();
    else response.writeHead(reply[0], reply[1]).end(reply[2]);
  });
  const repo = quick.repo();
  quick.git(repo, 'remote', 'add', 'origin', `${origin}/o/r`);
  const forge = await open(repo, {});
  const secondsToWait = async (...next: typeof reply) => {
    reply = next;
    vi.setSystemTime(Date.now() + 3_600_000);
    const { retryAt } = await forge.readIssue(1).catch((error) => error);
    return retryAt && (retryAt - Date.now()) / 1000;
  };

  const date = new Date(1_000_000).toUTCString();
  expect(await secondsToWait(403, { date, 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': '1300' })).toBe(300);
  await expect((await open(repo, {})).readIssue(1)).rejects.toThrow('rate limit');
  expect(asked).toBe(1);
  expect(await secondsToWait(429, { 'retry-after': '7' })).toBe(7);
  expect(await secondsToWait(503, { date, 'retry-after': new Date(1_020_000).toUTCString() })).toBe(20);
  expect(await secondsToWait(403, {}, '{"message":"You have exceeded a secondary rate limit"}')).toBe(60);
  expect(await secondsToWait(403, {}, '{"message":"Resource not accessible"}')).toBeUndefined();
  expect([await secondsToWait(502, {}), await secondsToWait(0, {}), await secondsToWait(500, {})]).toEqual([5, 10, 20]);
  expect(await secondsToWait(200, {}, '<h1>Back soon</h1>')).toBe(5);
  expect(await secondsToWait(200, {}, '{"number":"one"}')).toBeUndefined();
});

test('the token goes only where the config sends it, and into no message', async ({ quick }) => {
  const seen: unknown[] = [];
  const elsewhere = await serve((_request, response) => response.end(seen.push('elsewhere').toString()));
  const origin = await serve(({ url, headers: { authorization } }, response) => {
    seen.push(authorization);
    const number = url!.at(-1);
    if (number === '1') response.end(JSON.stringify(ISSUE));
    if (number === '2') response.writeHead(301, { location: '/renamed/1' }).end();
    if (number === '3') response.writeHead(301, { location: `${elsewhere}/1` }).end();
    if (number === '4') response.writeHead(401).end(JSON.stringify({ message: `Bad: ${authorization}` }));
  });
  const repo = quick.repo();
  quick.git(repo, 'remote', 'add', 'origin', `${origin}/o/r`);
  vi.stubEnv('GITEA_TOKEN', `${TOKEN}\r\n`);
  await expect((await open(repo, {})).readIssue(4)).rejects.toThrow('No token was sent');
  expect(seen.splice(0)).toEqual([undefined]);

  const stop = new AbortController();
  const forge = await open(repo, { deliver: 'pull_request' }, stop.signal);
  expect(await forge.readIssue(2)).toMatchObject({ title: 'Do it', body: '' });
  await expect(forge.readIssue(3)).rejects.toThrow(`redirects to ${elsewhere}`);
  await expect(forge.readIssue(4)).rejects.toThrow('Bad: Bearer [redacted]. Check the token in GITEA_TOKEN.');
  expect(seen).toEqual(Array(4).fill(`Bearer ${TOKEN}`));
  const unanswered = forge.readIssue(5);
  stop.abort(new Error('Stopped'));
  await expect(unanswered).rejects.toThrow('Stopped');

  // Opening a forge sends nothing.
  await expect(open(repo, { forge: { api_url: 'http://forge.invalid/api/v1' } })).rejects.toThrow('plain http');
  vi.stubEnv('GITEA_TOKEN', 'two\nlines');
  await expect(open(repo, { deliver: 'pull_request' })).rejects.toThrow(/^GITEA_TOKEN holds a space/);
  vi.stubEnv('GITEA_TOKEN', '');
  await expect(open(repo, { deliver: 'pull_request' })).rejects.toThrow('GITEA_TOKEN is not set');
});

test('no backend and no gate gets a token, and the config cannot pass one on', async ({ quick }) => {
  const repo = quick.repo();
  const record = (name: string) => `#!/bin/sh\nif [ -n "$INTRAY_TASK_ID" ]; then env >> '${quick.path(name)}'; fi\n`;
  const config = {
    codex_bin: quick.write('codex', `${record('codex.env')}exec '${INSTANT_CODEX}' "$@"\n`),
    backends: { cli: { type: 'command', command: [quick.write('cli', record('cli.env'))] } },
    repos: { [repo]: { forge: { token_env: 'FORGE_LOGIN' } } },
  };
  quick.configure(config);
  const env = { FORGE_LOGIN: TOKEN, GITHUB_TOKEN: TOKEN, GITEA_TOKEN: TOKEN };
  await quick.run('t', simple(repo, { review: 'cli', gates: [`env > '${quick.path('gate.env')}'`] }), { env });
  for (const name of ['codex.env', 'cli.env', 'gate.env']) {
    expect(readFileSync(quick.path(name), 'utf8')).toContain('PATH=');
    expect(readFileSync(quick.path(name), 'utf8')).not.toContain(TOKEN);
  }

  quick.configure({ ...config, setup_env: ['FORGE_LOGIN'] });
  expect((await quick.cli(['add', 'Do it'], { cwd: repo })).stderr).toContain(
    "setup_env: FORGE_LOGIN is a forge's token",
  );
});
