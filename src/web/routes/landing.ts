import { Hono } from 'hono';
import * as z from 'zod';
import type { Home } from '../../client/home.ts';
import { startLanding } from '../../client/land.ts';
import { redoTask } from '../../client/submitting/redo.ts';
import { readAs } from '../../protocol/reading/lenient.ts';
import { readRow } from '../../store/indexes/rows.ts';
import { listShownRuns, markRun, requireRun } from '../../store/queue/landing-runs.ts';
import { requireTask } from '../../store/tasks/records.ts';
import { Fault } from '../../system/errors.ts';
import type { Semaphore } from '../../system/semaphore.ts';
import { placeView, pullRequestView, refitOf, runView, stacksView } from '../landing-views.ts';
import type { KnownQueue } from '../queue/known.ts';

const Seen = z.strictObject({ task_id: z.string(), commit: z.string().nullable() });
const Order = z.strictObject({
  tasks: z.array(Seen.extend({ resolution: z.string().optional() })).min(1),
  preview: z.boolean(),
  onto: z.string().min(1).optional(),
  repo: z.string().min(1).optional(),
});
const Run = z.strictObject({ id: z.string() });

export function landingRoutes(home: Home, known: KnownQueue, landings: Semaphore, signal: AbortSignal): Hono {
  return new Hono()
    .get('/landings', (context) => context.json(listShownRuns(home)))
    .get('/landing', async (context) => context.json(await runView(home, known, context.req.query('id') ?? '')))
    .get('/stacks', async (context) => context.json(await stacksView(home, known)))
    .get('/place', async (context) => context.json(await placeView(home, known, context.req.query('id') ?? '')))
    .get('/pull-request', (context) => context.json(pullRequestView(home, context.req.query('id') ?? '')))
    .post('/refits', async (context) => {
      const tasks = readAs(z.array(Seen), await context.req.json());
      return context.json(tasks.map(({ task_id, commit }) => refitOf(home, task_id, commit) ?? null));
    })
    .post('/land', async (context) => {
      const { tasks, ...options } = readAs(Order, await context.req.json());
      const commits = Object.fromEntries(tasks.map(({ task_id, commit }) => [task_id, commit ?? '']));
      // An empty resolution says that there was none. A task without the field is checked against its last preview.
      const named = tasks.filter(({ resolution }) => resolution !== undefined);
      const resolutions = new Map(named.map(({ task_id, resolution }) => [task_id, resolution || undefined]));
      const order = { ...options, commits, resolutions, signal };
      const { id, report } = await startLanding(home, Object.keys(commits), order, landings);
      // A failure is written to the landing's record, where the page reads it.
      report.catch(() => {});
      return context.json({ id });
    })
    .post('/landing/stop', async (context) => {
      markRun(home, requireRun(home, readAs(Run, await context.req.json()).id).id, 'stop');
      return context.json({});
    })
    .post('/landing/dismiss', async (context) => {
      const { id, state } = requireRun(home, readAs(Run, await context.req.json()).id);
      if (state === 'running') throw new Fault('usage', 'That landing is still running. Stop it first.');
      markRun(home, id, 'dismissed');
      return context.json({});
    })
    .post('/landing/redo', async (context) => {
      const { task_id, commit } = readAs(Seen, await context.req.json());
      const row = readRow(home, requireTask(home, task_id));
      if (row.settled === 'redone') throw new Fault('usage', `${task_id} has been redone already.`);
      if (row.commit !== commit) throw new Fault('usage', `${task_id} has changed since you saw it. Look at it again.`);
      return context.json(await redoTask(home, task_id));
    });
}
