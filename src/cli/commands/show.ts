import { findHome } from '../../client/home.ts';
import { lookUp } from '../../client/lookup.ts';
import { describeStatus } from '../describe.ts';
import { type Common, present } from '../output.ts';

export function show(options: Common, id: string): void {
  const status = lookUp(findHome(options.home), id);
  present(options, status.stored?.outcome ?? status.state, () => describeStatus(status));
}
