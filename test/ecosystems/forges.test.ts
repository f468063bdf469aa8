// The same behaviours on a real Gitea and on a mock of GitHub. Both give two items a page.
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import type { Forge } from '../../src/delivery/forges/forge.ts';
import { openForge } from '../../src/delivery/forges/index.ts';
import { Config } from '../../src/protocol/config.ts';
import { type Gitea, startGitea, type User } from '../support/gitea.ts';
import { GITHUB_TOKEN, GitHubMock } from '../support/github.ts';
import { Scratch } from '../support/scratch.mjs';

type Verdict = 'APPROVED' | 'CHANGES_REQUESTED' | 'PENDING';
const BRANCHES = ['intray/a', 'intray/b', 'intray/c', 'intray/d'];

/** What people do on a forge. */
interface Site {
  url: string;
  token: string;
  comment(user: User, number: number, body: string): unknown;
  review(user: User, number: number, verdict: Verdict, body: string, onLine: string): unknown;
  status(commit: string, context: string, state: string): unknown;
  end(number: number, how: 'merged' | 'closed'): unknown;
  issue(title: string, body: string, isLabelled: boolean): Promise<number>;
  editIssue(number: number, changes: object): unknown;
  stop(): unknown;
}

let gitea: Gitea;

async function onGitea(scratch: any, repo: string): Promise<Site> {
  gitea = await startGitea('[api]\nMAX_RESPONSE_ITEMS = 2\n');
  scratch.git(repo, 'push', gitea.remote('owner'), 'main');
  scratch.git(repo, 'push', gitea.remote(), ...BRANCHES);
  const label = await gitea.api('owner', 'POST', 'labels', { name: 'for intray', color: '#00aabb' });
  const eventually = (action: () => Promise<unknown>) => vi.waitFor(action, { timeout: 30_000, interval: 200 });
  await eventually(() => gitea.api('bot', 'GET', `branches/${BRANCHES.at(-1)}`));
  return {
    url: gitea.url,
    token: gitea.tokens.bot,
    comment: (user, number, body) => gitea.api(user, 'POST', `issues/${number}/comments`, { body }),
    review: (user, number, verdict, body, onLine) =>
      gitea.api(user, 'POST', `pulls/${number}/reviews`, {
        event: verdict.replace('CHANGES_REQUESTED', 'REQUEST_CHANGES'),
        body,
        comments: [{ path: 'b.txt', new_position: 2, body: onLine }],
      }),
    status: (commit, context, state) =>
      gitea.api('owner', 'POST', `statuses/${commit}`, { context, state, description: `It is a ${state}` }),
    end: (number, how) =>
      how === 'closed'
        ? gitea.api('owner', 'PATCH', `pulls/${number}`, { state: 'closed' })
        : eventually(() =>
            gitea.api('owner', 'POST', `pulls/${number}/merge`, { Do: 'squash', delete_branch_after_merge: true }),
          ),
    issue: async (title, body, isLabelled) =>
      (await gitea.api('writer', 'POST', 'issues', { title, body, labels: isLabelled ? [label.id] : [] })).number,
    editIssue: (number, changes) => gitea.api('owner', 'PATCH', `issues/${number}`, changes),
    stop: () => gitea.stop(),
  };
}

let github: GitHubMock;

async function onGitHub(scratch: any, repo: string): Promise<Site> {
  github = await new GitHubMock(2).start();
  for (const branch of ['main', ...BRANCHES]) github.branches[branch] = scratch.git(repo, 'rev-parse', branch);
  let second = 0;
  const now = () => new Date(++second * 1000).toISOString();
  const said = (login: string, of: number, body: string) => ({
    of,
    user: { login },
    body,
    author_association: 'COLLABORATOR',
  });
  return {
    url: github.url,
    token: GITHUB_TOKEN,
    comment: (...what) => github.add('comments', { ...said(...what), created_at: now() }),
    review(user, number, state, body, onLine) {
      const { id } = github.add('reviews', { ...said(user, number, body), state, submitted_at: now() });
      github.add('lines', {
        ...said(user, number, onLine),
        pull_request_review_id: id,
        path: 'b.txt',
        line: 2,
        created_at: now(),
      });
    },
    status: (of, context, state) => github.add('statuses', { of, context, state, description: `It is a ${state}` }),
    end: (number, how) =>
      Object.assign(
        github.lists.pulls.find((pull) => pull.number === number),
        { state: 'closed', merged_at: how === 'merged' ? now() : null },
      ),
    issue: async (title, body, isLabelled) =>
      github.addIssue({ title, body, user: { login: 'writer' }, labels: isLabelled ? [{ name: 'for intray' }] : [] })
        .number,
    editIssue: (number, changes) => Object.assign(github.lists.issues[number - 1], changes),
    stop() {
      github.stop();
      expect([...new Set(github.faults)]).toEqual([]);
    },
  };
}

