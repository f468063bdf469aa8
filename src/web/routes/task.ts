import { Hono } from 'hono';
import { readDetails } from '../../client/details.ts';
import type { Home } from '../../client/home.ts';
import { nameLogs, readLog } from '../../client/story/logs.ts';
import { readAttempt, readStory } from '../../client/story/story.ts';

/** Only `/task` is read each second. What grows with the attempts is read when it changes or is opened. */
export function taskRoutes(home: Home): Hono {
  return new Hono()
    .get('/task', async (context) => context.json(await readDetails(home, context.req.query('id') ?? '')))
    .get('/story', (context) => context.json(readStory(home, context.req.query('id') ?? '')))
    .get('/attempt', (context) => {
      const { id = '', number } = context.req.query();
      return context.json(readAttempt(home, id, Number(number)));
    })
    .get('/logs', (context) => context.json(nameLogs(home, context.req.query('id') ?? '')))
    .get('/log', (context) => {
      const { id = '', name = '', from = '0' } = context.req.query();
      return context.json(readLog(home, id, name, Number(from)));
    });
}
