import { join } from 'node:path';
import { settleGates } from '../gates/control/adopted.ts';
import { findMarked, hasMarks, lookAgain } from '../gates/control/lacks.ts';
import type { Memory } from '../gates/control/trials.ts';
import { GateRunner, type Subject } from '../gates/gate-runner.ts';
import { gateKey } from '../gates/names.ts';
import { baseOf } from '../protocol/state.ts';
import { Fault } from '../system/errors.ts';
import { digest } from '../system/text.ts';
import { gatesOf } from '../task/contract.ts';
import { provisionForModel } from '../workspace/install/provision.ts';
import { checkServices } from '../workspace/services/services.ts';
import { servicesOf } from '../workspace/services/variables.ts';
import { attemptFolder, type TaskRun } from './run.ts';

const TO_MEND = 'No model was called. If this task is to mend the gate, retry it with a note (--text) that says so.';

/** Leaves out the adopted gates that cannot run on this machine, and blocks the task if another is known not to. */
export async function tryGatesOnBase(run: TaskRun): Promise<void> {
  await requireServices(run);
  await settleOwnGates(run, 'all');
  await refuseIfStillLacking(run);
}

/** Decides which of CI's checks are the task's gates. Returns whether that has changed them. */
export async function settleOwnGates(run: TaskRun, memory: Memory): Promise<boolean> {
  const base = baseOf(run.state);
  const settled = await settleGates(run.repo, base, run.settings, async (use) => use(await runnerFor(run)), {
    memory,
    inSlot: (work) => {
      run.record({ type: 'activity', words: "Trying CI's checks on the base" });
      return run.services.gateSlots.take(run.signal, work);
    },
  });
  const { detected_gates, not_run } = settled;
  if (digest(settled) !== digest(base)) run.record({ type: 'gates_settled', gates: { detected_gates, not_run } });
  return detected_gates.map(gateKey).join() !== base.detected_gates.map(gateKey).join();
}

export async function runnerFor(run: TaskRun): Promise<GateRunner> {
  return new GateRunner(await run.workspaces.pooled(run.job), baseOf(run.state).trusted, attemptFolder(run));
}

/** Blocks the task if one of its services does not start on the base. */
async function requireServices(run: TaskRun): Promise<void> {
  if (servicesOf(run.settings).length === 0) return;
  const { commit, trusted } = baseOf(run.state);
  const workspace = await run.workspaces.pooled(run.job);
  await provisionForModel(workspace, { commit, trusted, log: join(attemptFolder(run), 'setup.log') });
  await checkServices(workspace, join(attemptFolder(run), 'services.log'));
}

/** Blocks the task if a gate that lacked a tool, service, host or path on this base still does. */
async function refuseIfStillLacking(run: TaskRun): Promise<void> {
  // The task may be the one that mends the gate, which its lead says with a note.
  if (run.state.lead.notes.length > 0 || !hasMarks(run.repo)) return;
  const base = baseOf(run.state);
  const subject: Subject = { commit: base.commit, label: 'base' };
  const gates = gatesOf(run.settings, base);
  const runner = await runnerFor(run);
  for (const gate of await findMarked(runner, subject, gates)) {
    const earlier = gates.slice(0, gates.indexOf(gate));
    const lack = await run.services.gateSlots.take(run.signal, () => lookAgain(runner, subject, gate, earlier));
    if (lack) throw new Fault(lack.code, lack.message, `${lack.cure} ${TO_MEND}`);
  }
}
