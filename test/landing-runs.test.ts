import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { simple, test } from './support/world.ts';

test('status shows the last landing, and records expire by number and by age', async ({ quick }) => {
  await quick.run('t', simple(quick.repo()));
  await quick.cli(['land', 't', '--preview']);
  const runs = join(quick.home, 'state/_agent/landing-runs');
  const [first = ''] = fs.readdirSync(runs);
  for (let copy = 10; copy < 40; copy++) fs.cpSync(join(runs, first), join(runs, `0${copy}`), { recursive: true });
  await quick.cli(['land', 't']);
  // With nothing to land there is nothing to record.
  await quick.cli(['land', '--all']);
  const { landings } = await quick.json(['status']);
  expect(landings).toMatchObject([{ preview: false, state: 'finished', tasks: 1, results: { landed: 1 } }]);
  expect(fs.readdirSync(runs)).toHaveLength(20);

  const old = new Date(Date.now() - 8 * 86_400_000);
  for (const id of fs.readdirSync(runs)) {
    for (const path of [join(id, 'run.json'), id]) fs.utimesSync(join(runs, path), old, old);
  }
  expect((await quick.json(['status'])).landings).toEqual([]);
  await quick.cli(['land', 't']);
  expect(fs.readdirSync(runs)).toHaveLength(1);
});
