import { redoTask } from '../../land/redo.ts';
import type { Acceptance } from '../../queue/accept.ts';
import { findHome } from '../../queue/home.ts';
import { type Common, present } from '../output.ts';

export async function redo(options: Common, ids: string[]): Promise<void> {
  const accepted: Acceptance[] = [];
  for (const id of ids) accepted.push(...(await redoTask(findHome(options.home), id)));
  present(options, accepted, () => accepted.map(({ task_id }) => task_id).join('\n'));
}
