import { commitOf } from '../../protocol/state.ts';
import { stageOutcome } from '../../store/outbox/outbox.ts';
import { asDiskFault } from '../../system/disk.ts';
import { Fault } from '../../system/errors.ts';
import { endingOf } from '../ending.ts';
import { outcomeOf } from '../outcome/outcome.ts';
import { summaryOf } from '../outcome/summary.ts';
import { composeQuestion, type Question } from '../requests.ts';
import type { TaskRun } from '../run.ts';
import { publishWork } from '../saving/save.ts';

/** Stages the outbox files of a task that has stopped, and records that it has. */
export async function report(run: TaskRun): Promise<void> {
  const question = await gather(run);
  run.writer.record([{ type: 'reported' }], (final) => {
    const outcome = outcomeOf(run, final, question);
    const patch = run.published?.commit === commitOf(final) ? run.published.patch : undefined;
    stageOutcome(run.services.home, run.folder, outcome, summaryOf(outcome, run.task.prompt), patch);
    // Whoever sees that the task has stopped may want its workspace at once.
    run.workspaces.release();
  });
}

/** Gets what the outcome needs of git. A PASS or a request cannot do without that; an escalation is written regardless. */
async function gather(run: TaskRun): Promise<Question | undefined> {
  const { verdict, request } = run.state;
  const commit = commitOf(run.state);
  try {
    if (commit && run.published?.commit !== commit) await publishWork(run, commit);
    return verdict === null && (request?.subject === 'plan' || request?.subject === 'review')
      ? await composeQuestion(run, request.subject)
      : undefined;
  } catch (error) {
    if (!(error instanceof Fault) || error.code === 'interrupted' || asDiskFault(error)) throw error;
    if (verdict === 'PASS' || verdict === null) {
      run.record({ type: 'stopped', reason: endingOf(run, error) });
    }
    return undefined;
  }
}
