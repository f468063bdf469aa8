import type { Repo } from '../git/repo.ts';
import type { Config } from '../protocol/config.ts';
import type { Settings } from '../protocol/settings.ts';
import type { Base } from '../protocol/state.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import type { Home } from '../store/home.ts';
import type { Supervisor } from '../system/process/supervise.ts';

/** Whose work a workspace is doing, and under what rules. */
export interface Job {
  home: Home;
  config: Config;
  settings: Settings;
  taskId: string;
  repo: Repo;
  /** Where commands see the base's branch. Null until a task's base is pinned. */
  base: Pick<Base, 'branch' | 'commit'> | null;
  /** The folder of the task's attachments, which only models may read. */
  attachments?: string;
  sandbox: Sandbox;
  supervisor: Supervisor;
}

/** Whether the commands are those of a model's turn. */
export function isModelRole(role: Role): boolean {
  return role === 'model' || role === 'planner' || role === 'reviewer';
}

/**
 * `setup` installs with the network, and `fetch` does so on a model's commit; `build` runs install scripts without it;
 * a `reviewer` has a copy that is thrown away.
 */
export type Role = 'setup' | 'fetch' | 'build' | 'model' | 'gate' | 'planner' | 'reviewer';
