import { keepHouse } from '../../agent/housekeeping.ts';
import { loadConfig } from '../../store/config.ts';
import { createHome, findHome } from '../../store/home.ts';
import { ensureIndexes } from '../../store/indexes/open-tasks.ts';
import { plural } from '../../system/text.ts';
import { type Common, present } from '../output.ts';

export async function gc(options: Common): Promise<void> {
  const home = createHome(findHome(options.home));
  await ensureIndexes(home);
  const removed = await keepHouse(home, loadConfig(home), { keep: 0 });
  present(
    options,
    removed,
    () => `Removed ${plural(removed.workspaces, 'idle workspace')} and ${plural(removed.logs, 'expired log')}.`,
  );
}
