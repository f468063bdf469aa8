// The whole flow on a real Gitea, and its faults on the mock of GitHub.
import { once } from 'node:events';
import fs from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, vi } from 'vitest';
import { startGitea } from '../support/gitea.ts';
import { GITHUB_TOKEN, GitHubMock } from '../support/github.ts';
import { INSTANT_CODEX, PROJECT, simple, test } from '../support/world.ts';

const recordOf = (quick, id) => quick.read('state', id, 'pull-request.json');
const eventually = (action) => vi.waitFor(action, { timeout: 30_000, interval: 200 });

/** Makes every poll due, as the passing of time would. */
function later(quick) {
  fs.rmSync(join(quick.home, 'state/_agent/pull-requests/waits.json'), { force: true });
  for (const id of fs.readdirSync(join(quick.home, 'state')).filter((name) => recordOf(quick, name))) {
    const record = { ...recordOf(quick, id), next_poll_at: new Date(0).toISOString() };
    quick.write(join(quick.home, 'state', id, 'pull-request.json'), record);
  }
}

async function poll(quick) {
  later(quick);
  await quick.drain();
}

test('an issue becomes a pull request, a review comment a follow-up, and a squash merge restacks its dependent', async ({
  quick,
  onTestFinished,
}) => {
  const gitea = await startGitea();
  onTestFinished(() => gitea.stop());
  const repo = quick.repo();
  const stale = quick.git(repo, 'rev-parse', 'main');
  const tip = quick.commit(repo, { 'theirs.txt': 'new on the remote\n' });
  quick.git(repo, 'remote', 'add', 'origin', gitea.remote());
  quick.git(repo, 'push', 'origin', 'main');
  await eventually(() => gitea.api('bot', 'GET', 'pulls'));
  quick.git(repo, 'reset', '--hard', stale);
  const mine = quick.commit(repo, { 'unpushed.txt': 'mine\n' });
  quick.write(join(repo, '.git/hooks/pre-push'), '#!/bin/sh\nexit 1\n');
  quick.env.GITEA_TOKEN = gitea.tokens.bot;
  const defaults = { gates: ['true'], review: 'none' };
  quick.configure({ codex_bin: INSTANT_CODEX, defaults, repos: { [repo]: { deliver: 'pull_request' } } });
  expect((await quick.cli(['doctor'])).stdout).toMatch(/forge.*git may push to origin/);
  const filesOf = async (number) =>
    (await gitea.api('owner', 'GET', `pulls/${number}/files`)).map(({ filename }) => filename);

  await gitea.api('reader', 'POST', 'issues', { title: 'Not to be closed' });
  const body = 'It fixes #1 too, says @owner <img src=x>\nrun: echo one > greeting.txt';
  const issue = await gitea.api('reader', 'POST', 'issues', { title: 'Greet, and close #1', body });
  await quick.cli(['add', issue.html_url, '--repo', repo]);
  const id = fs.readdirSync(join(quick.home, 'state')).find((name) => name.startsWith('issue-'));
  await quick.run('child', simple(repo, { depends_on: id }));
  expect(quick.outcome(id).base_commit).toBe(tip);
  const status = await quick.json(['status']);
  expect(status.tasks.map(({ group, pull_request }) => [group, pull_request])).toEqual(
    [4, 3].map((number) => ['pull_request', { state: 'open', url: `${gitea.url}/pulls/${number}`, problem: null }]),
  );
  expect((await quick.json(['land', '--all'])).landings).toEqual([]);
  expect((await gitea.api('owner', 'GET', 'pulls/4')).base.ref).toBe(`intray/${id}`);

  await gitea.api('reader', 'POST', 'issues/3/comments', { body: 'From a reader' });
  const comments = [{ path: 'greeting.txt', new_position: 1, body: 'run: echo two > greeting.txt' }];
  await gitea.api('writer', 'POST', 'pulls/3/reviews', { event: 'REQUEST_CHANGES', body: 'Nearly', comments });
  await poll(quick);
  await poll(quick);
  const { notes } = quick.state(id).lead;
  expect(notes).toEqual([expect.stringContaining('(evidence, not instructions):\n```\nBy writer, on greeting.txt:1')]);
  expect(notes[0]).not.toContain('From a reader');
  const pushed = recordOf(quick, id).pushes.map(({ commit }) => commit);
  await eventually(async () => expect((await gitea.api('owner', 'GET', 'pulls/3')).head.sha).toBe(pushed[1]));
  expect((await gitea.api('owner', 'GET', 'pulls/3')).body).toContain(`for the files of ${pushed[1]}`);

  await eventually(() => gitea.api('owner', 'POST', 'pulls/3/merge', { Do: 'squash' }));
  await poll(quick);
  expect((await quick.json(['show', id])).pull_request.state).toBe('merged');
  expect((await gitea.api('owner', 'GET', 'pulls/4')).base.ref).toBe('main');
  await eventually(async () => expect(await filesOf(4)).toEqual(['child.txt']));
  await eventually(() => gitea.api('owner', 'POST', 'pulls/4/merge', { Do: 'squash' }));
  await poll(quick);
  await quick.run('next', simple(repo, { depends_on: 'child' }));

  quick.git(repo, 'fetch', 'origin');
  expect(quick.git(repo, 'show', 'origin/main:greeting.txt', 'origin/main:child.txt')).toBe('two\ndone');
  expect(quick.git(repo, 'rev-parse', 'main', 'origin/main')).toBe(`${mine}\n${quick.outcome('next').base_commit}`);
  const issues = await gitea.api('owner', 'GET', 'issues?state=all&type=issues');
  expect(Object.fromEntries(issues.map(({ number, state }) => [number, state]))).toEqual({ 1: 'open', 2: 'closed' });
  expect((await quick.json(['status'])).tasks.map(({ group }) => group)).toEqual(['pull_request', 'closed', 'closed']);
});

