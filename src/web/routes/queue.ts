import { Hono } from 'hono';
import * as z from 'zod';
import type { Home } from '../../client/home.ts';
import { type Digest, digestOf, parseSince } from '../../client/status/digest.ts';
import type { Overview } from '../../client/status/overview.ts';
import { readAs } from '../../protocol/reading/lenient.ts';
import { holdQueue, isHeld, readPauses, resumeQueue } from '../../store/queue/pause.ts';
import { liftPause } from '../../store/queue/queue-fault.ts';
import { Fault } from '../../system/errors.ts';
import type { KnownQueue } from '../queue/known.ts';
import { queueView } from '../queue/view.ts';

const MOST_IN_DIGEST = 8;

/** The pause that the user saw. */
const SeenPause = z.strictObject({ backend: z.string().optional(), code: z.string(), since: z.string() });

export function queueRoutes(home: Home, known: KnownQueue): Hono {
  const digests = new WeakMap<Overview, Map<string, Digest>>();
  return new Hono()
    .get('/queue', async (context) => {
      const { filter = '', limit } = context.req.query();
      return context.json(await queueView(home, known, filter, Number(limit) || 50));
    })
    .get('/digest', async (context) => {
      const since = context.req.query('since') ?? '24h';
      const overview = await known.overview();
      const made = digests.get(overview) ?? new Map<string, Digest>();
      const digest = made.get(since) ?? digestOf(home, overview, parseSince(since), MOST_IN_DIGEST);
      digests.set(overview, made.set(since, digest));
      return context.json(digest);
    })
    .post('/pause', (context) => {
      holdQueue(home);
      return context.json({});
    })
    .post('/resume', (context) => {
      if (!isHeld(home)) throw new Fault('usage', 'The queue has been resumed already.');
      resumeQueue(home);
      return context.json({});
    })
    .post('/lift-pause', async (context) => {
      const { backend, code, since } = readAs(SeenPause, await context.req.json());
      if (!readPauses(home).some((it) => it.backend === backend && it.code === code && it.since === since)) {
        throw new Fault('usage', 'That pause has ended or changed since the page showed it.');
      }
      liftPause(home, backend);
      return context.json({});
    });
}
