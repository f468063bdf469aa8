import { join } from 'node:path';
import { groupBy } from '../system/collections.ts';
import { statOf } from '../system/files.ts';
import { tryGit } from '../system/git.ts';
import type { Home } from './home.ts';
import { readLedger, type Row } from './ledger.ts';
import { ensureIndexes, listOpen } from './open-tasks.ts';
import { isHeld, type Pause, readPause } from './pause.ts';
import { isAgentRunning } from './presence.ts';
import { spentToday } from './spending.ts';

/** In the order of the decisions that a lead has to make. `closed` needs none. */
export const GROUPS = ['answer', 'land', 'failed', 'running', 'queued', 'closed'] as const;
export type Group = (typeof GROUPS)[number];

const MOST_CHECKED = 100;

export interface Overview {
  home: string;
  agent_running: boolean;
  /** Stopped by `intray pause`. */
  held: boolean;
  pause: Pause | null;
  tokens_today: number;
  /** Newest first, but for those running and queued, which are oldest first. */
  groups: Record<Group, Row[]>;
}

/** Every task at a glance. Only the open ones cost a read of their own. */
export async function readOverview(home: Home): Promise<Overview> {
  const exists = statOf(home.state) !== undefined;
  if (exists) await ensureIndexes(home);
  // Listed first: a task that ends meanwhile is then in one or both, and never in neither.
  const open = new Set(listOpen(home).map(({ folder }) => folder));
  const rows = readLedger(home);
  const overview: Overview = {
    home: home.root,
    agent_running: isAgentRunning(home),
    held: isHeld(home),
    pause: readPause(home) ?? null,
    tokens_today: spentToday(home),
    groups: { answer: [], land: [], failed: [], running: [], queued: [], closed: [] },
  };
  const live = open.size > 0 ? (await import('./live-rows.ts')).readLiveRows(home, open, overview) : [];
  const stopped = [...rows.values()].filter(
    ({ folder, repo }) => !open.has(folder) && (repo !== null || statOf(join(home.outbox, folder))),
  );
  await markHandled(stopped.filter((row) => groupOf(row) === 'land').slice(-MOST_CHECKED));
  for (const row of [...live, ...stopped.reverse()]) overview.groups[groupOf(row)].push(row);
  return overview;
}

/** Asks git, once for each base branch, which of these the user has merged or deleted by hand. */
async function markHandled(rows: Row[]): Promise<void> {
  const bases = groupBy(rows, ({ repo, base_branch }) => `${repo} ${base_branch}`);
  await Promise.all(
    [...bases.values()].map(async (own) => {
      const [{ repo, base_branch }] = own;
      const input = [
        ...own.map(({ branch }) => `refs/heads/${branch}\n`),
        base_branch && `^refs/heads/${base_branch}\n`,
      ].join('');
      const { exitCode, stdout } = await tryGit({ cwd: repo ?? '' }, ['rev-list', '--ignore-missing', '--stdin'], {
        input,
      });
      const unmerged = new Set(stdout.toString().split('\n'));
      if (exitCode === 0) for (const row of own) if (!unmerged.has(row.commit ?? '')) row.settled = 'handled';
    }),
  );
}

export function groupOf({ state, reason, settled, diffstat, in_place }: Row): Group {
  if (state === 'pending') return 'queued';
  if (state === 'running') return 'running';
  if (state === 'waiting') return 'answer';
  if (state === 'done') return settled || in_place || !diffstat?.files ? 'closed' : 'land';
  return state === 'canceled' || reason?.code === 'rejected' ? 'closed' : 'failed';
}
