import { utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SCHEMA_VERSION } from '../../protocol/format.ts';
import type { Landing, LandingRun } from '../../protocol/landing.ts';
import { Fault, succeeds } from '../../system/errors.ts';
import { ageMs, DAY_MS, listFolder, makeFolder, readCache, remove, statOf, writeJson } from '../../system/files.ts';
import { isAbandoned, SELF } from '../../system/process/owner.ts';
import type { Home } from '../home.ts';

const KEPT_MS = 7 * DAY_MS;
/** `status` reads every record, so only this many that have ended are kept. */
const MOST_KEPT = 20;
/** A record that cannot be written must not fail a landing, whose branch may have moved already. */
const UNWRITABLE = ['ENOENT', 'EACCES', 'EPERM', 'EROFS', 'ENOSPC', 'EDQUOT'];

/** `tasks.json`: what a landing was asked for, and the result on each branch that it has finished. */
export interface RunTasks {
  tasks: { task_id: string; commit: string | null; repo: string | null; branch: string | null }[];
  onto?: string;
  repo?: string;
  landings: Landing[];
}

/** An empty file by which any process tells the landing, or its readers, what the user wants. */
type Mark = 'stop' | 'dismissed';

/** What is worth showing, newest first: the landings that run or were interrupted, and today's last result. */
export function listShownRuns(home: Home): LandingRun[] {
  const runs = listRuns(home);
  const last = runs
    .filter(({ finished_at }) => finished_at && Date.now() - Date.parse(finished_at) < DAY_MS)
    .toSorted((a, b) => Date.parse(b.finished_at ?? '') - Date.parse(a.finished_at ?? ''))[0];
  return runs.filter((run) => (run === last || !run.finished_at) && !hasMark(home, run.id, 'dismissed'));
}

/** Newest first. */
export function listRuns(home: Home): LandingRun[] {
  return listFolder(runsPath(home))
    .toSorted()
    .toReversed()
    .flatMap((id) => readRun(home, id) ?? []);
}

export function requireRun(home: Home, id: string): LandingRun {
  const run = listFolder(runsPath(home)).includes(id) && readRun(home, id);
  if (!run) throw new Fault('usage', 'There is no record of that landing. It may have expired.');
  return run;
}

export function readRunTasks(home: Home, id: string): RunTasks {
  return readCache<RunTasks>(runsPath(home, id, 'tasks.json')) ?? { tasks: [], landings: [] };
}

export function writeRun(home: Home, run: LandingRun, tasks?: RunTasks): void {
  const write = (name: string, value: object): void => {
    const path = join(makeFolder(runsPath(home, run.id)), name);
    writeJson(path, { schema_version: SCHEMA_VERSION, ...value }, { flushFolder: false });
  };
  succeeds(UNWRITABLE, () => {
    if (tasks) write('tasks.json', tasks);
    write('run.json', { owner: SELF, run });
  });
}

/** The heartbeat, by which other hosts tell a landing that runs from one that died. */
export function touchRun(home: Home, id: string): void {
  succeeds(UNWRITABLE, () => utimesSync(runsPath(home, id, 'run.json'), new Date(), new Date()));
}

export function markRun(home: Home, id: string, mark: Mark): void {
  succeeds(['ENOENT'], () => writeFileSync(runsPath(home, id, mark), ''));
}

export function hasMark(home: Home, id: string, mark: Mark): boolean {
  return statOf(runsPath(home, id, mark)) !== undefined;
}

export function expireRuns(home: Home): void {
  let ended = 0;
  for (const id of listFolder(runsPath(home)).toSorted().toReversed()) {
    const run = readRun(home, id);
    const isSpare = run ? run.finished_at && ++ended > MOST_KEPT : ageMs(runsPath(home, id)) > KEPT_MS;
    if (isSpare) succeeds(UNWRITABLE, () => remove(runsPath(home, id)));
  }
}

/** Undefined once it has expired. */
function readRun(home: Home, id: string): LandingRun | undefined {
  const path = runsPath(home, id, 'run.json');
  const read = (): { owner: string; run: LandingRun } | undefined => readCache(path);
  const [stored, touchedMs] = [read(), statOf(path)?.mtimeMs ?? 0];
  if (!stored?.run) return undefined;
  if (stored.run.state === 'running' && !isAbandoned(stored.owner, touchedMs)) return stored.run;
  if (Date.now() - touchedMs > KEPT_MS) return undefined;
  // Its process may have written the result and exited since the first read.
  const run = stored.run.state === 'running' ? read()?.run : stored.run;
  if (run?.state !== 'running') return run;
  return { ...run, state: 'interrupted', message: 'Its process ended before it had finished.' };
}

function runsPath(home: Home, ...parts: string[]): string {
  return join(home.agent, 'landing-runs', ...parts);
}
