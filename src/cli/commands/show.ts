import { findHome } from '../../client/home.ts';
import { lookUp } from '../../client/lookup.ts';
import { readPlacedRow } from '../../client/status/placed-row.ts';
import { describeBases } from '../../client/submitting/bases.ts';
import { describeStatus } from '../describe.ts';
import { type Common, present } from '../output.ts';

export async function show(options: Common, id: string): Promise<void> {
  const home = findHome(options.home);
  const status = lookUp(home, id);
  const [base] = status.state && !options.json ? await describeBases(home, [status.folder]) : [];
  const row = status.state?.state === 'done' && !options.json ? await readPlacedRow(home, status.folder) : undefined;
  present(options, { ...(status.stored?.outcome ?? status.state), pull_request: status.pull_request }, () =>
    describeStatus(status, base && [base.from, ...base.notes].join('\n'), row?.stack),
  );
}