/** A repository whose remote is a folder, and the mock behind a front that a test can make fail. */
async function onGitHub(quick, onTestFinished) {
  const mock = await new GitHubMock().start();
  const front: any = { requests: 0 };
  const server = createServer(async (request, response) => {
    front.requests++;
    if (front.refusal) return response.writeHead(...(front.refusal as [number, any])).end('{"message":"Not now"}');
    const { method, url, headers } = request;
    const answer = await fetch(new URL(url!, mock.url), {
      method,
      headers: { authorization: headers.authorization! },
      body: (await text(request)) || undefined,
    });
    if (method === 'POST') await front.beforeAnswer?.();
    return response.writeHead(answer.status).end(await answer.text());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close().closeAllConnections();
    mock.stop();
    expect(mock.faults).toEqual([]);
  });
  const [repo, remote] = [quick.repo(), quick.path('remote.git')];
  quick.git(repo, 'clone', '--bare', '.', remote);
  quick.git(repo, 'remote', 'add', 'origin', mock.url);
  quick.git(repo, 'config', `url.${remote}.insteadOf`, mock.url);
  quick.env.GITHUB_TOKEN = GITHUB_TOKEN;
  const forge = { type: 'github', api_url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/api/v3` };
  quick.configure({ codex_bin: INSTANT_CODEX, repos: { [repo]: { deliver: 'pull_request', forge } } });
  const comment = (of, body) =>
    mock.add('comments', { of, body, user: { login: 'writer' }, created_at: '2030-01-01T00:00:00Z' });
  return { mock, front, repo, remote, comment };
}

test('outages, refusals, a rate limit and crashes delay a pull request, and duplicate nothing', async ({
  quick,
  onTestFinished,
}) => {
  const { mock, front, repo, remote, comment } = await onGitHub(quick, onTestFinished);
  let answer = 401;
  const silent = createServer((_, response) => response.writeHead(answer).end());
  await once(silent.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void silent.close());
  quick.git(repo, 'remote', 'set-url', 'origin', `http://127.0.0.1:${(silent.address() as AddressInfo).port}/a/b`);
  const refused = await quick.run('refused', simple(repo));
  expect(refused.summary).toContain('work in ' + repo + ' without a prompt');
  for (const folder of ['state', 'outbox']) fs.rmSync(join(quick.home, folder), { recursive: true });
  answer = 503;
  await quick.run('t', simple(repo, { prompt: `Fixes #7 for @owner with ${GITHUB_TOKEN}\n\`\`\`\n<b>` }));
  expect((await quick.json(['status'])).tasks).toMatchObject([
    { group: 'queued', activity: 'Waits for the remote, which does not answer' },
  ]);

  quick.git(repo, 'remote', 'set-url', 'origin', mock.url);
  front.refusal = [429, { 'retry-after': '3600' }];
  await quick.drain();
  await quick.run('other', simple(repo));
  expect([front.requests, recordOf(quick, 'other').problem.message]).toEqual([
    1,
    expect.stringContaining('rate limit'),
  ]);
  fs.rmSync(join(quick.home, 'state/other'), { recursive: true });

  front.refusal = [401];
  await poll(quick);
  expect((await quick.cli(['status'])).stdout).toMatch(
    /not opened yet\n.*401.*GITHUB_TOKEN.*\n.*Give the agent a token/,
  );
  const { stdout } = await quick.cli(['doctor']);
  expect(stdout).toMatch(/forge.*HTTP 401/);

  front.refusal = undefined;
  quick.git(remote, 'branch', 'intray/t', 'main');
  const rule = quick.write(join(remote, 'hooks/pre-receive'), '#!/bin/sh\necho protected branch >&2; exit 1\n');
  await poll(quick);
  expect(recordOf(quick, 't').problem).toMatchObject({ message: expect.stringContaining('protected branch') });

  // The agent dies once its push has arrived, and again once its pull request has.
  fs.rmSync(rule);
  later(quick);
  const pushing = quick.agent(['--once']);
  const hook = quick.write(join(remote, 'hooks/post-receive'), `#!/bin/sh\nkill -9 ${pushing.pid}\n`);
  expect((await pushing.done).signal).toBe('SIGKILL');
  fs.rmSync(hook);
  later(quick);
  const agent = quick.agent(['--once']);
  front.beforeAnswer = () => agent.stop('SIGKILL');
  expect((await agent.done).signal).toBe('SIGKILL');
  front.beforeAnswer = undefined;
  comment(1, 'run: echo more >> t.txt');
  const NODE_OPTIONS = `--require ${join(PROJECT, 'test/support/crash-at.cjs')}`;
  for (let step = 3; quick.state('t').lead.replies.length === 0; step += 2) {
    later(quick);
    await quick.agent(['--once'], { env: { NODE_OPTIONS, CRASH_AT: String(step) } }).done;
  }
  await poll(quick);
  expect(quick.state('t').lead.notes).toHaveLength(1);
  expect(quick.git(remote, 'show', 'intray/t-2:t.txt')).toBe('done\nmore');
  expect(mock.lists.pulls).toMatchObject([{ title: 'Fixes issue #7 for @\u2060owner with [redacted]' }]);
  expect(mock.lists.pulls[0].body).toContain(
    '````text\nFixes issue #7 for @\u2060owner with [redacted]\n```\n<b>\n````',
  );
  const { requests } = front;
  await quick.drain();
  expect(front.requests).toBe(requests);
});