describe.each([
  ['gitea', onGitea],
  ['github', onGitHub],
])('%s', (type, start) => {
  let scratch: any;
  let repo: string;
  let site: Site;
  let forge: Forge;
  const open = (head: string) => forge.openPullRequest({ head, base: 'main', title: `From ${head}`, body: 'Évidence' });

  beforeAll(async () => {
    scratch = await Scratch.create();
    repo = scratch.repo();
    for (const branch of BRANCHES) {
      scratch.git(repo, 'switch', '-c', branch, 'main');
      scratch.commit(repo, { [`${branch.at(-1)}.txt`]: 'one\ntwo\n' });
    }
    site = await start(scratch, repo);
    scratch.git(repo, 'remote', 'add', 'origin', `${site.url}.git`);
    const repos = { [repo]: { forge: { type, token_env: 'FORGE_LOGIN' } } };
    scratch.configure({ repos });
    scratch.env.FORGE_LOGIN = site.token;
    vi.stubEnv('FORGE_LOGIN', site.token);
    forge = await openForge(repo, { ...Config.parse({ repos }), workspaces_dir: '' }, new AbortController().signal);
  });

  afterAll(async () => {
    await scratch.close();
    await site.stop();
  });

  test('pull requests are opened once, edited, and found again however they ended', async () => {
    const first = await open('intray/a');
    expect(first).toEqual({
      number: 1,
      url: expect.stringMatching(/\/owner\/project\/pulls?\/1$/),
      state: 'open',
      head: 'intray/a',
      base: 'main',
      commit: scratch.git(repo, 'rev-parse', 'intray/a'),
      title: 'From intray/a',
      body: 'Évidence',
    });
    await expect(open('intray/a')).rejects.toMatchObject({
      message: expect.stringContaining('already exists'),
      retryAt: undefined,
    });
    await site.end(1, 'closed');
    const other = await open('intray/c');
    const again = await open('intray/a');
    await forge.editPullRequest(other.number, { base: 'intray/d' });
    await forge.editPullRequest(other.number, { title: 'Better' });
    expect(await forge.readPullRequest(other.number)).toEqual({ ...other, base: 'intray/d', title: 'Better' });

    await site.end(again.number, 'merged');
    expect(await forge.findPullRequests('intray/a')).toEqual([
      { ...again, state: 'merged' },
      { ...first, state: 'closed' },
    ]);
    expect(await forge.findPullRequests('intray/none')).toEqual([]);
    await expect(forge.readIssue(1)).rejects.toThrow('#1 is a pull request');
    await expect(forge.readPullRequest(99)).rejects.toThrow(/HTTP 404.*Check the token in FORGE_LOGIN/);
  });

  test('feedback is what writers have sent, and failed checks are the latest of their names', async () => {
    const { number, commit } = await open('intray/b');
    expect([await forge.listFeedback(number), await forge.listFailedChecks(commit)]).toEqual([[], []]);
    await site.comment('writer', number, 'First');
    await site.comment('reader', number, 'From a reader');
    await site.comment('owner', number, 'Second');
    await site.review('reader', number, 'CHANGES_REQUESTED', 'From a reader', 'From a reader');
    await site.review('owner', number, 'APPROVED', 'Looks good', 'One nit');
    await site.review('writer', number, 'CHANGES_REQUESTED', 'Not yet', 'Rename this');
    await site.review('bot', number, 'PENDING', 'Unsent', 'Unsent');
    const feedback = await forge.listFeedback(number);
    expect(feedback.slice(0, 2).map(({ text }) => text)).toEqual(['First', 'Second']);
    // Gitea's times are in whole seconds, so a review and its comments come in either order.
    expect(feedback.slice(2).toSorted((a, b) => a.text.localeCompare(b.text))).toEqual([
      { id: expect.stringMatching(/^review-/), author: 'writer', text: 'Not yet' },
      { id: expect.stringMatching(/^line-/), author: 'owner', text: 'One nit', path: 'b.txt', line: 2 },
      { id: expect.stringMatching(/^line-/), author: 'writer', text: 'Rename this', path: 'b.txt', line: 2 },
    ]);
    expect(await forge.listFeedback(number)).toEqual(feedback);

    for (const status of [
      'build error',
      'lint failure',
      'lint success',
      'docs pending',
      'types success',
      'unit failure',
    ]) {
      await site.status(commit, ...(status.split(' ') as [string, string]));
    }
    expect((await forge.listFailedChecks(commit)).toSorted((a, b) => a.name.localeCompare(b.name))).toEqual([
      { name: 'build', summary: 'It is a error' },
      { name: 'unit', summary: 'It is a failure' },
    ]);
  });

  test.runIf(type === 'github')('check runs count, and an unchanged answer is not sent twice', async () => {
    for (const conclusion of ['success', 'cancelled', null, 'timed_out', 'failure']) {
      const output = conclusion === 'failure' ? { title: '1 failed', summary: 'add is wrong' } : {};
      github.add('runs', { of: 'abc', name: `is ${conclusion}`, conclusion, output, html_url: `${site.url}/runs/1` });
    }
    const failed = await forge.listFailedChecks('abc');
    expect(failed).toEqual([
      { name: 'is timed_out', summary: 'timed_out', url: `${site.url}/runs/1` },
      { name: 'is failure', summary: '1 failed\n\nadd is wrong', url: `${site.url}/runs/1` },
    ]);
    github.answered.length = 0;
    expect(await forge.listFailedChecks('abc')).toEqual(failed);
    expect(github.answered).toEqual([304, 304, 304, 304]);
  });

  test('add queues each issue once, by its address or its label', async () => {
    const numbers: number[] = [];
    for (const title of ['One', 'Two', 'Closed', 'Three', 'Other']) {
      numbers.push(await site.issue(title, 'Do it.\r\nWell.', title !== 'Other'));
    }
    await site.editIssue(numbers[2], { state: 'closed' });
    const url = `${site.url}/issues/${numbers[0]}`;
    const first = await scratch.json(['add', `${url}#issuecomment-1`, '--set', 'review=none'], { cwd: repo });
    expect(scratch.read('state', first.folder, 'task.json')).toMatchObject({
      task_id: expect.stringMatching(`^issue-${numbers[0]}-`),
      prompt: 'One\n\nDo it.\nWell.',
      repo,
      review: 'none',
      metadata: { issue: url },
    });

    await site.editIssue(numbers[0], { title: 'Edited' });
    const all = await scratch.json(['add', '--label', 'for intray', '--repo', repo]);
    expect(all[0]).toEqual({ ...first, repeated: true });
    expect(
      all.map(({ folder, repeated }) => [scratch.read('state', folder, 'task.json').prompt.split('\n')[0], repeated]),
    ).toEqual([
      ['One', true],
      ['Two', false],
      ['Three', false],
    ]);
    expect(await forge.listIssues('no such label')).toEqual([]);
    expect(await scratch.cli(['add', url.replace('/project/', '/another/')], { cwd: repo })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(`That is not an issue of ${site.url}`),
    });
  });

  test.runIf(type === 'gitea')(
    'a move to an organization is followed, where write access is never guessed',
    async () => {
      const [{ number }] = await forge.findPullRequests('intray/b');
      const before = await forge.listFeedback(number);
      await gitea.api('owner', 'POST', '/orgs', { username: 'acme' });
      await gitea.api('owner', 'POST', 'transfer', { new_owner: 'acme' });
      await forge.editPullRequest(number, { title: 'Moved' });
      expect(await forge.readPullRequest(number)).toMatchObject({ title: 'Moved' });
      await expect(forge.listFeedback(number)).rejects.toThrow('an administrator of the repository');

      await gitea.api('owner', 'PUT', '/repos/acme/project/collaborators/bot', { permission: 'admin' });
      // A second verdict makes Gitea dismiss the first.
      await gitea.api('writer', 'POST', `/repos/acme/project/pulls/${number}/reviews`, { event: 'APPROVED' });
      expect(await forge.listFeedback(number)).toEqual(before);
    },
  );
});
