import { type Home, readQueueStatus } from '../../client/home.ts';
import { type Group, GROUPS, type Overview, type Row } from '../../client/status/overview.ts';
import { loadConfigOrDefaults } from '../../store/config.ts';
import { commandLine } from '../../store/home.ts';
import { listWaiting } from '../../store/intake/markdown-drops.ts';
import { type Pause, readPauses } from '../../store/queue/pause.ts';
import type { KnownQueue } from './known.ts';

export interface QueueView extends Omit<Overview, 'groups'> {
  /** `count` and `rows` follow the filter; `total` and `first` do not. */
  groups: { name: Group; count: number; rows: Row[]; total: number; first: Row | undefined }[];
  /** False while the server is still reading the prompts and files of older tasks. */
  is_searched: boolean;
  pauses: Pause[];
  config_fault: string | null;
  /** The task files that lie in the inbox while no agent is there to take them. */
  inbox: { count: number; names: string[] };
  /** Commands for this home, ready to paste. */
  commands: { add: string; run: string };
}

/** The first rows of each group that match the filter, so that the page's work does not grow with the queue. */
export async function queueView(home: Home, known: KnownQueue, filter: string, limit: number): Promise<QueueView> {
  const { groups, ...queue } = await (filter ? known.overviewForSearch() : known.overview());
  const status = readQueueStatus(home);
  const waiting = status.agent_running ? [] : await listWaiting(home);
  return {
    ...queue,
    ...status,
    groups: GROUPS.map((name) => {
      const rows = known.index.search(groups[name], filter);
      return {
        name,
        count: rows.length,
        rows: rows.slice(0, limit),
        total: groups[name].length,
        first: groups[name][0],
      };
    }),
    is_searched: known.index.isComplete,
    pauses: readPauses(home),
    config_fault: loadConfigOrDefaults(home).fault ?? null,
    inbox: { count: waiting.length, names: waiting.slice(0, 3) },
    commands: {
      add: commandLine(home, 'add', 'Make slugify keep accented letters'),
      run: commandLine(home, 'run'),
    },
  };
}
