import type { Redis } from 'ioredis';
import type { Logger } from 'pino';
import manifest from '../../package.json' with { type: 'json' };
import { STATE_VERSION } from '../protocol/format.ts';

const VERSION = `${manifest.version}+${STATE_VERSION}`;
/** Each version has a queue of its own, so no worker is given a job that it might misread. */
export const QUEUE = `intray-${VERSION}`;

const HUB_VERSION = 'intray:hub-version';
const EVERY_MS = 3000;
const KEPT_SECONDS = 30;

/** Keeps the hub's version on the server for workers to read, and warns of each other version that waits there. */
export function announceVersion(redis: Redis, log: Logger, onTrouble: (error: unknown) => void): void {
  const warned = new Set([QUEUE]);
  repeat(redis, onTrouble, async () => {
    await redis.set(HUB_VERSION, VERSION, 'EX', KEPT_SECONDS);
    // BullMQ names a worker's connection after its queue. A hosted server may not allow the listing.
    const clients = String(await redis.client('LIST').catch(() => ''));
    for (const [, encoded = ''] of clients.matchAll(/ name=bull:([\w+/=]+) /g)) {
      const queue = Buffer.from(encoded, 'base64').toString();
      if (!/^intray(-|$)/.test(queue) || warned.has(queue)) continue;
      warned.add(queue);
      const theirs = queue === 'intray' ? 'an older intray' : queue.replace('-', ' ');
      log.warn(`A worker gets no jobs, because it runs ${theirs} and this hub runs ${VERSION}. Install the same there`);
    }
  });
}

/** Has a worker say why it gets no jobs, whenever the hub is of another version. */
export function watchHubVersion(redis: Redis, log: Logger, onTrouble: (error: unknown) => void): void {
  let known = VERSION;
  repeat(redis, onTrouble, async () => {
    const hub = (await redis.get(HUB_VERSION)) ?? known;
    if (hub === known) return;
    known = hub;
    if (hub === VERSION) log.info('The hub now runs the same version, so this worker takes jobs');
    else {
      log.warn(
        `This worker takes no jobs, because it runs intray ${VERSION} and the hub runs ${hub}. Install the same`,
      );
    }
  });
}

function repeat(redis: Redis, onTrouble: (error: unknown) => void, action: () => Promise<void>): void {
  // While the server is away, commands would pile up in the client.
  const run = (): void => void (redis.status === 'ready' && action().catch(onTrouble));
  run();
  setInterval(run, EVERY_MS).unref();
}
