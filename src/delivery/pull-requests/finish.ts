import { isDismissed } from '../../protocol/reasons.ts';
import { newKey } from '../../store/handover.ts';
import { appendRow } from '../../store/indexes/ledger.ts';
import { readRow } from '../../store/indexes/rows.ts';
import { listMail } from '../../store/intake/mailbox.ts';
import { unwatchPullRequest } from '../../store/tasks/pull-requests.ts';
import { postReply } from './follow-up.ts';
import type { Watched } from './watched.ts';

/** Ends a task whose pull request was merged or closed. A follow-up that has not passed is canceled, and its work kept. */
export function finish(watched: Watched): void {
  const { home, folder, state, record } = watched;
  if (listMail(home).some((mail) => mail.folder === folder)) return;
  // After another reply, it is the lead who wants the task to go on.
  const isUnfinished =
    state.state !== 'done' && !isDismissed(state) && state.lead.replies.length === record.ended_after;
  if (isUnfinished) {
    return postReply(watched, newKey(), { action: 'cancel', text: `its pull request was ${record.state}` });
  }
  if (state.finished_at) appendRow(home, readRow(home, folder));
  unwatchPullRequest(home, folder);
}
