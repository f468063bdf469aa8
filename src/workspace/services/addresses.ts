import { unescape } from 'node:querystring';
import type { Environment } from '../../sandbox/environment.ts';

export type Kind = 'postgres' | 'redis';

/** How a task's variables say that a server is reached. Each list has the likeliest first. */
export interface Address {
  port: number;
  users: string[];
  passwords: string[];
  databases: string[];
}

const USUAL_PORTS = { postgres: 5432, redis: 6379 };
const SCHEMES = { postgres: /^((jdbc|r2dbc):)?(postgres(ql)?|pgsql|postgis|ecto)(\+\w+)?$/, redis: /^(redis|valkey)$/ };
const PREFIXES = { postgres: 'PG|POSTGRES(QL)?', redis: 'REDIS|VALKEY' };
/** `URL` refuses some that drivers take, such as JDBC's and those with a user and no host. */
const URL_PARTS = /^([\w:+]+):\/\/(([^:/]*)(?::([^/]*))?@)?(?:\[[^\]]*\]|[^:/?]*)(?::(\d+))?((?:\/([^?]*))?(\?.*)?)$/;

/** Reads and rewrites the variables that lead to one kind of server. */
export class Addresses {
  readonly #kind: Kind;
  readonly #env: Environment;
  readonly #prefixes: string;

  /** Beside a server of the user's own making, a name such as DB_PORT may well mean that one. */
  constructor(kind: Kind, env: Environment, hasCustomService: boolean) {
    this.#kind = kind;
    this.#env = env;
    this.#prefixes = PREFIXES[kind] + (kind === 'postgres' && !hasCustomService ? '|DB|DATABASE|DATASOURCE' : '');
  }

  read(): Address {
    const urls = Object.entries(this.#env)
      .toSorted(([a], [b]) => Number(/^(DATABASE|REDIS)_URL$/.test(b)) - Number(/^(DATABASE|REDIS)_URL$/.test(a)))
      .flatMap(([, value]) => this.#parse(value) ?? []);
    const named = (part: 'port' | 'user' | 'password' | 'database', suffix: string): string[] => {
      const variables = Object.entries(this.#env).filter(([name]) => this.#isNamed(name, suffix));
      return [...new Set([...urls.map((url) => url[part]), ...variables.map(([, value]) => value)].filter(Boolean))];
    };
    const ports = named('port', 'PORT').map(Number);
    return {
      port: ports.find((port) => Number.isInteger(port) && port > 0 && port < 65_536) ?? USUAL_PORTS[this.#kind],
      users: named('user', 'USER(NAME)?'),
      passwords: named('password', 'PASS(WORD)?'),
      databases: named('database', 'DB|DATABASE|NAME'),
    };
  }

  /** The task's variables, with every address of this kind led to a port of localhost, and the usual ones added. */
  leadTo(port: number): Environment {
    const led = Object.entries(this.#env).map(([name, value]) => {
      const url = this.#parse(value);
      if (url) return [name, `${url.before}localhost:${port}${url.after}`];
      if (this.#isNamed(name, 'PORT')) return [name, String(port)];
      return [name, this.#isNamed(name, 'HOST(NAME)?') ? 'localhost' : value];
    });
    return { ...this.#usual(port), ...Object.fromEntries(led) };
  }

  #usual(port: number): Environment {
    const { users, passwords, databases } = this.read();
    if (this.#kind === 'redis') {
      const login = passwords[0] ? `:${encodeURIComponent(passwords[0])}@` : '';
      return { REDIS_URL: `redis://${login}localhost:${port}` };
    }
    const [PGUSER = 'postgres', PGPASSWORD = 'postgres', PGDATABASE = 'test'] = [users[0], passwords[0], databases[0]];
    const [user, password, database] = [PGUSER, PGPASSWORD, PGDATABASE].map(encodeURIComponent);
    const DATABASE_URL = `postgresql://${user}:${password}@localhost:${port}/${database}`;
    // Go's lib/pq asks for TLS unless it is told not to.
    return {
      DATABASE_URL,
      PGHOST: 'localhost',
      PGPORT: String(port),
      PGUSER,
      PGPASSWORD,
      PGDATABASE,
      PGSSLMODE: 'disable',
    };
  }

  #isNamed(name: string, suffix: string): boolean {
    return new RegExp(`(^|_)(${this.#prefixes})_?(${suffix})$`).test(name);
  }

  #parse(value: string): Record<'before' | 'after' | 'port' | 'user' | 'password' | 'database', string> | undefined {
    const [, scheme = '', login = '', user = '', password = '', port = '', after = '', database = '', query = ''] =
      URL_PARTS.exec(value) ?? [];
    if (!SCHEMES[this.#kind].test(scheme)) return undefined;
    return {
      before: `${scheme}://${login}`,
      after,
      port,
      user: unescape(user) || (new URLSearchParams(query).get('user') ?? ''),
      password: unescape(password),
      database: unescape(database),
    };
  }
}
