import { git, gitBytes, type GitPlace } from '../git/git.ts';
import { Fault } from '../system/errors.ts';

const LARGEST_PACK_MIB = 100;

/** The files of the `want` commits, without their history and without what the `have` commits hold. In base64. */
export async function packCommits(store: GitPlace, want: readonly string[], have: readonly string[]): Promise<string> {
  const trees = [...want.map((commit) => `${commit}^{tree}\n`), ...have.map((commit) => `^${commit}^{tree}\n`)].join(
    '',
  );
  const objects = await git(store, ['rev-list', '--objects', '--ignore-missing', '--stdin'], { input: trees });
  const pack = await gitBytes(store, ['pack-objects', '--quiet', '--stdout'], {
    input: `${[...want, objects].filter(Boolean).join('\n')}\n`,
  });
  const mebibytes = Math.ceil(pack.length / 2 ** 20);
  if (mebibytes > LARGEST_PACK_MIB) {
    throw new Fault(
      'fleet_too_large',
      `${mebibytes} MiB of git data is over the fleet's limit of ${LARGEST_PACK_MIB} MiB`,
      'Run this task without --fleet.',
    );
  }
  return pack.toString('base64');
}

/** Adds a worker's objects to the user's repository, if they are well formed and whole. */
export async function unpackChecked(store: GitPlace, pack: string): Promise<void> {
  await git(store, ['unpack-objects', '-q', '--strict'], { input: Buffer.from(pack, 'base64') });
}
