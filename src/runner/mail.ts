import { findHandMade } from '../git/history/hand-made.ts';
import type { Reply } from '../protocol/reply.ts';
import { isActive } from '../protocol/state.ts';
import { markOpen } from '../store/indexes/open-tasks.ts';
import { fileMail, type Mail, readMail } from '../store/intake/mailbox.ts';
import { reject } from '../store/intake/reject.ts';
import { withdrawOutcome } from '../store/outbox/outbox.ts';
import { archive } from '../store/tasks/attempts.ts';
import { Fault } from '../system/errors.ts';
import { checkReply } from '../task/replies.ts';
import { composeQuestion } from './requests.ts';
import { attemptFolder, type TaskRun } from './run.ts';

/** Applies a reply to its task, or rejects it and changes nothing. */
export async function applyMail(run: TaskRun, mail: Mail): Promise<void> {
  const { home } = run.services;
  if (run.state.lead.replies.includes(mail.key)) return fileMail(home, mail);
  const found = isActive(run.state) ? undefined : await findHandMade(run.repo, run.state);
  const reply = screenMail(run, mail, found);
  if (!reply) return;
  const handMade = reply.action === 'cancel' || reply.action === 'reject' ? undefined : found;
  const unseen = reply.action === 'review' ? (await composeQuestion(run, 'review')).unseen : [];
  markOpen(home, { folder: run.folder, generation: run.state.lead.replies.length + 1 });
  withdrawOutcome(home, run.folder);
  if (reply.action === 'plan' || reply.action === 'review') {
    archive(attemptFolder(run), `${reply.action}.json`, { ...reply[reply.action], by: 'lead' });
  }
  run.record({ type: 'replied', key: mail.key, reply, unseen, handMade });
  fileMail(home, mail);
}

/** The reply, if it fits the task as it stands. Otherwise it is rejected. */
export function screenMail({ services, state, task }: TaskRun, mail: Mail, handMade?: string): Reply | undefined {
  try {
    const reply = readMail(mail);
    checkReply(task, state, reply, services.config, handMade);
    return reply;
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    const folder = reject(services.home, mail, { code: 'invalid_reply', message: error.message });
    services.log.warn({ task: folder }, `Rejected a reply to ${state.task_id}: ${error.message}`);
    return undefined;
  }
}
