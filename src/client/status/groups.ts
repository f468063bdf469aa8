// The page runs this too, so it uses nothing of Node's.
import { hasEnded } from '../../protocol/pull-request.ts';
import type { Row } from '../../store/indexes/ledger.ts';

/** In the order of the decisions that a lead has to make. `closed` needs none. */
export const GROUPS = ['answer', 'land', 'failed', 'running', 'queued', 'pull_request', 'closed'] as const;
export type Group = (typeof GROUPS)[number];

export function groupOf({ state, reason, settled, diffstat, in_place, resolves, pull_request }: Row): Group {
  if (state === 'pending') return 'queued';
  if (state === 'running') return 'running';
  if (state === 'waiting') return 'answer';
  if (state === 'done' && pull_request) return settled || hasEnded(pull_request) ? 'closed' : 'pull_request';
  if (state === 'done') return settled || in_place || resolves || !diffstat?.files ? 'closed' : 'land';
  return state === 'canceled' || reason?.code === 'rejected' ? 'closed' : 'failed';
}
