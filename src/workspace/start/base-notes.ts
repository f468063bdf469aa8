import { join } from 'node:path';
import { git } from '../../git/git.ts';
import type { Repo } from '../../git/repo.ts';
import type { Config } from '../../protocol/config.ts';
import { deliveryOf } from '../../protocol/settings.ts';
import { plural } from '../../system/text.ts';

/** Something about a base that its user may not expect. */
export interface BaseNote {
  message: string;
  cure: string;
}

/** Says if `branch` is not the default branch, or is behind its remote as last fetched. Nothing is fetched. */
export async function findBaseNotes(repo: Repo, branch: string | null, config: Config): Promise<BaseNote[]> {
  const format = '--format=%(refname) %(symref) %(upstream) %(upstream:remotename)';
  const patterns = [branch ?? 'main', 'main', 'master'].map((name) => `refs/heads/${name}`);
  const listed = await git(repo.store, ['for-each-ref', format, ...patterns, 'refs/remotes/*/HEAD']);
  const refs = new Map(listed.split('\n').map((line) => [line.split(' ')[0], line.split(' ').slice(1)]));
  const [, upstream, remote] = refs.get(`refs/heads/${branch}`) ?? [];
  const byRemote = [remote, 'origin'].map((name) =>
    refs.get(`refs/remotes/${name}/HEAD`)?.[0]?.slice(`refs/remotes/${name}/`.length),
  );
  // With no remote to say which is the default, either of the usual names will do.
  const usual = ['main', 'master'].filter((name) => refs.has(`refs/heads/${name}`));
  const main = byRemote.find(Boolean) ?? usual.find((name) => name === branch) ?? usual[0];

  const notes: BaseNote[] = [];
  if (main && main !== branch) {
    const message = `${branch ? `${branch} is not` : 'The base is on no local branch, so not on'} the default branch, ${main}.`;
    notes.push({ message, cure: `To start from ${main}, give the task "base": "${main}".` });
  }
  // A task that becomes a pull request starts from the remote's tip.
  if (deliveryOf(join(repo.root, repo.folder), config).deliver === 'pull_request') return notes;
  const theirs = upstream || `refs/remotes/origin/${branch}`;
  if (!branch || !refs.has(`refs/heads/${branch}`) || !theirs.startsWith('refs/remotes/')) return notes;
  const behind = Number(
    await git(repo.store, ['rev-list', '--count', '--ignore-missing', theirs, `^refs/heads/${branch}`, '--']),
  );
  if (behind > 0) {
    const message = `${branch} is ${plural(behind, 'commit')} behind ${theirs.slice('refs/remotes/'.length)}.`;
    notes.push({ message, cure: 'Pull before the task starts.' });
  }
  return notes;
}
