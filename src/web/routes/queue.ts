import { Hono } from 'hono';
import type { Home } from '../../client/home.ts';
import { queueView } from '../views.ts';

export function queueRoutes(home: Home): Hono {
  return new Hono().get('/queue', async (context) =>
    context.json(await queueView(home, context.req.query('filter') ?? '', Number(context.req.query('limit')) || 50)),
  );
}
