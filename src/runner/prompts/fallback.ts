import { isProblemCode } from '../../protocol/reasons.ts';
import { paragraphs } from '../../system/text.ts';
import { evidence, type PromptContext } from './parts.ts';

/** What a new thread is told of the backends that failed before it. `details` are those of the latest failure. */
export function earlierFailures({ state }: PromptContext, details: string | null): string {
  const failures = (state.executor.handovers ?? []).filter(({ reason }) => isProblemCode(reason.code));
  if (failures.length === 0) return '';
  return paragraphs(
    state.work.base?.in_place
      ? 'Another model tried this task and failed. Its edits are still in your working directory; keep only what is right.'
      : 'Another model tried this task and failed, and its edits were set aside. Find your own way, and avoid its faults.',
    evidence('What failed', failures.map(({ reason }) => reason.message).join('\n')),
    details && evidence('The feedback on its last attempt', details),
  );
}
