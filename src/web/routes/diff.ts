import { Hono } from 'hono';
import * as z from 'zod';
import { listFiles, readFileText, readOldLines, readSide } from '../../client/diff-files.ts';
import type { Home } from '../../client/home.ts';
import { readAs } from '../../protocol/reading/lenient.ts';

const commit = z.string().regex(/^[0-9a-f]{40,64}$/, 'must be the full id of a commit');
const Address = z.object({ id: z.string(), from: commit, to: commit, index: z.coerce.number().int() });
const Side = Address.extend({ side: z.enum(['old', 'new']) });

export function diffRoutes(home: Home): Hono {
  return new Hono()
    .get('/diff', async (context) => {
      const { id = '', since } = context.req.query();
      return context.json(await listFiles(home, id, { isSinceEarlier: since === 'earlier', isOwn: since === 'own' }));
    })
    .get('/diff/file', async (context) => context.json(await readFileText(home, readAs(Address, context.req.query()))))
    .get('/diff/old', async (context) => context.json(await readOldLines(home, readAs(Address, context.req.query()))))
    .get('/diff/image', async (context) => {
      // As JSON, a file from the repository can never be opened as a page of this origin.
      const address = readAs(Side, context.req.query());
      return context.json((await readSide(home, address, address.side)).toString('base64'));
    });
}
