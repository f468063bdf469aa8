import { git } from '../git.ts';
import { applyChange } from '../merge.ts';
import { commitTree, type Repo, treeOf } from '../repo.ts';

/**
 * Makes the commits after `from` up to `to` again on `onto`, each with its own message and author. Undefined unless
 * they form one line that applies step by step and ends in `tree`.
 */
export async function replay(
  repo: Repo,
  { from, to }: { from: string; to: string },
  onto: string,
  tree: string,
  rules: string,
): Promise<string | undefined> {
  const format = '--format=%H%n%P%n%an%n%ae%n%aI%n%B';
  const log = await git(repo.store, ['log', '-z', '--reverse', '--no-show-signature', format, `${from}..${to}`]);
  let [tip, previous] = [onto, from];
  for (const record of log.split('\0').filter(Boolean)) {
    const [commit = '', parents, name = '', email = '', date = '', ...message] = record.split('\n');
    const merged = parents === previous ? await applyChange(repo, previous, commit, tip, rules) : undefined;
    if (!merged || 'conflicts' in merged) return undefined;
    const author = { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_AUTHOR_DATE: date };
    const identity = { ...repo.identity, ...author };
    tip = await commitTree({ ...repo, identity }, merged.tree, [tip], message.join('\n').trim());
    previous = commit;
  }
  return (await treeOf(repo, tip)) === tree ? tip : undefined;
}