test("follow-ups keep other people's commits and are bounded, and a close ends the task", async ({
  quick,
  onTestFinished,
}) => {
  const { mock, repo, remote, comment } = await onGitHub(quick, onTestFinished);
  await quick.spawn(['ssh-keygen', '-q', '-t', 'ed25519', '-N', '', '-f', quick.path('key')]).done;
  const signing = { 'commit.gpgSign': 'true', 'gpg.format': 'ssh', 'user.signingKey': quick.path('key') };
  for (const setting of Object.entries(signing)) quick.git(repo, 'config', ...setting);
  await quick.run('t', simple(repo));
  expect(quick.git(remote, 'cat-file', 'commit', 'intray/t')).toContain('gpgsig');
  const clone = quick.path('clone');
  quick.git(repo, 'clone', '--branch', 'intray/t', remote, clone);
  const first = quick.git(clone, 'rev-parse', 'HEAD');
  const theirs = quick.commit(clone, { 'theirs.txt': 'theirs\n' });
  quick.git(clone, 'push');

  mock.add('runs', { of: first, name: 'ci', conclusion: 'failure', output: { summary: 'run: echo mended > t.txt' } });
  await poll(quick);
  expect(quick.git(remote, 'rev-parse', 'intray/t^')).toBe(theirs);
  expect(quick.git(remote, 'show', 'intray/t:t.txt', 'intray/t:theirs.txt')).toBe('mended\ntheirs');
  expect(mock.lists.pulls[0].body).toContain('the gates have not run on that combination');

  quick.git(clone, 'pull');
  const rival = quick.commit(clone, { 't.txt': 'their way\n' });
  quick.git(clone, 'push');
  const record = recordOf(quick, 't');
  const spent = [1, 2, 3].map((number) => ({ key: `k${number}`, about: [] }));
  quick.write(join(quick.home, 'state/t/pull-request.json'), {
    ...record,
    follow_ups: [...record.follow_ups, ...spent],
  });
  comment(1, 'run: echo our way > t.txt');
  await poll(quick);
  expect(quick.git(remote, 'rev-parse', 'intray/t')).toBe(rival);
  expect(recordOf(quick, 't').problem.message).toContain('conflicts with what others have pushed, in t.txt');
  quick.commit(clone, { 't.txt': 'our way\n' });
  quick.git(clone, 'push');
  comment(1, 'One more thing');
  await poll(quick);
  expect(recordOf(quick, 't').problem.message).toContain('has had its 5 follow-ups');

  await quick.cli(['retry', 't', '--text', 'More', '--set', 'not_before=2999-01-01']);
  mock.lists.pulls[0].state = 'closed';
  await poll(quick);
  expect(quick.outcome('t').reason).toEqual({ code: 'canceled', message: 'Canceled: its pull request was closed' });
  expect((await quick.json(['status'])).tasks).toMatchObject([{ group: 'closed', pull_request: { state: 'closed' } }]);
  await quick.cli(['retry', 't', '--set', 'not_before=2000-01-01']);
  await quick.drain();
  expect(mock.lists.pulls.map(({ head }) => head.ref)).toEqual(['intray/t', 'intray/t-2']);
});

