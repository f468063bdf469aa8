import { isProviderCode } from '../../backends/provider-faults.ts';
import type { Home } from '../../store/home.ts';
import { isDue, type Pause, readPauses } from '../../store/queue/pause.ts';
import { pauseQueue } from '../../store/queue/queue-fault.ts';
import { QueueFault } from '../../system/errors.ts';
import type { TaskRun } from '../run.ts';
import { SetAside } from './breaker.ts';

/** One backend is paused, and that is on disk. The task goes to another, or waits. */
export class BackendPaused extends QueueFault {
  readonly backend: string;

  constructor(backend: string, { code, message, cure }: Pause) {
    super(code, message, cure);
    this.backend = backend;
  }
}

/** A provider's fault pauses only the backend that met it. Any other error is returned as it is. */
export function pauseBackend({ services: { home, log } }: TaskRun, backend: string, error: unknown): unknown {
  if (!(error instanceof QueueFault) || error instanceof SetAside) return error;
  if (!isProviderCode(error.code) && error.code !== 'provider_failure') return error;
  const pause = pauseQueue(home, error, backend);
  log.warn({ code: error.code, backend }, `${backend} is paused until ${pause.resume_at}: ${error.message}`);
  return new BackendPaused(backend, pause);
}

export function requireUnpaused(home: Home, backend: string): void {
  const pause = standingPause(home, backend);
  if (pause) throw new BackendPaused(backend, pause);
}

/** The backend's own pause, unless it is time to try again. */
export function standingPause(home: Home, backend: string): Pause | undefined {
  return readPauses(home).find((pause) => pause.backend === backend && !isDue(pause));
}
