import { renameSync } from 'node:fs';
import { listChanges, writePatch } from '../../git/diff.ts';
import { commitOf } from '../../protocol/state.ts';
import { loadConfig } from '../../store/config.ts';
import { newKey } from '../../store/handover.ts';
import { type Home, taskPath } from '../../store/home.ts';
import { findTask, readState } from '../../store/tasks/records.ts';
import { Fault } from '../../system/errors.ts';
import { readStanding } from '../../workspace/start/landed.ts';
import { readCandidate } from '../candidate.ts';

export interface Shown {
  /** The path of the diff. */
  patch: string;
  from: string;
  to: string;
  files: string[];
}

/**
 * Writes what landing a task would apply: its resolution in the stack, or the rest of it if a part has landed. Undefined
 * if that is the task's own patch, or if git cannot say.
 */
export async function writeShown(
  home: Home,
  folder: string,
  resolution: string | undefined,
): Promise<Shown | undefined> {
  try {
    const candidate = readCandidate(home, loadConfig(home), folder, new AbortController().signal);
    if ('result' in candidate) return undefined;
    const { repo, state, commit } = candidate;
    const landed = (await readStanding(home, repo, folder, state))?.landed;
    const resolved = resolution && findTask(home, resolution);
    const fitted = resolved ? readState(home, resolved) : undefined;
    const [from, to] = fitted ? [fitted.work.base?.commit, commitOf(fitted)] : [landed, commit];
    if (!from || !to || landed === commit) return undefined;
    const [patch, draft] = [taskPath(home, folder, 'landing.patch'), taskPath(home, folder, `landing.${newKey()}`)];
    await writePatch(repo, from, to, draft);
    renameSync(draft, patch);
    return { patch, from, to, files: (await listChanges(repo, from, to)).map(({ path }) => path) };
  } catch (error) {
    if (error instanceof Fault) return undefined;
    throw error;
  }
}
