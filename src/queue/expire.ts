import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isActive, type State } from '../protocol/state.ts';
import { listFolder, parseOwn, readCache, readText, remove, statOf } from '../system/files.ts';
import { readLines } from '../system/lines.ts';
import { draftsPath } from './accept.ts';
import { takeLeftovers } from './handover.ts';
import { type Home, taskPath, trialsPath } from './home.ts';
import { ledgerPath, type Row } from './ledger.ts';
import { listOpen, markerPath } from './open-tasks.ts';
import { listAgents, retireAgent } from './presence.ts';

const DAY_MS = 86_400_000;
const LOG = /(\.log(\.tail-\d)?|events\.jsonl)$/;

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
    const attempts = listFolder(taskPath(home, folder))
      .filter((name) => name.startsWith('attempt-'))
      .map((name) => taskPath(home, folder, name));
    for (const path of attempts.flatMap((attempt) =>
      listFolder(attempt)
        .filter((name) => LOG.test(name))
        .map((name) => join(attempt, name)),
    )) {
      remove(path);
      removed++;
    }
  });
  writeFileSync(cursorPath, until);
  return removed;
}

/** Removes what dead processes left half-made. */
export function sweepLeftovers(home: Home): void {
  const isOld = (path: string): boolean => Date.now() - (statOf(path)?.mtimeMs ?? Infinity) > 60_000;
  for (const path of listFolder(trialsPath(home)).map((name) => join(trialsPath(home), name))) {
    if (Date.now() - (statOf(path)?.mtimeMs ?? Infinity) > 7 * DAY_MS) remove(path);
  }
  for (const { path } of takeLeftovers(draftsPath(home))) remove(path);
  for (const { owner, isRunning } of listAgents(home)) if (!isRunning) retireAgent(home, owner);
  for (const marker of listOpen(home))
    if (!statOf(taskPath(home, marker.folder)) && isOld(markerPath(home, marker))) remove(markerPath(home, marker));
  for (const path of listFolder(home.inbox)
    .filter((name) => /^\.intray~.*~\.\d+$/.test(name))
    .map((name) => join(home.inbox, name)))
    if (isOld(path)) remove(path);
}
