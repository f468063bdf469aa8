import type { Clash } from '../../protocol/clash.ts';
import type { Config } from '../../protocol/config.ts';
import { checkSettings, settingsOf } from '../../protocol/settings.ts';
import { invalidTask, type Location, type Task } from '../../protocol/task.ts';
import { Fault, QueueFault } from '../../system/errors.ts';
import { expandPath } from '../../system/files.ts';
import type { Home } from '../home.ts';
import { findFolder, locate } from './locate.ts';

export interface ValidTask {
  /** With its `repo` and `attachments` made absolute. */
  task: Task;
  location: Location;
  resolves?: Clash;
}

/** Repositories that were just looked at, so that a burst of tasks asks git once. */
export type Locations = Map<string, Location>;

/** Checks what a schema cannot: that the repository is there and the config permits the task. */
export async function validateTasks(
  home: Home,
  config: Config,
  tasks: Task[],
  known: Locations = new Map(),
): Promise<ValidTask[]> {
  const valid: ValidTask[] = [];
  for (const [index, task] of tasks.entries()) {
    try {
      valid.push(await validateTask(home, config, task, known));
    } catch (error) {
      if (!(error instanceof Fault) || error instanceof QueueFault || tasks.length === 1) throw error;
      throw new Fault(error.code, `[${index}].${error.message}`);
    }
  }
  return valid;
}

async function validateTask(home: Home, config: Config, given: Task, known: Locations): Promise<ValidTask> {
  const { $schema: _, schema_version: __, ...fields } = given;
  const task: Task = { ...fields, repo: findFolder(given.repo, home.root) };
  if (task.task_id) task.task_id = task.task_id.normalize('NFC');
  if (task.attachments) task.attachments = [...new Set(task.attachments.map((path) => expandPath(path, task.repo)))];
  const location = known.get(task.repo) ?? (await locate(task.repo));
  known.set(task.repo, location);

  const settings = settingsOf(task, config);
  checkSettings(settings, config);
  if (settings.workspace === 'in_place') {
    if (task.base && settings.base !== 'working-tree') {
      throw invalidTask('base: an "in_place" task starts from the folder as it is');
    }
  } else if (!location.git_dir) {
    const advice = /^[/~]/.test(given.repo)
      ? 'Set "workspace": "in_place" to edit the folder itself'
      : 'A relative path counts from the home, so give the full path';
    throw invalidTask(`repo: ${task.repo} is not in a git repository. ${advice}`);
  } else if (!location.head && !settings.base) {
    throw invalidTask(`repo: ${task.repo} has no commit yet. Make one, or set "base": "working-tree"`);
  }
  if (task.output_schema) {
    (await import('../../protocol/reading/output-schema.ts')).compileOutputSchema(task.output_schema);
  }
  return { task, location };
}
