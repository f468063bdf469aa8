import { join } from 'node:path';
import type { LandingRun } from '../../protocol/landing.ts';
import type { Home } from '../../store/home.ts';
import { readLedger, type Row } from '../../store/indexes/ledger.ts';
import { ensureIndexes, listOpen } from '../../store/indexes/open-tasks.ts';
import { listShownRuns } from '../../store/queue/landing-runs.ts';
import { spentToday } from '../../store/queue/spending.ts';
import { listWatched, pullRequestField } from '../../store/tasks/pull-requests.ts';
import { statOf } from '../../system/files.ts';
import { type QueueStatus, readQueueStatus } from '../home.ts';
import { markSettled } from './branches.ts';
import { type Group, groupOf, GROUPS } from './groups.ts';
import { markStacked } from './stacks.ts';

export { type Group, groupOf, GROUPS, type Row };

export interface Overview extends QueueStatus {
  home: string;
  tokens_today: number;
  cached_tokens_today: number;
  landings: LandingRun[];
  /** Newest first, but for those running and queued, which are oldest first. */
  groups: Record<Group, Row[]>;
}

/** Every task at a glance. Only the open ones cost a read of their own. */
export async function readOverview(
  home: Home,
  readStopped = (): Row[] => [...readLedger(home).values()],
): Promise<Overview> {
  const exists = statOf(home.state) !== undefined;
  if (exists) await ensureIndexes(home);
  // Listed first: a task that ends meanwhile is then in one or both, and never in neither.
  const open = new Set(listOpen(home).map(({ folder }) => folder));
  const rows = readStopped();
  const spent = spentToday(home);
  const overview: Overview = {
    home: home.root,
    ...readQueueStatus(home),
    tokens_today: spent.tokens,
    cached_tokens_today: spent.cached,
    landings: listShownRuns(home),
    groups: { answer: [], land: [], failed: [], running: [], queued: [], pull_request: [], closed: [] },
  };
  const live = open.size > 0 ? (await import('./live-rows.ts')).readLiveRows(home, open, overview) : [];
  const stopped = rows.filter(
    ({ folder, repo }) => !open.has(folder) && (repo !== null || statOf(join(home.outbox, folder))),
  );
  const watched = new Set(listWatched(home));
  for (const row of [...live, ...stopped]) {
    if (watched.has(row.folder)) Object.assign(row, pullRequestField(home, row.folder));
  }
  await markSettled(
    home,
    stopped.filter((row) => !row.pull_request),
  );
  for (const row of [...live, ...stopped.reverse()]) overview.groups[groupOf(row)].push(row);
  await markStacked(home, overview.groups.land);
  return overview;
}
