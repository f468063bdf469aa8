import type { Home } from '../store/home.ts';
import { isHeld, type Pause, readPause } from '../store/queue/pause.ts';
import { isAgentRunning } from '../store/queue/presence.ts';

export { findHome, type Home } from '../store/home.ts';
export { subjectOf } from '../store/queue/pause.ts';

/** Whether queued tasks can start. */
export interface QueueStatus {
  agent_running: boolean;
  /** Stopped by `intray pause`. */
  held: boolean;
  pause: Pause | null;
}

export function readQueueStatus(home: Home): QueueStatus {
  return { agent_running: isAgentRunning(home), held: isHeld(home), pause: readPause(home) ?? null };
}
