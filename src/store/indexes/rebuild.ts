import { isActive } from '../../protocol/state.ts';
import { listFolder, makeFolder, remove, statOf, writeAtomic } from '../../system/files.ts';
import { type Home, taskPath } from '../home.ts';
import { isStaged, readOutbox } from '../outbox/outbox.ts';
import { ledgerPath, toLine } from './ledger.ts';
import { faultRow, readRow } from './rows.ts';

export function rebuildIndexes(
  home: Home,
  markOpen: (markers: { folder: string; generation: number }[]) => void,
): void {
  makeFolder(home.agent);
  remove(ledgerPath(home));
  const isTask = (name: string): boolean => !/^[._]/.test(name);
  const tasks = listFolder(home.state)
    .filter((name) => isTask(name) && statOf(taskPath(home, name))?.isDirectory())
    .map((folder) => readRow(home, folder));
  const rejections = listFolder(home.outbox).flatMap((folder) => {
    const outcome = isTask(folder) && !statOf(taskPath(home, folder)) ? readOutbox(home, folder)?.outcome : undefined;
    return outcome ? [faultRow(folder, outcome.reason, outcome.finished_at ?? '')] : [];
  });
  // A marker too many is harmless: the agent looks at the task and puts its markers right.
  const open = tasks.filter((row) => row.state !== 'done' || isStaged(home, row.folder));
  markOpen(open.map(({ folder }) => ({ folder, generation: 0 })));
  const stopped = [...tasks.filter((row) => !isActive(row)), ...rejections];
  writeAtomic(
    ledgerPath(home),
    stopped
      .toSorted((a, b) => a.updated_at.localeCompare(b.updated_at))
      .map(toLine)
      .join(''),
  );
}
