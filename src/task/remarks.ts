import type { State } from '../protocol/state.ts';
import type { Remarks } from '../store/tasks/records.ts';
import type { TaskEvent } from './events.ts';

/** What the history keeps of a transition because the state will forget it: who worked, what was asked and said, and why. */
export function remarksOn(event: TaskEvent, before: State, after: State): Remarks {
  const remarks = { backend: before.executor.backend };
  if (event.type === 'replied') {
    const { action, text, options, plan, review } = event.reply;
    return { ...remarks, reply: { key: event.key, action, text, options, plan, review } };
  }
  if (event.type === 'reported') {
    const { reason, request, work } = after;
    const plan = request?.subject === 'plan_approval' ? work.plan : null;
    return { ...remarks, reason: reason ?? undefined, questions: request?.questions, plan: plan ?? undefined };
  }
  const handover = after.executor.handovers?.[before.executor.handovers?.length ?? 0];
  if (handover) return { ...remarks, handover };
  const problem = after.attempt > before.attempt ? after.executor.instruction?.problem : null;
  return { ...remarks, repair: problem ?? undefined };
}