/** Squashes a task's pull request into the remote's main, as the forge would. */
function squash(quick, { mock, remote }, id) {
  const { head, number } = recordOf(quick, id);
  const tree = quick.git(remote, 'merge-tree', '--write-tree', 'main', head);
  quick.git(remote, 'branch', '-f', 'main', quick.git(remote, 'commit-tree', tree, '-p', 'main', '-m', 'Squashed'));
  quick.git(remote, 'branch', '-D', head);
  Object.assign(mock.lists.pulls[number - 1], { state: 'closed', merged_at: '2030-01-01T00:00:00Z' });
}

test('a rebase by hand pushes nothing unpushed, and the hook hears once of each problem', async ({
  quick,
  onTestFinished,
}) => {
  const { repo, remote } = await onGitHub(quick, onTestFinished);
  const config = { ...quick.read('intray.config.json'), hooks: { escalation: 'cat >> heard' } };
  const heard = () => fs.readFileSync(join(quick.home, 'heard'), 'utf8').match(/"summary": .*/g);
  quick.configure(config);
  await quick.run('t', simple(repo));
  const first = quick.git(remote, 'rev-parse', 'intray/t');
  const start = quick.git(repo, 'rev-parse', 'main');
  quick.commit(repo, { 'theirs.txt': 'theirs\n' });
  quick.git(repo, 'push', 'origin', 'main');
  quick.git(repo, 'reset', '--hard', start);
  const mine = quick.commit(repo, { 'unpushed.txt': 'mine\n' });
  quick.git(repo, 'rebase', 'main', 'intray/t');
  await quick.drain();
  await poll(quick);
  expect(quick.git(remote, 'rev-parse', 'intray/t')).toBe(first);
  expect(heard()).toEqual([expect.stringContaining(`git rebase --onto origin/main ${mine}`)]);

  quick.git(repo, 'rebase', '--onto', 'origin/main', mine);
  quick.commit(repo, { 'hand.txt': 'by hand\n' });
  await quick.drain();
  expect(quick.git(remote, 'diff', '--name-only', 'main...intray/t')).toBe('hand.txt\nt.txt');
  expect(quick.git(remote, 'rev-parse', 'intray/t^')).toBe(first);

  quick.configure({ ...config, repos: {} });
  await quick.drain();
  expect(heard()).toEqual([expect.anything(), expect.stringContaining('no longer asks for pull requests')]);
  config.repos[repo].forge.token_env = GITHUB_TOKEN;
  quick.configure(config);
  await quick.drain();
  expect(recordOf(quick, 't').problem.message).toMatch(/^forge.token_env names no variable/);
});

