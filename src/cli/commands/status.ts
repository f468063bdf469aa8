import { setTimeout as sleep } from 'node:timers/promises';
import { findHome, type Home } from '../../client/home.ts';
import { GROUPS, type Overview, readOverview } from '../../client/status/overview.ts';
import { listFolder } from '../../system/files.ts';
import { paint } from '../../system/terminal.ts';
import { type Common, print, toSafeJson } from '../output.ts';
import { statusPage } from '../status-page.ts';

interface Options extends Common {
  all?: boolean;
  watch?: boolean;
}

const CLEAR_SCREEN = '\x1b[H\x1b[2J';

export async function status({ home, json, all = false, watch }: Options): Promise<void> {
  for (let shown = ''; ; await sleep(1000)) {
    const overview = await readOverview(findHome(home));
    const { columns, isTTY } = process.stdout;
    const page = json
      ? toSafeJson(asData(overview))
      : statusPage(overview, {
          all,
          untaken: await countUntaken(findHome(home), overview),
          width: Math.min(columns || 80, 120),
        });
    if (page !== shown) print(watch && isTTY && !json ? asScreen(page) : page);
    shown = page;
    if (!watch) return;
  }
}

/** The task files that wait for an agent to start. Telling which they are needs code that is slow to load. */
async function countUntaken(home: Home, { agent_running }: Overview): Promise<number> {
  if (agent_running || listFolder(home.inbox).length === 0) return 0;
  return (await (await import('../../store/intake/markdown-drops.ts')).listWaiting(home)).length;
}

function asData({ groups, ...queue }: Overview): object {
  return { ...queue, tasks: GROUPS.flatMap((group) => groups[group].map((row) => ({ ...row, group }))) };
}

function asScreen(page: string): string {
  const lines = page.split('\n');
  const room = (process.stdout.rows || 50) - 3;
  const hint = `${lines.length > room ? `${lines.length - room} more lines. ` : ''}Ctrl-C stops watching.`;
  return CLEAR_SCREEN + [...lines.slice(0, room), '', paint('dim', hint)].join('\n');
}
