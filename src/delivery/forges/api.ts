import * as z from 'zod';
import { messageOf } from '../../system/errors.ts';
import { keepRecent } from '../../system/recent.ts';
import { digest, oneLine } from '../../system/text.ts';
import { ForgeError } from './forge.ts';
import { type Pace, paceOf } from './pace.ts';

/** What differs between forges below the level of their resources. */
export interface Dialect {
  headers: Record<string, string>;
  /** The query parameter for the size of a page, and the largest size. */
  page: [parameter: string, size: number];
}

interface Connection extends Dialect {
  /** The repository's address in the API. */
  url: string;
  token: string | undefined;
  /** What to do when a refusal may be for want of a token. */
  tokenAdvice: string;
  signal: AbortSignal;
}

interface Answer {
  status: number;
  headers: Headers;
  text: string;
}

/** The forge understood, and said no. */
export class Refusal extends ForgeError {
  readonly status: number;

  constructor(message: string, status: number) {
    super(message);
    this.status = status;
  }
}

const DEADLINE_MS = 30_000;
const MOST_REDIRECTS = 3;
const MOST_PAGES = 1000;
const MOST_CACHED = 1000;

/** The last answer with an ETag from each address. GitHub does not count a 304 against its rate limit. */
const cache = new Map<string, Answer>();

/** The REST API of one repository. */
export class Api {
  readonly #connection: Connection;
  readonly #origin: string;
  readonly #account: string;
  readonly #pace: Pace;

  constructor(connection: Connection) {
    this.#connection = connection;
    this.#origin = new URL(connection.url).origin;
    this.#account = digest([this.#origin, connection.token]);
    this.#pace = paceOf(this.#account);
  }

  async get<T>(schema: z.ZodType<T>, path: string): Promise<T> {
    return this.#parse(schema, path, await this.#ask('GET', path));
  }

  async send<T>(schema: z.ZodType<T>, method: 'POST' | 'PATCH', path: string, body: object): Promise<T> {
    return this.#parse(schema, path, await this.#ask(method, path, JSON.stringify(body)));
  }

  /** Every page of a list. Pages are asked for by number, since a forge behind a proxy links to another address. */
  async list<T extends { id: number }>(
    schema: z.ZodType<T[]>,
    path: string,
    query: Record<string, string> = {},
  ): Promise<T[]> {
    const [parameter, size] = this.#connection.page;
    const items = new Map<number, T>();
    for (let page = 1; page <= MOST_PAGES; page++) {
      const search = new URLSearchParams({ ...query, [parameter]: String(size), page: String(page) });
      const answer = await this.#ask('GET', `${path}?${search.toString()}`);
      const found = this.#parse(schema, path, answer);
      const before = items.size;
      for (const item of found) items.set(item.id, item);
      // A full page keeps its ETag when another comes after it, and some of Gitea's lists give only a total.
      const hasMore =
        found.length >= size ||
        /rel="next"/.test(answer.headers.get('link') ?? '') ||
        items.size < Number(answer.headers.get('x-total-count'));
      if (!hasMore || items.size === before) return [...items.values()];
    }
    throw new ForgeError(`${this.#origin} has more than ${MOST_PAGES} pages of ${path}`);
  }

  async #ask(method: string, path: string, body?: string): Promise<Answer> {
    const { url, tokenAdvice } = this.#connection;
    const limit = this.#pace.limitedUntil;
    if (limit > Date.now()) throw this.#rateLimit(limit);

    const key = `${this.#account} ${method} ${url}${path}`;
    const known = cache.get(key);
    const answer = await this.#follow(method, new URL(url + path), body, known?.headers.get('etag'));
    const { status, headers, text } = answer;
    const retryAt = this.#pace.note(status, headers, text);
    if (status === 304 && known) return keepRecent(cache, MOST_CACHED, key, known);
    const isCacheable = method === 'GET' && headers.has('etag');
    if (status < 300) return isCacheable ? keepRecent(cache, MOST_CACHED, key, answer) : answer;

