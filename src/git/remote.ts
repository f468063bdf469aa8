import { Fault, QueueFault } from '../system/errors.ts';
import { oneLine } from '../system/text.ts';
import { tryGit } from './git.ts';
import type { Repo } from './repo.ts';
import { GitKilled } from './running/deadline.ts';

/** The remote did not answer. That delays the tasks of one repository, so it does not pause the queue. */
export class RemoteOutage extends QueueFault {}

/** Git already runs without a terminal. These turn off the dialogs. */
const NO_PROMPT = { GIT_ASKPASS: 'false', SSH_ASKPASS_REQUIRE: 'never', GCM_INTERACTIVE: 'never' };
const GIVE_UP_WHEN_SILENT = ['http.lowSpeedLimit=1', 'http.lowSpeedTime=120'];
/** Any other failure is taken for an outage, so that words which are not known here fail no task. */
const NO_ACCESS =
  /Authentication failed|could not read (Username|Password)|Permission (denied|to .* denied)|Host key verification failed|returned error: 40[134]|repository .*not found|does not appear to be a git repository/i;
const PUSH = ['push', '--porcelain', '--no-verify', '--no-follow-tags', '--no-signed', '--recurse-submodules=no'];

/** The commit at a branch of the remote, if it has that branch. */
export async function findRemoteTip(repo: Repo, remote: string, branch: string): Promise<string | undefined> {
  const ref = `refs/heads/${branch}`;
  const listed = await reach(repo, remote, ['ls-remote', '--heads', '--', remote, ref]);
  return listed
    .split('\n')
    .map((line) => line.split('\t'))
    .find(([, name]) => name === ref)?.[0];
}

/** As `findRemoteTip`, and brings the commit here. No ref is written, so fetches cannot get in each other's way. */
export async function fetchBranch(repo: Repo, remote: string, branch: string): Promise<string | undefined> {
  const tip = await findRemoteTip(repo, remote, branch);
  if (!tip) return undefined;
  const flags = ['--quiet', '--refmap=', '--no-tags', '--no-prune', '--no-write-fetch-head', '--no-recurse-submodules'];
  await reach(repo, remote, ['fetch', ...flags, '--', remote, tip]);
  return tip;
}

/** Moves a branch of the remote only if it is still at `expected`, or still absent. */
export async function pushBranch(
  repo: Repo,
  remote: string,
  branch: string,
  { commit, expected = '' }: { commit: string; expected: string | undefined },
): Promise<void> {
  const ref = `refs/heads/${branch}`;
  await reach(repo, remote, [...PUSH, `--force-with-lease=${ref}:${expected}`, '--', remote, `${commit}:${ref}`]);
}

/** Logs in as a push does, and sends nothing. */
export async function rehearsePush(repo: Repo, remote: string): Promise<void> {
  await reach(repo, remote, [...PUSH, '--dry-run', '--', remote, '+HEAD:refs/heads/intray/doctor']);
}

async function reach(repo: Repo, remote: string, args: string[]): Promise<string> {
  const outage = (why: string): Fault =>
    new RemoteOutage('outage', `git ${args[0]} did not get through to ${remote}: ${why}`, 'It is tried again.');
  const place = { ...repo.store, settings: GIVE_UP_WHEN_SILENT };
  const { exitCode, stdout, stderr } = await tryGit(place, args, { env: NO_PROMPT }).catch((error: unknown) => {
    throw error instanceof GitKilled && !repo.signal.aborted ? outage('it timed out') : error;
  });
  if (exitCode === 0) return stdout.toString();
  const said = oneLine(stderr.replace(/:\/\/[^/\s]*@/g, '://'), 600);
  const rejection = /^!\t.*\t\[remote rejected\] (.*)$/m.exec(stdout.toString())?.[1];
  if (rejection) {
    throw new Fault(
      'git_failed',
      `${remote} refused the push ${rejection}: ${said}`,
      'Mend what it names. If a rule protects the branch, let this user create and force-push intray/*.',
    );
  }
  if (!NO_ACCESS.test(stderr)) throw outage(said);
  throw new Fault(
    'git_failed',
    `git cannot use the remote ${remote}: ${said}`,
    `Make \`git fetch ${remote}\` and \`git push ${remote}\` work in ${repo.root} without a prompt, with a credential helper or an SSH key.`,
  );
}
