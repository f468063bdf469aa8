import { findHome } from '../../client/home.ts';
import { redoTask } from '../../client/submitting/redo.ts';
import type { Acceptance } from '../../client/submitting/submit.ts';
import { type Common, present } from '../output.ts';

export async function redo(options: Common, ids: string[]): Promise<void> {
  const accepted: Acceptance[] = [];
  for (const id of ids) accepted.push(...(await redoTask(findHome(options.home), id)));
  present(options, accepted, () => accepted.map(({ task_id }) => task_id).join('\n'));
}
