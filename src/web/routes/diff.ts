import { Hono } from 'hono';
import { readDiffSlice } from '../../client/diff.ts';
import type { Home } from '../../client/home.ts';

const DIFF_BYTES = 2_000_000;

export function diffRoutes(home: Home): Hono {
  return new Hono().get('/diff', async (context) => context.json(await diffView(home, context.req.query('id') ?? '')));
}

async function diffView(home: Home, id: string): Promise<{ text: string; isCut: boolean }> {
  const { bytes, size } = await readDiffSlice(home, id, 0, DIFF_BYTES);
  return { text: bytes.toString(), isCut: size > DIFF_BYTES };
}
