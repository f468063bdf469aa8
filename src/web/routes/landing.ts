import { Hono } from 'hono';
import * as z from 'zod';
import type { Home } from '../../client/home.ts';
import { landByIds } from '../../client/land.ts';
import { readAs } from '../../protocol/reading/lenient.ts';
import type { Semaphore } from '../../system/semaphore.ts';

const Landing = z.strictObject({ ids: z.array(z.string()).optional(), preview: z.boolean() });

export function landingRoutes(home: Home, landings: Semaphore, signal: AbortSignal): Hono {
  return new Hono().post('/land', async (context) => {
    const { ids, preview } = readAs(Landing, await context.req.json());
    return context.json(await landings.take(signal, () => landByIds(home, ids ?? 'all', { preview, signal })));
  });
}
