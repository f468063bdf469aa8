import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isActive, type State } from '../../protocol/state.ts';
import { ageMs, listPaths, parseOwn, readCache, readText, remove, statOf } from '../../system/files.ts';
import { readLines } from '../../system/lines.ts';
import { takeLeftovers } from '../handover.ts';
import { type Home, taskPath, trialsPath } from '../home.ts';
import { ledgerPath, type Row } from '../indexes/ledger.ts';
import { listOpen, markerPath } from '../indexes/open-tasks.ts';
import { draftsPath } from '../intake/accept.ts';
import { listAgents, retireAgent } from '../queue/presence.ts';
import { listAttemptFiles } from './attempts.ts';

const DAY_MS = 86_400_000;
const LOG = /(\.log(\.tail-\d)?|events\.jsonl)$/;

/** An atomic write's temporary file, in the inbox. */
const HALF_WRITTEN = /^\.intray~.*~\.\d+$/;

/** How long ago the leftovers were last swept. */
export function sinceSweptMs(home: Home): number {
  return ageMs(stampPath(home));
}

/** Removes the logs of tasks that ended more than `days` ago, and returns how many. */
export async function expireLogs(home: Home, days: number): Promise<number> {
  const cursorPath = join(home.agent, 'expired-until');
  const [from, until] = [readText(cursorPath) ?? '', new Date(Date.now() - days * DAY_MS).toISOString()];
  let removed = 0;
  await readLines(ledgerPath(home), 64 * 1024, (line) => {
    const at = /"updated_at":"([^"]*)"/.exec(line)?.[1] ?? '';
    const folder = at > from && at <= until ? parseOwn<Row>(line)?.folder : undefined;
    // The task may have been retried since this row.
    const state = folder ? readCache<State>(taskPath(home, folder, 'state.json')) : undefined;
    if (!folder || !state?.finished_at || isActive(state) || state.finished_at > until) return;
    for (const path of listAttemptFiles(home, folder, LOG)) {
      remove(path);
      removed++;
    }
  });
  writeFileSync(cursorPath, until);
  return removed;
}

/** Removes what dead processes left half-made. */
export function sweepLeftovers(home: Home): void {
  writeFileSync(stampPath(home), new Date().toISOString());
  for (const path of listPaths(trialsPath(home))) if (ageMs(path) > 7 * DAY_MS) remove(path);
  for (const { path } of takeLeftovers(draftsPath(home))) remove(path);
  for (const { owner, isRunning } of listAgents(home)) if (!isRunning) retireAgent(home, owner);
  const strayMarkers = listOpen(home)
    .filter(({ folder }) => !statOf(taskPath(home, folder)))
    .map((marker) => markerPath(home, marker));
  // A live process may be about to finish a young one.
  for (const path of [...strayMarkers, ...listPaths(home.inbox, HALF_WRITTEN)]) if (ageMs(path) > 60_000) remove(path);
}

function stampPath(home: Home): string {
  return join(home.agent, 'housekeeping');
}
