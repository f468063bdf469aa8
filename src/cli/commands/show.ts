import { findHome } from '../../client/home.ts';
import { lookUp } from '../../client/lookup.ts';
import { describeStatus } from '../describe.ts';
import { type Common, present } from '../output.ts';

export function show(options: Common, id: string): void {
  const status = lookUp(findHome(options.home), id);
  const { stored, state, pull_request } = status;
  present(options, { ...(stored?.outcome ?? state), pull_request }, () => describeStatus(status));
}
