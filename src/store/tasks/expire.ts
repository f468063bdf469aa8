import { linkSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isActive, type State } from '../../protocol/state.ts';
import { eraseAll, type Removed, sumRemoved } from '../../system/erase.ts';
import { succeeds } from '../../system/errors.ts';
import {
  ageMs,
  DAY_MS,
  listPaths,
  parseOwn,
  readCache,
  readSlice,
  readText,
  remove,
  statOf,
} from '../../system/files.ts';
import { readLines } from '../../system/lines.ts';
import { takeLeftovers } from '../handover.ts';
import { type Home, taskPath, trialsPath } from '../home.ts';
import { ledgerPath, type Row } from '../indexes/ledger.ts';
import { listOpen, markerPath } from '../indexes/open-tasks.ts';
import { draftsPath } from '../intake/accept.ts';
import { expireRuns } from '../queue/landing-runs.ts';
import { listMisfits, removeMisfit } from '../queue/misfits.ts';
import { listAgents, retireAgent } from '../queue/presence.ts';
import { spendingPath } from '../queue/spending.ts';
import { attemptPath, findPatch, listAttemptFiles, PATCH } from './attempts.ts';
import { readHistory } from './records.ts';

const LARGE_PATCH = 1024 * 1024;
const LOG = /(\.log(\.tail-\d)?|events\.jsonl)$/;

/** An atomic write's temporary file, in the inbox. */
const HALF_WRITTEN = /^\.intray~.*~\.\d+$/;

/** How long ago the leftovers were last swept. */
export function sinceSweptMs(home: Home): number {
  return ageMs(stampPath(home));
}

/** Removes the logs and the spare copies of large patches of tasks that ended more than `days` ago. */
export async function expireTaskFiles(home: Home, days: number): Promise<{ logs: Removed; patches: Removed }> {
  const cursorPath = join(home.agent, 'expired-until');
  const [from, until] = [readText(cursorPath) ?? '', daysAgo(days)];
  const folders = new Set<string>();
  await readLines(ledgerPath(home), 64 * 1024, (line) => {
    const at = /"updated_at":"([^"]*)"/.exec(line)?.[1] ?? '';
    const folder = at > from && at <= until ? parseOwn<Row>(line)?.folder : undefined;
    if (folder) folders.add(folder);
  });
  const logs: Removed[] = [];
  const patches: Removed[] = [];
  for (const folder of folders) {
    // The task may have been retried since its row.
    if (!isPastRetention(home, folder, days)) continue;
    logs.push(await eraseAll(listAttemptFiles(home, folder, LOG)));
    patches.push(await dropPatchCopies(home, folder));
  }
  writeFileSync(cursorPath, until);
  return { logs: sumRemoved(logs), patches: sumRemoved(patches) };
}

/** Whether a task ended more than `days` ago, or its folder is gone, as a worker's is after each job. */
export function isPastRetention(home: Home, folder: string, days: number): boolean {
  if (!statOf(taskPath(home, folder))) return true;
  const state = readCache<State>(taskPath(home, folder, 'state.json'));
  return !!state?.finished_at && !isActive(state) && state.finished_at <= daysAgo(days);
}

/** Removes what dead processes left half-made, and the agent's own week-old files. */
export function sweepLeftovers(home: Home): void {
  writeFileSync(stampPath(home), new Date().toISOString());
  for (const path of [...listPaths(trialsPath(home)), ...listPaths(spendingPath(home))]) {
    if (ageMs(path) > 7 * DAY_MS) remove(path);
  }
  expireRuns(home);
  for (const folder of listMisfits(home)) if (!statOf(taskPath(home, folder))) removeMisfit(home, folder);
  for (const { path } of takeLeftovers(draftsPath(home))) remove(path);
  for (const { owner, isRunning } of listAgents(home)) if (!isRunning) retireAgent(home, owner);
  const strayMarkers = listOpen(home)
    .filter(({ folder }) => !statOf(taskPath(home, folder)))
    .map((marker) => markerPath(home, marker));
  // A live process may be about to finish a young one.
  for (const path of [...strayMarkers, ...listPaths(home.inbox, HALF_WRITTEN)]) if (ageMs(path) > 60_000) remove(path);
}

/** Keeps a large patch once: those of earlier attempts go, and the outbox's copy becomes a hard link to the last. */
async function dropPatchCopies(home: Home, folder: string): Promise<Removed> {
  const isLarge = (path: string): boolean => (statOf(path)?.size ?? 0) > LARGE_PATCH;
  const last = findPatch(home, folder);
  // The patch of an attempt whose commit was refused is the only copy of that work.
  const committed = readHistory(home, folder).flatMap(({ event, attempt }) => (event === 'committed' ? attempt : []));
  const earlier = [...new Set(committed)]
    .map((attempt) => join(attemptPath(home, folder, attempt), PATCH))
    .filter((path) => path !== last);
  const copy = join(home.outbox, folder, PATCH);
  const isLinked =
    last !== undefined &&
    isLarge(last) &&
    isCopyOf(last, copy) &&
    succeeds(['EXDEV', 'EPERM', 'ENOENT', 'ENOTSUP'], () => {
      remove(`${last}.link`);
      linkSync(last, `${last}.link`);
      renameSync(`${last}.link`, copy);
    });
  const linked = isLinked ? { count: 1, bytes: statOf(copy)?.size ?? 0 } : undefined;
  return sumRemoved([linked, await eraseAll(earlier.filter(isLarge))]);
}

function isCopyOf(original: string, copy: string): boolean {
  const [a, b] = [statOf(original), statOf(copy)];
  if (!a || !b?.isFile() || a.size !== b.size || a.dev !== b.dev || a.ino === b.ino) return false;
  for (let at = 0; at < a.size; at += LARGE_PATCH) {
    if (!readSlice(original, at, LARGE_PATCH).equals(readSlice(copy, at, LARGE_PATCH))) return false;
  }
  return true;
}

function daysAgo(days: number): string {
  return new Date(Date.now() - days * DAY_MS).toISOString();
}

function stampPath(home: Home): string {
  return join(home.agent, 'housekeeping');
}
