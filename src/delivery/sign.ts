import { resolve as resolvePath } from 'node:path';
import { git } from '../git/git.ts';
import { readBlobs, type Repo } from '../git/repo.ts';
import { commandLine, ENVIRONMENT } from '../git/running/command-line.ts';
import { pathsIn } from '../git/running/trusted-copy.ts';
import { Fault } from '../system/errors.ts';
import { statOf } from '../system/files.ts';
import { capture } from '../system/process/capture.ts';
import { oneLine } from '../system/text.ts';

/** For each signature. It is long enough to touch a hardware key. */
const DEADLINE_SECONDS = 15;
const CURE =
  'Unlock your signing key, with `ssh-add` or by running `git commit-tree -S -m test HEAD^{tree}` in the repository, then try again.';

/**
 * Makes the commits in `from..to` again with the user's signature, and returns the new tip. Each keeps its tree, author
 * and message. Returns `to` if the user does not sign.
 */
export async function signCommits(repo: Repo, from: string | string[], to: string): Promise<string> {
  if ((await readSetting(repo, 'commit.gpgSign', 'bool', 'false')) !== 'true') return to;
  await requireTrustedSigner(repo);
  const settings = await keySettings(repo);
  const listed = await git(repo.store, ['rev-list', '--reverse', '--topo-order', to, '--not', ...[from].flat()]);
  const signed = new Map<string, string>();
  for (const [id, raw] of await readBlobs(repo, listed.split('\n').filter(Boolean))) {
    const commit = parseCommit(raw);
    const parents = commit.parents.map((parent) => signed.get(parent) ?? parent);
    // A commit that was signed by hand stays as it is, unless what is under it has changed.
    if (commit.isSigned && parents.join() === commit.parents.join()) continue;
    signed.set(id, await sign(repo, { ...commit, parents }, settings));
  }
  return signed.get(to) ?? to;
}

interface Commit {
  tree: string;
  parents: string[];
  /** Git's variables for the author. */
  author: Record<string, string>;
  encoding: string;
  message: Buffer;
  isSigned: boolean;
}

function parseCommit(raw: Buffer): Commit {
  const end = raw.indexOf('\n\n');
  const headers = raw.toString('utf8', 0, end).split('\n');
  const values = (name: string): string[] =>
    headers.filter((line) => line.startsWith(`${name} `)).map((line) => line.slice(name.length + 1));
  const [, name = '', email = '', date = ''] = /^(.*?) ?<(.*)> (.*)$/s.exec(values('author')[0] ?? '') ?? [];
  return {
    tree: values('tree')[0] ?? '',
    parents: values('parent'),
    author: { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_AUTHOR_DATE: `@${date}` },
    encoding: values('encoding')[0] ?? 'UTF-8',
    message: raw.subarray(end + 2),
    isSigned: headers.some((line) => line.startsWith('gpgsig')),
  };
}

async function sign(repo: Repo, commit: Commit, settings: string[]): Promise<string> {
  const line = commandLine(
    'git',
    {
      ...repo.store,
      settings: [...(repo.store.settings ?? []), ...settings, `i18n.commitEncoding=${commit.encoding}`],
    },
    ['commit-tree', '--gpg-sign', ...commit.parents.flatMap((parent) => ['-p', parent]), commit.tree],
    { settings: [], env: {} },
    { env: commit.author },
  );
  // The signer gets a session of its own, and so no terminal. gpg's agent would still prompt on the one in GPG_TTY.
  const { exitCode, stdout, stderr } = await capture(['/bin/sh', '-c', line], {
    env: { ...ENVIRONMENT, GPG_TTY: undefined },
    input: commit.message,
    timeoutSeconds: DEADLINE_SECONDS,
    signal: repo.signal,
  });
  if (exitCode === 0) return stdout.toString().trim();
  const why =
    exitCode === null
      ? `the signer gave no answer in ${DEADLINE_SECONDS} seconds`
      : `signing failed: ${oneLine(stderr.replace(/^(error|fatal): /gm, ''), 400)}`;
  throw new Fault('git_failed', `Your git config signs commits, and ${why.replace(/\.$/, '')}.`, CURE);
}

/** The signer runs outside the sandbox, so it must not be a file that a task is free to write. */
async function requireTrustedSigner(repo: Repo): Promise<void> {
  const { trustedCopy } = repo;
  if (!trustedCopy.isExposed()) return;
  for (const key of ['program', 'openpgp.program', 'x509.program', 'ssh.program', 'ssh.defaultKeyCommand']) {
    if (!pathsIn(trustedCopy.roots).test(await readSetting(repo, `gpg.${key}`, 'path'))) continue;
    const message = `gpg.${key} names a file in ${repo.root}, where an in-place task can write now.`;
    throw new Fault('git_failed', message, 'Try again when that task has ended.');
  }
}

/** `git commit` finds a relative key file from the work tree's root, and the signer does not run there. */
async function keySettings(repo: Repo): Promise<string[]> {
  if ((await readSetting(repo, 'gpg.format', 'path')) !== 'ssh') return [];
  const file = resolvePath(repo.root, await readSetting(repo, 'user.signingKey', 'path'));
  return statOf(file)?.isDirectory() === false ? [`user.signingKey=${file}`] : [];
}

function readSetting(repo: Repo, key: string, type: 'bool' | 'path', fallback = ''): Promise<string> {
  return git(repo.store, ['config', `--type=${type}`, `--default=${fallback}`, '--get', key]);
}
