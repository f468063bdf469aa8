import { SCHEMA_VERSION } from '../../protocol/format.ts';
import { Outcome } from '../../protocol/outcome.ts';
import type { PullRequestStatus } from '../../protocol/pull-request.ts';
import { taskPath } from '../../store/home.ts';
import { queueNotice } from '../../store/outbox/notices.ts';
import { writeJson } from '../../system/files.ts';
import { digest } from '../../system/text.ts';
import { save, type Watched } from './watched.ts';

/** Records what holds a pull request up. The escalation hook hears once of what needs the lead, and the PASS stands. */
export function noteProblem(watched: Watched, problem: PullRequestStatus['problem']): void {
  const { home, folder, log, state, record } = watched;
  const { task_id } = state;
  if (problem && problem.message !== record.problem?.message) {
    log.warn({ task: task_id }, `Its pull request: ${problem.message}`);
  }
  // The message may quote a remote, whose words differ at each try.
  const told = problem?.cure ? digest([problem.cure, state.lead.replies.length]) : record.told;
  if (problem && told !== record.told) {
    const outcome = Outcome.parse({
      schema_version: SCHEMA_VERSION,
      task_id,
      state: 'waiting',
      verdict: 'BLOCKED',
      summary: `Its pull request needs you. ${problem.message.replace(/\.$/, '')}. ${problem.cure}`,
      reason: { code: 'pull_request_blocked', message: problem.message },
      questions: [],
      next_steps: [`# ${problem.cure}`],
      request_id: null,
    });
    const path = taskPath(home, folder, 'pull-request-escalation.json');
    writeJson(path, outcome);
    queueNotice(home, outcome, path);
  }
  save(watched, { problem, told: problem ? told : undefined });
}
