import { isDismissed } from '../../protocol/reasons.ts';
import type { Reply } from '../../protocol/reply.ts';
import { placeFor } from '../../store/handover.ts';
import type { Home } from '../../store/home.ts';
import { listMail, postMail } from '../../store/intake/mailbox.ts';
import { writeJson } from '../../system/files.ts';
import { readAllResolutions } from './resolutions.ts';

/**
 * Cancels a task's unfinished resolutions, except those of the commit that is still to land. They would spend tokens, or
 * ask their lead, about work that can no longer land.
 */
export function cancelResolutions(home: Home, folder: string, toLand?: string): void {
  // The mail is read first: a reply leaves the mailbox only once the state shows it.
  const mailed = new Set(listMail(home).map((mail) => mail.folder));
  for (const { folder: own, clash, state } of readAllResolutions(home, folder).resolutions) {
    if (clash.commit === toLand || state.state === 'done' || isDismissed(state) || mailed.has(own)) continue;
    const file = placeFor(home.inbox, 'cancel');
    const text = `${clash.task_id} has landed, changed or been closed since`;
    writeJson(file.path, { reply_to: state.task_id, action: 'cancel', text } satisfies Reply);
    postMail(home, file, own);
  }
}
