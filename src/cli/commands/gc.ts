import { keepHouse } from '../../agent/housekeeping.ts';
import { expireMirrors } from '../../fleet/mirror.ts';
import { loadConfig } from '../../store/config.ts';
import { createHome, findHome } from '../../store/home.ts';
import { ensureIndexes } from '../../store/indexes/open-tasks.ts';
import { sumRemoved } from '../../system/erase.ts';
import { byteSize } from '../../system/figures.ts';
import { type Common, present } from '../output.ts';

const LABELS = {
  workspaces: 'Idle workspaces',
  caches: 'Package and build caches',
  logs: 'Expired logs',
  patches: 'Copies of large patches',
  threads: "Codex's threads of expired tasks",
  mirrors: "Old commits in a worker's mirrors",
};

export async function gc(options: Common): Promise<void> {
  const home = createHome(findHome(options.home));
  await ensureIndexes(home);
  const freed = { ...(await keepHouse(home, loadConfig(home), { keep: 0 })), mirrors: await expireMirrors(home) };
  const { bytes } = sumRemoved(Object.values(freed));
  const kinds = Object.keys(LABELS) as (keyof typeof LABELS)[];
  const lines = kinds
    .filter((kind) => freed[kind].count > 0)
    .map((kind) => `${LABELS[kind]}: ${freed[kind].count} (${byteSize(freed[kind].bytes)})`);
  present(options, { ...Object.fromEntries(kinds.map((kind) => [kind, freed[kind].count])), bytes }, () =>
    lines.length > 0 ? [...lines, `Freed ${byteSize(bytes)}.`].join('\n') : 'There was nothing to free.',
  );
}
