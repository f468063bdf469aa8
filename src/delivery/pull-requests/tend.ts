import { git } from '../../git/git.ts';
import { treeOf } from '../../git/repo.ts';
import type { PullRequestStatus } from '../../protocol/pull-request.ts';
import { commitOf } from '../../protocol/state.ts';
import { commandLine } from '../../store/home.ts';
import { readOutcome } from '../../store/outbox/outbox.ts';
import { readPullRequest, writePullRequest } from '../../store/tasks/pull-requests.ts';
import { Fault } from '../../system/errors.ts';
import type { Forge, PullRequest } from '../forges/forge.ts';
import { bodyOf, titleFrom } from './body.ts';
import { updateBranch } from './branch.ts';
import { planFollowUp } from './follow-up.ts';
import type { Branch, Target } from './target.ts';
import { readRedactor, save, type Watched } from './watched.ts';

type Problem = PullRequestStatus['problem'];

/**
 * Brings the forge up to date with the task, and the task with the forge. Each step first asks what is there, so the
 * whole is safe to repeat after a crash. Returns what holds the pull request up.
 */
export async function tend(watched: Watched, forge: Forge, target: Target, key: string): Promise<Problem> {
  const { record, state } = watched;
  const found = await findPullRequest(watched, forge);
  if (found && found.state !== 'open') return noteEnd(watched, found.state);
  if ('problem' in target) return target.problem;
  if (!found && state.state !== 'done') return null;

  if (record.delivered !== key) {
    if (await hasParentEnded(watched, forge, target)) return null;
    // This comes first, so that even work which no longer applies cannot be merged into a branch that is finished.
    if (found && record.base !== target.branch && found.base !== target.branch) {
      await forge.editPullRequest(found.number, { base: target.branch });
    }
    save(watched, { base: target.branch });
    const pushed = await updateBranch(watched, forge, target);
    if (!pushed) return { message: `${target.branch} already has all of its work` };
    const { head, commit, passed } = pushed;
    if (state.state === 'done') {
      const body = await composeBody(watched, target, commit, passed);
      if (!found) {
        const message = await git(watched.repo.store, ['log', '-1', '--no-show-signature', '--format=%s', commit]);
        const title = titleFrom(message);
        noteOpen(watched, await forge.openPullRequest({ head, base: target.branch, title, body }));
      } else if (found.body !== body) await forge.editPullRequest(found.number, { body });
    }
    save(watched, { delivered: key });
  }
  return found && state.state === 'done' ? planFollowUp(watched, forge, found) : null;
}

/** The branch's name was chosen as one without a pull request, so any that it has now is this task's. */
async function findPullRequest(watched: Watched, forge: Forge): Promise<PullRequest | undefined> {
  const { number, head, pushes } = watched.record;
  if (number !== null) return forge.readPullRequest(number);
  const [found] = head && pushes.length > 0 ? await forge.findPullRequests(head) : [];
  if (found) noteOpen(watched, found);
  return found;
}

/** The parent's own poll may be minutes away. If it has ended it is made due, and this task then gets another target. */
async function hasParentEnded({ home }: Watched, forge: Forge, { parent }: Branch): Promise<boolean> {
  const record = parent && readPullRequest(home, parent.folder);
  if (!parent || !record?.number || (await forge.readPullRequest(record.number)).state === 'open') return false;
  writePullRequest(home, parent.folder, { ...record, next_poll_at: new Date(0).toISOString() });
  return true;
}

function noteOpen(watched: Watched, { number, url }: PullRequest): void {
  save(watched, { state: 'open', number, url });
  watched.log.info({ task: watched.state.task_id }, `Its pull request is ${url}`);
}

function noteEnd(watched: Watched, how: 'merged' | 'closed'): Problem {
  const { home, record, state, log } = watched;
  const { replies } = state.lead;
  const isBehind = commitOf(state) !== record.pushes.at(-1)?.passed;
  // A lead who merges and then retries is quicker than the poll, and that work is for a new pull request.
  const isLeads = replies.length > 0 && !record.follow_ups.some(({ key }) => key === replies.at(-1));
  const goesOn = how === 'merged' && isLeads && (isBehind || state.state !== 'done');
  const retry = commandLine(home, 'retry', state.task_id, '--text "what is left to do"');
  const problem =
    isBehind && !goesOn
      ? {
          message: `It was ${how} without its latest work, which is on ${state.work.branch?.name}`,
          ...(how === 'merged' && { cure: `To get that into a new pull request, run: ${retry}` }),
        }
      : null;
  save(watched, { state: how, ended_after: replies.length - (goesOn ? 1 : 0), problem });
  log.info({ task: state.task_id }, `Its pull request was ${how}`);
  return problem;
}

async function composeBody(
  watched: Watched,
  { parent }: { parent?: { url: string } },
  commit: string,
  passed: string,
): Promise<string> {
  const { home, folder, repo, task } = watched;
  const outcome = readOutcome(home, folder)?.outcome;
  if (outcome?.commit !== passed || outcome.verdict !== 'PASS') {
    throw new Fault('unreadable', 'Its report is missing or is about another commit', 'Retry the task.');
  }
  const isExact = (await treeOf(repo, commit)) === (await treeOf(repo, passed));
  return bodyOf(outcome, { objective: task.prompt, commit, isExact, parentUrl: parent?.url }, readRedactor(watched));
}
