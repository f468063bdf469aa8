import { Hono } from 'hono';
import type { Home } from '../client/home.ts';
import { Fault, messageOf } from '../system/errors.ts';
import type { Semaphore } from '../system/semaphore.ts';
import { KnownQueue } from './queue/known.ts';
import { actionRoutes } from './routes/actions.ts';
import { diffRoutes } from './routes/diff.ts';
import { landingRoutes } from './routes/landing.ts';
import { queueRoutes } from './routes/queue.ts';
import { taskRoutes } from './routes/task.ts';

/** The page's view of the same queue operations that the CLI has. */
export function createApi(home: Home, landings: Semaphore, signal: AbortSignal): Hono {
  const known = new KnownQueue(home);
  return new Hono()
    .route('/', queueRoutes(home, known))
    .route('/', taskRoutes(home))
    .route('/', diffRoutes(home))
    .route('/', actionRoutes(home, signal))
    .route('/', landingRoutes(home, known, landings, signal))
    .onError((error, context) => context.json({ error: messageOf(error) }, error instanceof Fault ? 400 : 500));
}
