// A GitHub with one repository, owner/project. Every request and answer is checked against GitHub's description.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { completeResponse, faultsOfRequest } from './github-description.ts';

export const GITHUB_TOKEN = 'token-of-the-mock-1';
const PERMISSIONS = { owner: 'admin', bot: 'write', writer: 'write', reader: 'read' };
const NOT_FOUND: Reply = [404, { message: 'Not Found' }];

type Reply = [status: number, body: any];
interface Call {
  /** The variable part of the path. */
  key: string;
  query: URLSearchParams;
  body: any;
}

/** A test acts as a person by adding to the lists, in GitHub's own field names. `of` is a number or a commit. */
export class GitHubMock {
  url = '';
  apiUrl = '';
  /** Where a request or an answer departed from the description. */
  readonly faults: string[] = [];
  readonly answered: number[] = [];
  readonly lists: Record<string, any[]> = {
    issues: [],
    pulls: [],
    comments: [],
    reviews: [],
    lines: [],
    runs: [],
    statuses: [],
  };
  /** The commit at each branch. */
  readonly branches: Record<string, string> = {};
  readonly #pageSize: number;
  #lastId = 100;

  readonly #server = createServer(async (request, response) => {
    const url = new URL(request.url!, this.url);
    const sent = await text(request);
    const [status, body, link] =
      request.headers.authorization === `Bearer ${GITHUB_TOKEN}`
        ? this.#answer(request.method!, url, sent && JSON.parse(sent))
        : [401, { message: 'Bad credentials' }];
    const json = JSON.stringify(body);
    const etag = `W/"${createHash('sha1').update(json).digest('hex')}"`;
    const isKnown = status === 200 && request.headers['if-none-match'] === etag;
    this.answered.push(isKnown ? 304 : status);
    response.writeHead(isKnown ? 304 : status, { 'content-type': 'application/json', etag, ...(link && { link }) });
    response.end(isKnown ? undefined : json);
  });

  readonly #routes: Record<string, (call: Call) => Reply> = {
    'GET /pulls': ({ query }) => [
      200,
      this.lists.pulls
        .filter(({ state }) => ['all', state].includes(query.get('state') ?? 'open'))
        .filter(({ head }) => head.label === (query.get('head') ?? head.label))
        .toReversed(),
    ],
    'POST /pulls': ({ body: { head, base, ...words } }) => {
      if (this.lists.pulls.some((pull) => pull.state === 'open' && pull.head.label === `owner:${head}`)) {
        const errors = [{ code: 'custom', message: `A pull request already exists for owner:${head}.` }];
        return [422, { message: 'Validation Failed', errors }];
      }
      const issue = this.addIssue({ ...words, pull_request: {} }, 'pull');
      const { number, html_url, state, user } = issue;
      return [
        201,
        this.add('pulls', { number, html_url, state, user, ...words, head: this.#side(head), base: this.#side(base) }),
      ];
    },
    'GET /pulls/{pull_number}': ({ key }) => this.#numbered('pulls', key),
    'PATCH /pulls/{pull_number}': ({ key, body: { base, ...words } }) => [
      200,
      Object.assign(this.#numbered('pulls', key)[1], words, base && { base: this.#side(base) }),
    ],
    'GET /pulls/{pull_number}/reviews': ({ key }) => [200, this.#of('reviews', key)],
    'GET /pulls/{pull_number}/comments': ({ key }) => [200, this.#of('lines', key)],
    'GET /issues': ({ query }) => [
      200,
      this.lists.issues
        .filter(({ state }) => state === (query.get('state') ?? 'open'))
        .filter(({ labels }) => labels?.some(({ name }) => name === query.get('labels')))
        .toReversed(),
    ],
    'GET /issues/{issue_number}': ({ key }) => this.#numbered('issues', key),
    'GET /issues/{issue_number}/comments': ({ key }) => [200, this.#of('comments', key)],
    'GET /collaborators/{username}/permission': ({ key }) =>
      PERMISSIONS[key] ? [200, { permission: PERMISSIONS[key] }] : NOT_FOUND,
    'GET /commits/{ref}/check-runs': ({ key }) => [200, { check_runs: this.#of('runs', key) }],
    'GET /commits/{ref}/status': ({ key }) => [
      200,
      { statuses: [...new Map(this.#of('statuses', key).map((status) => [status.context, status])).values()] },
    ],
  };

  constructor(pageSize = 100) {
    this.#pageSize = pageSize;
  }

  async start(): Promise<this> {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    const origin = `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
    this.url = `${origin}/owner/project`;
    this.apiUrl = `${origin}/api/v3`;
    return this;
  }

  stop(): void {
    this.#server.close().closeAllConnections();
  }

  add(list: string, fields: object): any {
    this.lists[list].push({ id: ++this.#lastId, ...fields });
    return this.lists[list].at(-1);
  }

  addIssue(fields: object, kind = 'issues'): any {
    const number = this.lists.issues.length + 1;
    const html_url = `${this.url}/${kind}/${number}`;
    return this.add('issues', { number, html_url, state: 'open', user: { login: 'reader' }, ...fields });
  }

  #answer(method: string, url: URL, sent: unknown): [...Reply, link?: string] {
    for (const [route, handle] of Object.entries(this.#routes)) {
      const pattern = route.replace(' ', ' /api/v3/repos/owner/project').replace(/\{\w+\}/, '([^/]+)');
      const match = new RegExp(`^${pattern}$`).exec(`${method} ${url.pathname}`);
      if (!match) continue;
      const [status, whole] = handle({ key: decodeURIComponent(match[1]), query: url.searchParams, body: sent });
      const [page, link] = this.#paged(whole, url);
      const { body, faults } = completeResponse(route, status, page);
      this.faults.push(
        ...[...faultsOfRequest(route, url.searchParams, sent), ...faults].map((fault) => `${route}: ${fault}`),
      );
      return [status, body, link];
    }
    this.faults.push(`There is no route for ${method} ${url.pathname}`);
    return NOT_FOUND;
  }

  #paged(whole: any, url: URL): [page: unknown, link?: string] {
    const key = ['check_runs', 'statuses'].find((name) => name in whole);
    const items = key ? whole[key] : whole;
    if (!Array.isArray(items)) return [whole];
    const size = Math.min(Number(url.searchParams.get('per_page') ?? 30), this.#pageSize);
    const number = Number(url.searchParams.get('page') ?? 1);
    const page = items.slice((number - 1) * size, number * size);
    const next = new URL(url);
    next.searchParams.set('page', String(number + 1));
    return [
      key ? { total_count: items.length, [key]: page } : page,
      number * size < items.length ? `<${next.href}>; rel="next"` : undefined,
    ];
  }

  #side(ref: string): object {
    return { ref, label: `owner:${ref}`, sha: this.branches[ref], repo: { id: 1 } };
  }

  #numbered(list: string, key: string): Reply {
    const found = this.lists[list].find(({ number }) => number === Number(key));
    return found ? [200, found] : NOT_FOUND;
  }

  #of(list: string, key: string): any[] {
    return this.lists[list].filter(({ of }) => String(of) === key).map(({ of: _of, ...item }) => item);
  }
}
