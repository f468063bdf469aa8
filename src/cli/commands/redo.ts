import { redoTask } from '../../client/redo.ts';
import { findHome } from '../../store/home.ts';
import type { Acceptance } from '../../store/intake/accept.ts';
import { type Common, present } from '../output.ts';

export async function redo(options: Common, ids: string[]): Promise<void> {
  const accepted: Acceptance[] = [];
  for (const id of ids) accepted.push(...(await redoTask(findHome(options.home), id)));
  present(options, accepted, () => accepted.map(({ task_id }) => task_id).join('\n'));
}
