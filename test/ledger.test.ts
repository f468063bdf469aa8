import fs from 'node:fs';
import { expect } from 'vitest';
import { createHome, findHome } from '../src/store/home.ts';
import { followLedger, ledgerPath, readLedger, toLine } from '../src/store/indexes/ledger.ts';
import { faultRow } from '../src/store/indexes/rows.ts';
import { test } from './support/world.ts';

test('following the ledger gives what reading it gives, at every byte and after a rebuild', ({ quick }) => {
  const home = createHome(findHome(quick.home));
  const follow = followLedger(home);
  expect(follow()).toEqual([]);
  const lines = ['é', 'b', 'é'].map((folder, at) => toLine(faultRow(folder, undefined, String(at))));
  for (const byte of Buffer.from(lines.join(''))) {
    fs.appendFileSync(ledgerPath(home), Buffer.of(byte));
    expect(follow()).toEqual([...readLedger(home).values()]);
  }
  expect(follow().map(({ folder, updated_at }) => folder + updated_at)).toEqual(['b1', 'é2']);
  fs.renameSync(quick.write('rebuilt', toLine(faultRow('c', undefined, '')).repeat(9)), ledgerPath(home));
  expect(follow().map(({ folder }) => folder)).toEqual(['c']);
});
