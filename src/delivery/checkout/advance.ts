import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { tryGit } from '../../git/git.ts';
import { findCheckout, isMidOperation, type Repo, resolve } from '../../git/repo.ts';
import { GitKilled } from '../../git/running/deadline.ts';
import type { Home } from '../../store/home.ts';
import { tryClaim } from '../../system/claim.ts';
import { Fault } from '../../system/errors.ts';
import { readCache, remove, statOf, writeJson } from '../../system/files.ts';
import type { Captured } from '../../system/process/capture.ts';
import { digest, oneLine } from '../../system/text.ts';
import { checkoutPlace } from './local-changes.ts';
import { type Move, rollBack } from './roll-back.ts';

/** A branch of the user's. */
export interface Target {
  home: Home;
  repo: Repo;
  branch: string;
}

/** Fast-forwards the branch from `tip` to `commit`. Returns false if it is no longer at `tip`; throws if it cannot move. */
export function advance(target: Target, tip: string, commit: string): Promise<boolean> {
  const { repo, branch } = target;
  const ref = `refs/heads/${branch}`;
  const hasMoved = async (): Promise<boolean> => (await resolve(repo.store, ref)) !== tip;
  return exclusively(target, async () => {
    if (isMidOperation(repo, branch)) {
      throw new Fault('git_failed', `${branch} is being rebased or bisected.`, 'Finish that, then land again.');
    }
    const cwd = await findCheckout(repo, ref);
    if (await hasMoved()) return false;
    const { exitCode, stderr } = cwd
      ? await mergeInCheckout(target, { cwd, tip, commit })
      : await tryGit(repo.store, ['update-ref', '-m', 'intray land', ref, commit, tip]);
    if (exitCode === 0) return true;
    if (await hasMoved()) return false;
    const why = oneLine(stderr.replace(/^(error|fatal): |\.?\s*Aborting$|\.$/g, ''), 600);
    throw new Fault('git_failed', `Git did not move ${branch}: ${why}.`, 'Put that right, then land again.');
  });
}

/** Whether a landing is writing the branch's checkout, or was killed while it did. */
export function isHalfLanded(target: Target): boolean {
  return statOf(journalOf(target)) !== undefined;
}

/** Clears the checkout of what a killed landing left in it. */
export async function recover(target: Target): Promise<void> {
  if (!isHalfLanded(target)) return;
  const journal = journalOf(target);
  await exclusively(target, async () => {
    const move = readCache<Move>(journal);
    if (move) await rollBack(target.repo, move, statOf(journal)?.mtimeMs);
    remove(journal);
  });
}

/** A branch that is checked out must move together with its files and index, which git does not do atomically. */
async function mergeInCheckout(target: Target, move: Move): Promise<Captured> {
  const { repo, branch } = target;
  const place = { ...checkoutPlace(repo, move.cwd, move.commit), settings: [`branch.${branch}.mergeOptions=`] };
  // Git itself refuses to overwrite a local change or file, and is told to spare ignored files too.
  const flags = ['--ff-only', '--no-overwrite-ignore', '--no-autostash', '--no-verify-signatures', '--quiet'];
  writeJson(journalOf(target), move);
  try {
    const merged = await tryGit(place, ['merge', ...flags, move.commit], { env: { GIT_REFLOG_ACTION: 'intray land' } });
    // A filter that fails, or a full disk, also stops git halfway.
    if (merged.exitCode !== 0) await rollBack(repo, move);
    remove(journalOf(target));
    return merged;
  } catch (error) {
    if (!(error instanceof GitKilled)) throw error;
    const cure =
      'It may have written or removed some files there, but none that you had changed. Land again to finish.';
    throw new GitKilled(error.code, error.message, cure);
  }
}

/** Taking the claim of a landing that died also ends the git that it left running. */
async function exclusively<T>(target: Target, act: () => Promise<T>): Promise<T> {
  for (;;) {
    target.repo.signal.throwIfAborted();
    const claim = await tryClaim(join(folderOf(target), 'claims'));
    if (claim) return act().finally(() => claim.release());
    await sleep(100);
  }
}

function journalOf(target: Target): string {
  return join(folderOf(target), 'move.json');
}

function folderOf({ home, repo, branch }: Target): string {
  return join(home.agent, 'landings', digest([repo.gitDir, branch]));
}
