import { join } from 'node:path';
import type { CommandContext } from '../gates/standalone.ts';
import { seriesOf } from '../protocol/names.ts';
import type { Options } from '../protocol/options.ts';
import { readDrop } from '../protocol/reading/drop.ts';
import { taskPath } from '../store/home.ts';
import { listOpen } from '../store/indexes/open-tasks.ts';
import { listWaiting } from '../store/intake/markdown-drops.ts';
import { findDependency } from '../store/intake/series.ts';
import { readDropped } from '../store/intake/take-in.ts';
import { type Locations, validateTasks, type ValidTask } from '../store/intake/validate.ts';
import { readState, readTask } from '../store/tasks/records.ts';
import { statOf } from '../system/files.ts';
import { type Check, checking, warning } from './check.ts';

export interface Planned extends ValidTask {
  name: string;
  options?: Options;
}

/** The tasks that are queued or still in the inbox, and one for each repository that the user names. */
export async function listTonight(
  { home, config }: CommandContext,
  repos: readonly string[],
): Promise<{ planned: Planned[]; checks: Check[] }> {
  const planned: Planned[] = [];
  const checks: Check[] = [];
  const locations: Locations = new Map();
  const gather = async (label: string, read: () => Promise<Planned[]>): Promise<void> => {
    const problems = await checking(label, async () => {
      planned.push(...(await read()));
      return [];
    });
    checks.push(...problems);
  };

  for (const { folder } of listOpen(home).filter((marker) => statOf(taskPath(home, marker.folder)))) {
    await gather(folder, async () => {
      const [task, { state, lead }] = [readTask(home, folder), readState(home, folder)];
      return state === 'pending'
        ? [{ name: folder, task, location: task.accepted.location, options: lead.options }]
        : [];
    });
  }
  for (const file of (await listWaiting(home)).filter((name) => statOf(join(home.inbox, name))?.isFile())) {
    await gather(`inbox/${file}`, async () => {
      const drop = readDrop(await readDropped(home, join(home.inbox, file)));
      const valid = 'tasks' in drop ? await validateTasks(home, config, drop.tasks, locations) : [];
      return valid.map((it) => ({ ...it, name: it.task.task_id ?? seriesOf(file) }));
    });
  }
  for (const repo of repos) {
    await gather(repo, async () =>
      (await validateTasks(home, config, [{ repo, prompt: 'doctor' }], locations)).map((it) => ({
        ...it,
        name: 'doctor',
      })),
    );
  }

  const names = new Set(planned.map(({ name }) => name));
  for (const { name, task, options } of planned) {
    const unknown = (options?.depends_on ?? task.depends_on ?? []).filter(
      (it) => !names.has(it) && !findDependency(home, it, name),
    );
    if (unknown.length > 0) {
      checks.push(
        warning(
          name,
          `It depends on ${unknown.join(', ')}, and there is no such task yet`,
          'Queue that too, or it will wait all night.',
        ),
      );
    }
  }
  return { planned, checks };
}
