import { Hono } from 'hono';
import * as z from 'zod';
import type { Home } from '../../client/home.ts';
import { readPasted, sendReply } from '../../client/reply.ts';
import { readAs } from '../../protocol/reading/lenient.ts';

const Pasted = z.strictObject({ reply_to: z.string(), request_id: z.string(), seen: z.string(), text: z.string() });
const Seen = z.object({ seen: z.string() });

export function actionRoutes(home: Home): Hono {
  return new Hono()
    .post('/reply', async (context) => {
      const reply: object = await context.req.json();
      return context.json({ state: (await sendReply(home, { ...reply, ...Seen.parse(reply) })).state });
    })
    .post('/pasted', async (context) => {
      const { reply_to, request_id, seen, text } = readAs(Pasted, await context.req.json());
      return context.json({
        state: (await sendReply(home, { ...readPasted(home, reply_to, text, request_id), seen })).state,
      });
    });
}
