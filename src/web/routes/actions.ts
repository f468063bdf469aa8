import { Hono } from 'hono';
import * as z from 'zod';
import type { Home } from '../../client/home.ts';
import { openTask } from '../../client/open.ts';
import { readPasted, requireUnchanged, sendReply } from '../../client/reply.ts';
import { adviseRetry, listFailed } from '../../client/retry.ts';
import { readOverview } from '../../client/status/overview.ts';
import { readOptions } from '../../client/submitting/options.ts';
import { clearRejected, mendRejected, readRejected } from '../../client/submitting/rejected.ts';
import type { Acceptance } from '../../client/submitting/submit.ts';
import { submitWithUploads } from '../../client/submitting/uploads.ts';
import { undoTask } from '../../client/undo.ts';
import { Options, word } from '../../protocol/options.ts';
import { readAs } from '../../protocol/reading/lenient.ts';
import { Semaphore } from '../../system/semaphore.ts';
import { digest } from '../../system/text.ts';

/** Options as the forms have them: a name, and the text that `--set` would take. */
const set = z.array(z.tuple([z.string(), z.string()])).default([]);
const Replied = z.object({ seen: word, set });
const Pasted = z.strictObject({ reply_to: z.string(), request_id: z.string(), seen: word, text: z.string() });
const Seen = z.strictObject({ id: z.string(), seen: word });
const Mended = Seen.extend({ text: z.string() });
const Undo = Seen.extend({
  keep: z.array(z.string()),
  all: z.boolean(),
  /** What the preview listed. Without it, this is the preview. */
  files: z.array(z.string()).optional(),
});
const Written = z.strictObject({
  /** Names the draft, so that the same words can be queued again on purpose. */
  draft: word,
  prompt: z.string(),
  repo: z.string(),
  set,
  files: z.array(z.strictObject({ name: z.string(), base64: z.string() })),
});

/** Each option's description, by its name. */
export type OptionHelp = Record<string, string>;

export function actionRoutes(home: Home, signal: AbortSignal): Hono {
  const undos = new Semaphore(() => 1);
  const submissions = new Map<string, Promise<Acceptance[]>>();
  return new Hono()
    .get('/options', (context) =>
      context.json(
        Object.fromEntries(
          Object.entries(Options.shape).map(([name, option]) => [name, option.unwrap().description ?? '']),
        ),
      ),
    )
    .get('/repos', async (context) => {
      const rows = Object.values((await readOverview(home)).groups).flat();
      const latestFirst = rows.toSorted((a, b) => (a.updated_at < b.updated_at ? 1 : -1));
      return context.json([...new Set(latestFirst.flatMap(({ repo }) => repo ?? []))]);
    })
    .post('/add', async (context) => {
      const written = readAs(Written, await context.req.json());
      const key = digest(written, 32);
      const submission = submissions.get(key) ?? submitWritten(home, written);
      submissions.set(key, submission);
      submission.catch(() => submissions.delete(key));
      return context.json((await submission)[0]);
    })
    .post('/reply', async (context) => {
      const body: object = await context.req.json();
      const { set: pairs, seen } = readAs(Replied, body);
      const options = pairs.length > 0 ? { options: readOptions(pairs) } : {};
      const fields = Object.fromEntries(Object.entries(body).filter(([name]) => name !== 'set'));
      return context.json({ state: (await sendReply(home, { ...fields, ...options, seen })).state });
    })
    .post('/pasted', async (context) => {
      const { reply_to, request_id, seen, text } = readAs(Pasted, await context.req.json());
      const reply = { ...readPasted(home, reply_to, text, request_id), seen };
      return context.json({ state: (await sendReply(home, reply)).state });
    })
    .get('/retry', (context) => context.json(adviseRetry(home, context.req.query('id') ?? '')))
    .get('/failed', async (context) => context.json((await listFailed(home)).map((id) => adviseRetry(home, id))))
    .get('/rejected', (context) => {
      const { id, seen } = readAs(Seen, context.req.query());
      return context.json({ text: readRejected(home, id, seen) });
    })
    .post('/mend', async (context) => {
      const { id, seen, text } = readAs(Mended, await context.req.json());
      return context.json({ id: await mendRejected(home, id, seen, text) });
    })
    .post('/clear', async (context) => {
      const { id, seen } = readAs(Seen, await context.req.json());
      return context.json({ path: clearRejected(home, id, seen) });
    })
    .post('/open', async (context) => {
      const { id, seen } = readAs(Seen, await context.req.json());
      requireUnchanged(home, id, seen);
      return context.json(await openTask(home, id, signal, () => {}));
    })
    .post('/undo', async (context) => {
      const { id, seen, keep, all, files } = readAs(Undo, await context.req.json());
      const undone = await undos.take(signal, () => {
        requireUnchanged(home, id, seen);
        return undoTask(home, id, { keep, all, preview: !files, previewed: files });
      });
      return context.json(undone);
    });
}

async function submitWritten(home: Home, written: z.output<typeof Written>): Promise<Acceptance[]> {
  const task = { ...readOptions(written.set), prompt: written.prompt, repo: written.repo };
  const uploads = written.files.map(({ name, base64 }) => ({ name, data: Buffer.from(base64, 'base64') }));
  return submitWithUploads(home, task, uploads);
}
