import type { Ending } from '../protocol/lifecycle.ts';
import { isEndingCode } from '../protocol/reasons.ts';
import { Fault, messageOf } from '../system/errors.ts';
import { readRedactor, type TaskRun } from './run.ts';

/** The reason for which an error ends a task. */
export function endingOf(run: TaskRun, error: unknown): Ending {
  const message = readRedactor(run)(messageOf(error));
  if (error instanceof Fault && isEndingCode(error.code)) {
    return { code: error.code, message, ...(error.cure && { cure: error.cure }) };
  }
  run.services.log.error({ task: run.state.task_id, err: error }, 'Unexpected error');
  return { code: 'internal_error', message, cure: "The agent's log has the details." };
}
