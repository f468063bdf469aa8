import { RemoteOutage } from '../git/remote.ts';
import type { WorkPhase } from '../protocol/lifecycle.ts';
import { checkSettings } from '../protocol/settings.ts';
import { THE_REMOTE } from '../protocol/state.ts';
import { asDiskFault, requireSpace } from '../system/disk.ts';
import { codeOf, QueueFault } from '../system/errors.ts';
import { makeFolder } from '../system/files.ts';
import type { TaskEvent } from '../task/events.ts';
import { SetAside } from './asking/breaker.ts';
import { BackendPaused } from './asking/paused.ts';
import { endingOf } from './ending.ts';
import { plan, review } from './phases/consult.ts';
import { execute } from './phases/execute.ts';
import { gates } from './phases/gates.ts';
import { prepare } from './phases/prepare.ts';
import type { TaskRun } from './run.ts';

const PHASES: Record<WorkPhase, (run: TaskRun) => Promise<TaskEvent>> = {
  prepare,
  plan,
  execute,
  gates,
  review,
};

/** Does one phase after another, until the task is interrupted or only its report is left. */
export async function takeSteps(run: TaskRun): Promise<void> {
  try {
    while (run.state.state === 'running' && run.state.phase !== 'report') await step(run, run.state.phase);
  } finally {
    await run.ahead.stop();
  }
}

async function step(run: TaskRun, phase: WorkPhase): Promise<void> {
  const { home, config, delegate } = run.services;
  await guarded(run, async () => {
    run.signal.throwIfAborted();
    requireSpace(home.state, makeFolder(config.workspaces_dir));
    checkSettings(run.settings, config);
    const event = await (delegate && phase !== 'prepare' ? delegate(run) : PHASES[phase](run));
    // At shutdown the signal that stops the agent may also have stopped a gate, which is no failure of the work.
    if (event?.type === 'gated') run.signal.throwIfAborted();
    if (event) run.record(event);
  });
}

/** Whatever goes wrong in `work` becomes an event; a fault of the queue is thrown as well. */
export async function guarded(run: TaskRun, work: () => Promise<void>): Promise<void> {
  try {
    await work();
  } catch (caught) {
    const error = asDiskFault(caught) ?? caught;
    if (codeOf(run.signal.reason) === 'claim_lost') throw run.signal.reason;
    if (error instanceof QueueFault) {
      run.record({ type: 'interrupted', waitingFor: awaitedAfter(error) });
      throw error;
    }
    if (run.signal.aborted) return run.record({ type: 'interrupted', waitingFor: 'an agent' });
    run.record({ type: 'stopped', reason: endingOf(run, error) });
  }
}

function awaitedAfter(fault: QueueFault): string {
  if (fault instanceof RemoteOutage) return THE_REMOTE;
  if (fault instanceof SetAside) return 'another try at the provider';
  return `${fault instanceof BackendPaused ? fault.backend : 'the queue'}, which is paused (${fault.code})`;
}
