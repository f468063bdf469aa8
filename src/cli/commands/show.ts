import { findHome } from '../../queue/home.ts';
import { lookUp } from '../../queue/lookup.ts';
import { describeStanding } from '../describe.ts';
import { type Common, present } from '../output.ts';

export function show(options: Common, id: string): void {
  const standing = lookUp(findHome(options.home), id);
  present(options, standing.stored?.outcome ?? standing.state, () => describeStanding(standing));
}
