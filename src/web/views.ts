import type { Home } from '../client/home.ts';
import { type Group, GROUPS, type Overview, readOverview, type Row } from '../client/status/overview.ts';

export interface QueueView extends Omit<Overview, 'groups'> {
  /** `count` and `rows` follow the filter; `total` and `first` do not. */
  groups: { name: Group; count: number; rows: Row[]; total: number; first: Row | undefined }[];
}

/** The first rows of each group that match the filter, so that the page's work does not grow with the queue. */
export async function queueView(home: Home, filter: string, limit: number): Promise<QueueView> {
  const { groups, ...queue } = await readOverview(home);
  const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (row: Row): boolean =>
    words.every((word) =>
      `${row.task_id} ${row.title} ${row.repo} ${row.reason?.message}`.toLowerCase().includes(word),
    );
  return {
    ...queue,
    groups: GROUPS.map((name) => {
      const rows = words.length > 0 ? groups[name].filter(matches) : groups[name];
      return {
        name,
        count: rows.length,
        rows: rows.slice(0, limit),
        total: groups[name].length,
        first: groups[name][0],
      };
    }),
  };
}
