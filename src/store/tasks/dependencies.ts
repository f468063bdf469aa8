import { isActive, type State } from '../../protocol/state.ts';
import { Fault } from '../../system/errors.ts';
import type { Home } from '../home.ts';
import { readState } from './records.ts';

export type Readiness = 'passed' | 'failed' | 'unfinished';

export function readinessOf(home: Home, folder: string): Readiness {
  let state: State;
  try {
    state = readState(home, folder);
  } catch (error) {
    if (error instanceof Fault) return error.code === 'unreadable' ? 'unfinished' : 'failed';
    throw error;
  }
  if (state.state === 'done') return 'passed';
  return isActive(state) || state.state === 'waiting' ? 'unfinished' : 'failed';
}
