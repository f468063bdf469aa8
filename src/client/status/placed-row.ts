import type { Home } from '../../store/home.ts';
import { markSettled } from './branches.ts';
import { readCurrentRow } from './live-rows.ts';
import { groupOf, type Row } from './overview.ts';
import { markStacked } from './stacks.ts';

/** One task's row, with what git says of its branch, and its place in the stack if it is still to land. */
export async function readPlacedRow(home: Home, folder: string): Promise<Row> {
  const row = readCurrentRow(home, folder);
  await markSettled(home, [row]);
  if (groupOf(row) === 'land') await markStacked(home, [row], { isPartial: true });
  return row;
}
