import { Hono } from 'hono';
import * as z from 'zod';
import { readDetails, readLogTail } from '../client/details.ts';
import type { Home } from '../client/home.ts';
import { landByIds } from '../client/land.ts';
import { readPasted, sendReply } from '../client/reply.ts';
import { readAs } from '../protocol/reading/lenient.ts';
import { Fault, messageOf } from '../system/errors.ts';
import type { Semaphore } from '../system/semaphore.ts';
import { diffView, queueView } from './views.ts';

const Landing = z.strictObject({ ids: z.array(z.string()).optional(), preview: z.boolean() });
const Pasted = z.strictObject({ reply_to: z.string(), request_id: z.string(), text: z.string() });

/** The page's view of the same queue operations that the CLI has. */
export function createApi(home: Home, landings: Semaphore, signal: AbortSignal): Hono {
  return new Hono()
    .get('/queue', async (context) =>
      context.json(await queueView(home, context.req.query('filter') ?? '', Number(context.req.query('limit')) || 50)),
    )
    .get('/task', async (context) => context.json(await readDetails(home, context.req.query('id') ?? '')))
    .get('/diff', async (context) => context.json(await diffView(home, context.req.query('id') ?? '')))
    .get('/log', (context) =>
      context.json(readLogTail(home, context.req.query('id') ?? '', context.req.query('name') ?? '')),
    )
    .post('/reply', async (context) => context.json({ state: (await sendReply(home, await context.req.json())).state }))
    .post('/pasted', async (context) => {
      const { reply_to, request_id, text } = readAs(Pasted, await context.req.json());
      return context.json({ state: (await sendReply(home, readPasted(home, reply_to, text, request_id))).state });
    })
    .post('/land', async (context) => {
      const { ids, preview } = readAs(Landing, await context.req.json());
      return context.json(await landings.take(signal, () => landByIds(home, ids ?? 'all', { preview, signal })));
    })
    .onError((error, context) => context.json({ error: messageOf(error) }, error instanceof Fault ? 400 : 500));
}
