import { Hono } from 'hono';
import { readDetails, readLogTail } from '../../client/details.ts';
import type { Home } from '../../client/home.ts';

export function taskRoutes(home: Home): Hono {
  return new Hono()
    .get('/task', async (context) => context.json(await readDetails(home, context.req.query('id') ?? '')))
    .get('/log', (context) =>
      context.json(readLogTail(home, context.req.query('id') ?? '', context.req.query('name') ?? '')),
    );
}
