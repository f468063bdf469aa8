import { findHome } from '../../store/home.ts';
import { holdQueue, resumeQueue } from '../../store/queue/pause.ts';
import { type Common, present } from '../output.ts';

export function pause(options: Common): void {
  holdQueue(findHome(options.home));
  present(options, { paused: true }, () => 'Paused. Running tasks finish, and no other starts until `intray resume`.');
}

export function resume(options: Common): void {
  resumeQueue(findHome(options.home));
  present(options, { paused: false }, () => 'Resumed.');
}
