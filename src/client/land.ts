import { landTasks } from '../delivery/land.ts';
import { LandingRecorder } from '../delivery/landed/recorder.ts';
import type { Seen } from '../delivery/targets.ts';
import { commandContext } from '../gates/standalone.ts';
import type { LandReport } from '../protocol/landing.ts';
import { loadConfig } from '../store/config.ts';
import { commandLine, type Home } from '../store/home.ts';
import { readRow } from '../store/indexes/rows.ts';
import { findFolder, locate } from '../store/intake/locate.ts';
import { requireTask } from '../store/tasks/records.ts';
import { Semaphore } from '../system/semaphore.ts';
import { shellQuote } from '../system/text.ts';
import type { LandOptions } from './api/types.ts';
import { readOverview } from './status/overview.ts';

/** More ids than this make a command too long to read. */
const MOST_NAMED = 8;

/** Lands the named tasks, or all that are ready. */
export async function landByIds(home: Home, ids: readonly string[] | 'all', options: LandOptions): Promise<LandReport> {
  return (await startLanding(home, ids, options)).report;
}

/** Starts a landing, which runs when `slots` has room. `id` names its record, and is absent if there is nothing to land. */
export async function startLanding(
  home: Home,
  ids: readonly string[] | 'all',
  { preview = false, commits, resolutions, signal, onProgress, ...where }: LandOptions & Seen,
  slots = new Semaphore(() => 1),
): Promise<{ id?: string; report: Promise<LandReport> }> {
  const config = loadConfig(home);
  const isNamed = ids !== 'all';
  const rows = isNamed
    ? [...new Set(ids.map((id) => requireTask(home, id)))].map((folder) => readRow(home, folder))
    : (await readOverview(home)).groups.land;
  const location = where.repo === undefined ? undefined : await locate(findFolder(where.repo, '.'));
  if (rows.length === 0) return { report: Promise.resolve({ preview, complete: true, landings: [] }) };

  const [onto, repo] = [where.onto?.replace(/^refs\/heads\//, ''), location?.root];
  const tasks = rows.map((row) => ({
    task_id: row.task_id,
    commit: row.commit,
    repo: repo ?? row.repo,
    branch: onto ?? row.base_branch,
  }));
  const again = commandFor(home, ids, { preview, onto, repo });
  const recorder = new LandingRecorder(home, { tasks, onto, repo }, { preview, again, signal });
  const context = commandContext(home, config, recorder.signal, (words) => {
    recorder.say(words);
    onProgress?.(words);
  });
  const land = (): Promise<LandReport> =>
    landTasks(
      context,
      rows.map(({ folder }) => folder),
      {
        preview,
        recall: isNamed ? 'green' : 'any',
        target: { onto, location, isNamed },
        commits,
        resolutions,
        onLanding: (landing) => recorder.add(landing),
      },
    );
  return { id: recorder.id, report: recorder.follow(() => slots.take(recorder.signal, land)) };
}

/** The command that takes a landing up again. Where it cannot name the tasks, it only previews. */
function commandFor(home: Home, ids: readonly string[] | 'all', { preview, onto, repo }: LandOptions): string {
  const named = ids === 'all' || ids.length > MOST_NAMED || ids.some((id) => id.startsWith('-')) ? undefined : ids;
  const words = [
    ...(named?.map(shellQuote) ?? ['--all']),
    (preview || (!named && ids !== 'all')) && '--preview',
    onto && `--onto ${shellQuote(onto)}`,
    repo && `--repo ${shellQuote(repo)}`,
  ];
  return commandLine(home, 'land', undefined, words.filter(Boolean).join(' '));
}
