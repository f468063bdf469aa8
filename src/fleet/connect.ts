import { once } from 'node:events';
import { Redis } from 'ioredis';
import type { Logger } from 'pino';
import { codeOf, Fault, messageOf } from '../system/errors.ts';

const URL_VARIABLE = 'INTRAY_FLEET';

/** Connects once, and from then on reconnects for ever. `given` is true when the URL is in the environment. */
export async function connect(given: string | true): Promise<Redis> {
  const url = given === true ? process.env[URL_VARIABLE] : given;
  // Neither a child nor `ps` gets to see the password.
  delete process.env[URL_VARIABLE];
  process.title = 'intray';
  if (!url || !/^rediss?:\/\//.test(url) || !URL.canParse(url)) {
    throw new Fault('usage', `--fleet needs a redis:// or rediss:// URL, as its value or in ${URL_VARIABLE}`);
  }
  const redis = new Redis(url, { maxRetriesPerRequest: null });
  try {
    await once(redis, 'ready');
    return redis;
  } catch (error) {
    redis.disconnect();
    throw new Fault(
      'fleet_unreachable',
      `Cannot use the fleet's server: ${describe(error)}`,
      'Check its URL and password, and that it is running.',
    );
  }
}

/** Logs a connection's trouble now and then, since it repeats many times a second. */
export function troubleLogger(log: Logger): (error: unknown) => void {
  let last = 0;
  return (error) => {
    if (Date.now() - last < 10_000) return;
    last = Date.now();
    log.warn(`Trouble with the fleet's server: ${describe(error)}`);
  };
}

/** A command waits for as long as the server is away, which stopping must not. */
export async function unlessAborted<T>(signal: AbortSignal, work: Promise<T>): Promise<T> {
  work.catch(() => {});
  signal.throwIfAborted();
  const done = new AbortController();
  try {
    return await Promise.race([
      work,
      once(signal, 'abort', { signal: done.signal }).then(() => Promise.reject(signal.reason)),
    ]);
  } finally {
    done.abort();
  }
}

/** The error itself may hold the address, or the command with the password. */
function describe(error: unknown): string {
  return codeOf(error) ?? messageOf(error).slice(0, 200);
}