    if (retryAt && retryAt === this.#pace.limitedUntil) throw this.#rateLimit(retryAt);
    const said = this.#quote(explanationIn(text));
    const message = `${method} ${url}${path.replace(/\?.*/, '')} gave HTTP ${status}${said && `: ${said}`}`;
    if (retryAt) throw new ForgeError(message, retryAt);
    // A private repository answers 404 to those who may not see it.
    throw new Refusal([401, 403, 404].includes(status) ? `${message}. ${tokenAdvice}` : message, status);
  }

  /** A renamed repository redirects. The token follows only within the API's origin. */
  async #follow(method: string, first: URL, body?: string, etag?: string | null): Promise<Answer> {
    let url = first;
    for (let count = 0; count <= MOST_REDIRECTS; count++) {
      const answer = await this.#fetch(method, url, body, etag);
      const location = answer.headers.get('location');
      if (![301, 302, 307, 308].includes(answer.status) || !location) return answer;
      const next = URL.canParse(location, url.href) ? new URL(location, url) : undefined;
      if (next?.origin !== this.#origin) {
        throw new ForgeError(
          `${this.#origin} redirects to ${this.#quote(next?.origin ?? location)}. Correct the remote, or forge.api_url`,
        );
      }
      url = next;
    }
    throw new ForgeError(`${this.#origin} redirects more than ${MOST_REDIRECTS} times`);
  }

  async #fetch(method: string, url: URL, body?: string, etag?: string | null): Promise<Answer> {
    const { token, signal } = this.#connection;
    const deadline = AbortSignal.timeout(DEADLINE_MS);
    try {
      const response = await fetch(url, {
        method,
        body,
        headers: {
          ...this.#connection.headers,
          'user-agent': 'intray',
          ...(token && { authorization: `Bearer ${token}` }),
          ...(body && { 'content-type': 'application/json' }),
          ...(etag && { 'if-none-match': etag }),
        },
        redirect: 'manual',
        signal: AbortSignal.any([signal, deadline]),
      });
      return { status: response.status, headers: response.headers, text: await response.text() };
    } catch (error) {
      signal.throwIfAborted();
      const cause = messageOf(error instanceof Error ? (error.cause ?? error) : error) || 'no connection';
      const why = deadline.aborted ? `nothing came for ${DEADLINE_MS / 1000} s` : this.#quote(cause);
      throw new ForgeError(`${this.#origin} did not answer: ${why}`, this.#pace.noteOutage());
    }
  }

  #parse<T>(schema: z.ZodType<T>, path: string, { text }: Answer): T {
    const where = `${this.#connection.url}${path}`;
    const value = readJson(text);
    // A maintenance page or a captive portal answers 200 too, and goes away.
    if (value === undefined) {
      throw new ForgeError(
        `${where} did not answer in JSON. If that lasts, check forge.api_url`,
        this.#pace.noteOutage(),
      );
    }
    const { data, error } = schema.safeParse(value);
    if (!error) return data;
    throw new ForgeError(
      `${where} gave an unexpected answer; check forge.type. ${this.#quote(z.prettifyError(error))}`,
    );
  }

  #rateLimit(until: number): ForgeError {
    return new ForgeError(`The rate limit of ${this.#origin} is reached until ${new Date(until).toISOString()}`, until);
  }

  /** A server's words may repeat the request's headers. */
  #quote(text: string): string {
    const { token } = this.#connection;
    return oneLine(token ? text.replaceAll(token, '[redacted]') : text, 400).replace(/\.$/, '');
  }
}

const Detail = z.union([z.string(), z.object({ message: z.string() }).transform(({ message }) => message), z.json()]);
const Explanation = z.object({ message: z.string(), errors: z.array(Detail).catch([]) });

function explanationIn(text: string): string {
  const { data } = Explanation.safeParse(readJson(text));
  const parts = data ? [data.message, ...data.errors] : [];
  return parts.map((part) => (typeof part === 'string' ? part : JSON.stringify(part))).join('; ');
}

function readJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
