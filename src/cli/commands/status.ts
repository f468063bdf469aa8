import { setTimeout as sleep } from 'node:timers/promises';
import { findHome } from '../../queue/home.ts';
import { GROUPS, readOverview } from '../../queue/overview.ts';
import { type Common, print, printJson } from '../output.ts';
import { statusPage } from '../status-page.ts';

export async function status(options: Common & { all?: boolean; watch?: boolean }): Promise<void> {
  const home = findHome(options.home);
  for (let shown = ''; ; await sleep(1000)) {
    const overview = await readOverview(home);
    const { groups, ...queue } = overview;
    if (options.json)
      printJson({ ...queue, tasks: GROUPS.flatMap((group) => groups[group].map((row) => ({ ...row, group }))) });
    else {
      const page = statusPage(overview, {
        all: options.all ?? false,
        width: Math.min(process.stdout.columns || 80, 120),
      });
      const isScreen = options.watch && process.stdout.isTTY;
      if (page !== shown)
        print(
          isScreen
            ? `\x1b[H\x1b[2J${page
                .split('\n')
                .slice(0, (process.stdout.rows || 50) - 1)
                .join('\n')}`
            : page,
        );
      shown = page;
    }
    if (!options.watch) return;
  }
}
