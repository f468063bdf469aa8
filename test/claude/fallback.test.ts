import fs from 'node:fs';
import { expect } from 'vitest';
import { imagesIn, PNG } from '../support/images.ts';
import { CODEX, DONE, obedient, simple, test } from '../support/world.ts';

const LIMITS = {
  codex: { status: 429, body: { error: { type: 'usage_limit_reached', plan_type: 'plus' } } },
  claude: { status: 400, body: { error: { message: 'Your credit balance is too low to access the Anthropic API.' } } },
};
const vendorOf = ({ body }) => (body.messages ? 'claude' : 'codex');
const hasImage = (request) =>
  vendorOf(request) === 'codex'
    ? imagesIn(request).length === 1
    : request.body.messages[0].content.some(({ type }) => type === 'image');

test.for([
  ['codex', 'claude'],
  ['claude', 'codex'],
])('%s at its limit is finished by %s, which gets the attachments and no login', async ([from, to], { world }) => {
  const attachments = [world.write('user/shot.png', PNG), world.write('user/spec.md', 'Round to cents')];
  const logins = [`${world.claudeHome}/login.json`, `${world.codexHome}/login.json`];
  for (const path of logins) world.write(path, 'hush-hush');
  world.model = (request) => {
    const { role, step, prompt } = request;
    if (vendorOf(request) === from && role !== 'plan') return step === 0 ? { shell: 'touch begun' } : LIMITS[from];
    const spec = /\/[^\n`"]*attachments\/spec\.md/.exec(prompt)?.[0];
    if (step === 0) {
      return { shell: `cat '${logins.join("' '")}'; env | grep -i anthropic; cat '${spec}'; touch ended` };
    }
    return role === 'execute' ? { say: { ...DONE, commit_message: 'Round prices' } } : obedient(request);
  };
  const repo = world.repo();
  const outcome = await world.run('t', simple(repo, { plan: from, executor: from, fallback: [to], attachments }));
  expect(outcome).toMatchObject({
    verdict: 'PASS',
    files_modified: ['begun', 'ended'],
    handovers: [{ from, to, reason: { code: 'usage_limit' } }],
  });
  expect(world.git(repo, 'log', '--format=%s', 'main..intray/t')).toBe('Round prices');
  const turns = world.requests.filter(({ step }) => step === 0);
  expect(turns.map((turn) => [turn.role, vendorOf(turn), hasImage(turn)])).toEqual([
    ['plan', from, true],
    ['execute', from, true],
    ['execute', to, true],
    ['review', to, true],
  ]);
  const claudes = JSON.stringify(turns.find((turn) => vendorOf(turn) === 'claude').body);
  const saved = /source: ([^,\]]+)/.exec(claudes)[1];
  expect([saved.startsWith(world.root), fs.existsSync(saved)]).toEqual([true, false]);
  const readers = world.requests.filter(({ lastOutput }) => lastOutput?.includes('Round to cents'));
  expect(readers.map(({ role }) => role)).toEqual(['plan', 'execute', 'review']);
  expect((await world.cli(['digest'])).stdout).toContain(`The backend ${from} is paused (usage_limit)`);
  expect(JSON.stringify(world.requests.map(({ body }) => body))).not.toMatch(/hush-hush|dummy-anthropic-key/);
});

test('Claude Code alone asks nothing of Codex, which needs a login only once it is a fallback', async ({ world }) => {
  // The real Codex says this only when it is aimed at OpenAI.
  const refusal = `[ "$1" != exec ] || { echo 'Error: Not logged in.' >&2; exit 1; }`;
  const codex_bin = world.write('logged-out', `#!/bin/sh\n${refusal}\nexec '${CODEX}' "$@"\n`);
  const attachments = [world.write('user/shot.png', PNG)];
  world.script({ execute: ['touch x', 'touch y'] });
  const task = simple(world.repo(), { review: 'auto', gates: ['test ! -e x || test -e y'], attachments });
  expect(await world.run('t', task)).toMatchObject({ verdict: 'PASS', attempts: 2, review: { by: 'claude' } });
  expect(world.requests.filter((request) => vendorOf(request) === 'codex' || !hasImage(request))).toEqual([]);
  const failures = async () => (await world.json(['doctor'])).checks.filter(({ status }) => status === 'fail');
  world.configure({ codex_bin });
  expect(await failures()).toEqual([]);
  world.configure({ codex_bin, defaults: { fallback: ['codex'] } });
  expect(await failures()).toMatchObject([{ name: 'login', detail: 'Codex is not logged in' }]);
});