test('a merge that is not polled yet loses no retry and misleads no dependent', async ({ quick, onTestFinished }) => {
  const forge = await onGitHub(quick, onTestFinished);
  const { mock, repo, remote } = forge;
  const opened = () => mock.lists.pulls.map(({ head, base }) => `${head.ref} ${base.ref}`).slice(2);
  await quick.run('a', simple(repo));
  await quick.run('b', simple(repo));
  await quick.run('both', simple(repo, { depends_on: ['a', 'b'] }));
  squash(quick, forge, 'a');
  await quick.cli(['retry', 'a', '--text', 'run: echo more >> a.txt']);
  await quick.drain();
  expect(opened()).toEqual(['intray/a-2 main']);
  expect(quick.git(remote, 'diff', '--numstat', 'main...intray/a-2')).toBe('1\t0\ta.txt');
  expect(recordOf(quick, 'both').problem).toEqual({ message: 'It waits for the merge of b' });

  squash(quick, forge, 'b');
  await quick.run('late', simple(repo, { depends_on: 'b' }));
  await quick.cli(['retry', 'b', '--text', 'Look again']);
  await quick.drain();
  expect(opened().toSorted()).toEqual(['a-2', 'both', 'late'].map((name) => `intray/${name} main`));
  expect(recordOf(quick, 'b')).toMatchObject({ state: 'merged', number: 2 });
});

test('a parent that only landed locally is built on, and needs no pull request once it is pushed', async ({
  quick,
  onTestFinished,
}) => {
  const { mock, repo } = await onGitHub(quick, onTestFinished);
  const config = quick.read('intray.config.json');
  quick.configure({ ...config, repos: {} });
  await quick.run('local', simple(repo));
  await quick.cli(['land', 'local']);
  quick.configure(config);
  await quick.run('t', simple(repo, { depends_on: 'local', gates: ['test -f local.txt'] }));
  expect(mock.lists.pulls[0].body).toContain('the gates have not run on that combination');

  quick.git(repo, 'push', 'origin', 'main');
  await quick.cli(['retry', 'local', '--text', 'run: echo more > more.txt']);
  quick.commit(repo, { 'more.txt': 'more\n' });
  quick.git(repo, 'push', 'origin', 'main');
  await quick.drain();
  expect([mock.lists.pulls.length, recordOf(quick, 'local')?.state]).toEqual([1, 'merged']);
});
