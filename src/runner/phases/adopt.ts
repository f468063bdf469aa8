import { git, tryGit } from '../../git/git.ts';
import { resolveAll } from '../../git/history/history.ts';
import { isAncestor } from '../../git/repo.ts';
import { deliveryOf } from '../../protocol/settings.ts';
import { type Base, baseOf, commitOf } from '../../protocol/state.ts';
import { oneLine, someOf } from '../../system/text.ts';
import type { TaskEvent } from '../../task/events.ts';
import { hold } from '../../workspace/holds.ts';
import { surveyBase } from '../../workspace/start/base.ts';
import { readRedactor, type TaskRun } from '../run.ts';
import { describeChange, publishWork } from '../saving/save.ts';

/** Makes a commit made by hand the task's work, exactly as it is. */
export async function adopt(run: TaskRun, commit: string): Promise<TaskEvent> {
  if (commitOf(run.state) !== commit) {
    await hold(run, `commit-${run.state.work.commits.length}`, commit);
    const base = await findBase(run, commit);
    const log = ['log', '--reverse', '--no-show-signature', '--format=%s', `${base.commit}..${commit}`];
    const subjects = (await git(run.repo.store, log)).split('\n').map((subject) => oneLine(subject));
    const summary = readRedactor(run)(`The work was taken over by hand. Its commits: ${someOf(subjects, 20)}`);
    run.record({ type: 'adopted', commit, base, summary, needsOutput: Boolean(run.settings.output_schema) });
  }
  run.record({ type: 'change_read', change: await describeChange(run, commit) });
  await publishWork(run, commit);
  return { type: 'prepared' };
}

/** After a rebase or a merge, the work stands on another commit of the user's branch, whose changes are not the task's. */
async function findBase({ repo, state, settings, task, services }: TaskRun, commit: string): Promise<Base> {
  const base = baseOf(state);
  if (!base.branch || base.resolves) return base;
  const { deliver, remote } = deliveryOf(task.repo, services.config);
  // Work for a pull request is rebased on the remote's branch, which the local one may be behind.
  const refs = [`refs/heads/${base.branch}`];
  if (deliver === 'pull_request') refs.push(`refs/remotes/${remote}/${base.branch}`);
  const tips = await resolveAll(repo.store, refs);
  const { stdout } = await tryGit(repo.store, ['merge-base', commit, ...refs.filter((ref) => tips.has(ref))]);
  const fork = stdout.toString().trim();
  const isAsBefore = async (): Promise<boolean> =>
    (await isAncestor(repo, base.commit, commit)) && isAncestor(repo, fork, base.commit);
  if (!fork || (await isAsBefore())) return base;
  return { ...base, ...(await surveyBase(repo, { ...base, commit: fork, trusted: fork }, settings)) };
}
