import { findHome, type Home } from '../../client/home.ts';
import { lookUp, type TaskStatus } from '../../client/lookup.ts';
import { markStacked } from '../../client/status/stacks.ts';
import { describeBases } from '../../client/submitting/bases.ts';
import type { StackPlace } from '../../protocol/landing.ts';
import { rowOf } from '../../store/indexes/rows.ts';
import { readTask } from '../../store/tasks/records.ts';
import { describeStatus } from '../describe.ts';
import { type Common, present } from '../output.ts';

export async function show(options: Common, id: string): Promise<void> {
  const home = findHome(options.home);
  const status = lookUp(home, id);
  const [base] = status.state && !options.json ? await describeBases(home, [status.folder]) : [];
  const stack = options.json ? undefined : await findPlace(home, status);
  present(options, { ...(status.stored?.outcome ?? status.state), pull_request: status.pull_request }, () =>
    describeStatus(status, base && [base.from, ...base.notes].join('\n'), stack),
  );
}

async function findPlace(home: Home, { folder, state }: TaskStatus): Promise<StackPlace | undefined> {
  if (state?.state !== 'done') return undefined;
  const row = rowOf(folder, readTask(home, folder), state);
  await markStacked(home, [row], { isPartial: true });
  return row.stack;
}
